package mcpclient

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentd/internal/config"
	"agentd/internal/fspath"
)

// grace is how long a server gets to leave by itself, and again after SIGTERM.
const grace = 500 * time.Millisecond

// The guard leads the server's process group and waits on a pipe that only we
// hold. However we die, the pipe closes and it ends the group, which includes
// what a launcher such as npx has started.
const guardScript = `trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// A process is a server that speaks on its standard input and output.
type process struct {
	stdin, stdout *os.File
	server, guard *exec.Cmd
	lifeline      io.Closer
	exited        chan struct{} // closed once server has been waited for
	stderr        tail
}

func start(dir string, command, env []string) (*process, error) {
	program, err := lookPath(dir, command[0], config.Environ(env)["PATH"])
	if err != nil {
		return nil, err
	}
	p := &process{exited: make(chan struct{}), guard: exec.Command("/bin/sh", "-c", guardScript)}
	p.guard.Dir, p.guard.Env = "/", []string{"PATH=/usr/bin:/bin"}
	p.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.lifeline, err = p.guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.guard.Start(); err != nil {
		return nil, err
	}

	// Our own pipes, since Wait would close those of exec under a last answer.
	theirIn, stdin, errIn := os.Pipe()
	stdout, theirOut, errOut := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	p.stdin, p.stdout = stdin, stdout
	p.server = &exec.Cmd{
		Path: program, Args: command, Dir: dir, Env: env,
		Stdin: theirIn, Stdout: theirOut, Stderr: &p.stderr, WaitDelay: grace,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: p.guard.Process.Pid},
	}
	if err = errors.Join(errIn, errOut); err == nil {
		err = p.server.Start()
	}
	if err != nil {
		close(p.exited)
		p.end()
		return nil, err
	}
	go func() {
		_ = p.server.Wait() // lastWords reads the state
		close(p.exited)
	}()
	return p, nil
}

// lookPath searches the client's PATH, which need not be the daemon's.
func lookPath(dir, program, path string) (string, error) {
	if strings.Contains(program, "/") {
		return fspath.From(dir, program), nil
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not on the PATH; install it, or give its whole path", program)
}

// gone never fires for a nil process.
func (p *process) gone() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.exited
}

func (p *process) exitsSoon() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

// end follows the protocol: close its input, then SIGTERM, then SIGKILL. The
// guard is waited for last, so the group's id cannot have been reused.
func (p *process) end() {
	group := -p.guard.Process.Pid
	_ = p.stdin.Close()
	if !p.exitsSoon() {
		_ = syscall.Kill(group, syscall.SIGTERM)
		if !p.exitsSoon() {
			_ = p.server.Process.Kill() // it may have left the group
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
	<-p.exited
	_ = p.lifeline.Close()
	_ = p.guard.Wait()
	_ = p.stdout.Close()
}

// lastWords says how the server ended, or returns "" if it still runs.
func (p *process) lastWords() string {
	if !p.exitsSoon() || p.server.ProcessState == nil {
		return ""
	}
	words := fmt.Sprintf("it ended (%v)", p.server.ProcessState)
	if said := strings.TrimSpace(p.stderr.String()); said != "" {
		words += ": " + said
	}
	return words
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex // guards data
	data []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const keep = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, b...)
	if extra := len(t.data) - keep; extra > 0 {
		t.data = t.data[:copy(t.data, t.data[extra:])]
	}
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
