package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"agentd/dispatch/internal/shell/internal/host"
	"agentd/internal/fspath"
)

const opaqueMark = "user.overlay.opaque"

// clone makes a file that shares another's blocks, and has its mode and time.
func clone(from *os.File, info fs.FileInfo, to string) bool {
	err := writeCopy(to, info.Mode(), info.ModTime(), func(out *os.File) error {
		return unix.IoctlFileClone(int(out.Fd()), int(from.Fd()))
	})
	if err != nil {
		_ = os.Remove(to)
	}
	return err == nil
}

func isOpaque(dir string) bool {
	var value [1]byte
	n, _ := unix.Lgetxattr(dir, opaqueMark, value[:])
	return n == 1 && value[0] == 'y'
}

func setOpaque(dir string, on bool) error {
	if on {
		return unix.Lsetxattr(dir, opaqueMark, []byte("y"), 0)
	}
	return unix.Lremovexattr(dir, opaqueMark)
}

// copiedUp reports whether an upper file began as a lower one.
func copiedUp(name string) bool {
	_, err := unix.Lgetxattr(name, "user.overlay.origin", nil)
	return err == nil
}

// holdsUpper reports whether dir's file system can be an upper layer, and run
// what is built in it.
func holdsUpper(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Flags&unix.ST_NOEXEC != 0 {
		return false
	}
	switch uint32(fs.Type) {
	case unix.OVERLAYFS_SUPER_MAGIC, unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC,
		unix.ECRYPTFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return false
	}
	return unix.Setxattr(dir, "user.agentd", []byte("y"), 0) == nil
}

// foreign reports whether a file's owner or group has no name in the helper's
// user namespace, in which case the kernel will not copy it up.
func foreign(info fs.FileInfo) bool {
	st := info.Sys().(*syscall.Stat_t)
	return (int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid()) && !host.Privileged()
}

// overlayable finds the cases in which a mount would succeed, and then show
// commands less than the workspace or refuse their writes.
func overlayable(root, scratch string) error {
	if !holdsUpper(scratch) {
		return advisedError{
			fmt.Errorf("the file system of %s cannot hold an overlay's changes", filepath.Dir(scratch)),
			"Set AGENTD_HOME or TMPDIR to a folder on a local disk",
		}
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if info, err := e.Info(); err == nil && foreign(info) {
			return foreignError(e.Name())
		}
	}
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			if point := unescape.Replace(fields[4]); point != root && fspath.Within(root, point) {
				return advisedError{fmt.Errorf("an overlay would hide the mount at %s", point), "Mount it elsewhere, and link to it"}
			}
		}
	}
	return nil
}

// overlayAdvice says how to get an overlay, where the system has refused one.
func overlayAdvice(refused error) string {
	setting := func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(value))
	}
	self, _ := os.Executable()
	return adviceFor(refused, setting, self)
}

func adviceFor(refused error, setting func(name string) string, self string) string {
	if advised, ok := errors.AsType[advisedError](refused); ok {
		return advised.advice
	}
	var major, minor int
	_, _ = fmt.Sscanf(setting("kernel/osrelease"), "%d.%d", &major, &minor)
	switch {
	case major > 0 && (major < 5 || major == 5 && minor < 11):
		return "An overlay needs Linux 5.11 or later"
	case setting("user/max_user_namespaces") == "0":
		return "User namespaces are turned off; turn them on with: sudo sysctl user.max_user_namespaces=15000"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are for root only; open them with: sudo sysctl kernel.unprivileged_userns_clone=1"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fmt.Sprintf("AppArmor keeps user namespaces from programs that it has no profile for, as Ubuntu 24.04 does. "+
			"Put `abi <abi/4.0>, profile agentd %q flags=(unconfined) { userns, }` in /etc/apparmor.d/agentd, "+
			"then run `sudo apparmor_parser -r /etc/apparmor.d/agentd` and `agentd stop`", self)
	}
	return "An overlay needs user namespaces or the right to mount, which a container has only if it is started with them"
}
