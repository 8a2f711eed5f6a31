package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"agentd/internal/set"
)

// serviceSockets are often brought into a container from outside, and then the
// kernel does not list them.
var serviceSockets = strings.Fields(`/run/docker.sock /var/run/docker.sock /run/podman/podman.sock
	/run/containerd/containerd.sock /run/dbus/system_bus_socket /run/host-services/ssh-auth.sock`)

// sockets returns the Unix sockets that other programs listen on. A read-only
// mount leaves them open, so where Landlock cannot shut them each gets a cover.
func sockets(env map[string]string) (found []string) {
	names := set.Of(serviceSockets, []string{env["SSH_AUTH_SOCK"], strings.TrimPrefix(env["DOCKER_HOST"], "unix://")})
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		// The path is the last column, and may hold spaces.
		if _, name, ok := strings.Cut(line, " /"); ok {
			names["/"+strings.TrimSuffix(name, "\n")] = true
		}
	}
	for name := range names {
		if filepath.IsAbs(name) && isSocket(name) {
			found = append(found, resolve(name))
		}
	}
	return found
}

func isSocket(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode()&os.ModeSocket != 0
}
