//go:build linux

package inside

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// startCommand confines one thread and forks the command from it. Landlock,
// seccomp and capabilities belong to a thread, so the rest of init keeps its own.
func (in *state) startCommand(watcher *watch.Watcher) (pid int, err error) {
	program := findProgram(in.Spec.Argv[0], in.Spec.Home.Env)
	if program == "" {
		return 0, in.startError(unix.ENOENT, "")
	}
	listeners := make(chan int, 1)
	go func() {
		if err := watcher.Serve(<-listeners); err != nil {
			in.failed <- err
		}
	}()
	onSpareThread(func() {
		var listener int
		if listener, err = in.confineThread(watcher); err != nil {
			err = fmt.Errorf("cannot confine the command: %w", err)
			return
		}
		listeners <- listener
		attr := &syscall.SysProcAttr{Setpgid: true, Foreground: in.tty >= 0, Ctty: in.tty}
		env := append(slices.Clip(in.Spec.Home.Env), "PWD="+in.Spec.Dir)
		if pid, err = syscall.ForkExec(program, in.Spec.Argv, &syscall.ProcAttr{Env: env, Files: in.stdio, Sys: attr}); err != nil {
			err = in.startError(err, program)
		}
	})
	return pid, err
}

// onSpareThread runs f on a thread that ends with it.
func onSpareThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		// The main thread cannot end. While it is held here, the next try gets another.
		onSpareThread(f)
		runtime.UnlockOSThread()
	}()
	<-done
}

func (in *state) confineThread(watcher *watch.Watcher) (listener int, err error) {
	if err := in.joinThreadCgroups(); err != nil {
		return -1, err
	}
	ruleset, err := in.landlockRuleset(watcher.Direct)
	if err != nil {
		return -1, fmt.Errorf("make the Landlock rules: %w", err)
	}
	defer unix.Close(ruleset)
	if err := dropCapabilities(in.bare); err != nil {
		return -1, fmt.Errorf("drop capabilities: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return -1, fmt.Errorf("apply the Landlock rules: %w", errno)
	}
	return watcher.Filter.Install()
}

func (in *state) filter() watch.Filter {
	f := watch.Filter{
		Reads: !in.Spec.WritesOnly, Unmounted: in.bare,
		Truncation: in.landlock < landlockTruncate, UnixSockets: in.landlock < landlockUnixSockets,
		// A socket of the host can pass in any of its files.
		Descriptors: in.bare || len(in.Spec.Layout.Sockets) > 0,
	}
	for _, fd := range in.stdio {
		s, err := journal.StateAt(int(fd), "")
		flags, _ := unix.FcntlInt(fd, unix.F_GETFL, 0)
		f.Descriptors = f.Descriptors || err != nil || (s.IsFile() || s.Mode.IsDir()) && flags&unix.O_ACCMODE == unix.O_RDONLY
	}
	return f
}

func dropCapabilities(bare bool) error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > 0 {
			break // That was past the last one.
		}
		if errors.Is(err, unix.EPERM) && bare {
			break // With none permitted, no_new_privs keeps the bounding set out of reach.
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}

// findProgram searches the command's PATH in the command's view. It returns "" for none.
func findProgram(name string, env []string) string {
	if name == action.Self {
		return fmt.Sprint("/proc/self/fd/", wire.HostProgramFD)
	}
	if strings.Contains(name, "/") {
		return name
	}
	var search string
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func (in *state) startError(err error, program string) *wire.StartError {
	cause, status := err.Error(), record.ExitNotPermitted
	path := program
	if !filepath.IsAbs(path) {
		path = filepath.Join(in.Spec.Dir, path)
	}
	zone := in.Spec.Layout.At(path)
	_, statErr := os.Stat(path)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		status = record.ExitNotFound
	}
	switch {
	case program == "":
		cause = "not found on PATH: check the name, install it, or give its path"
	case zone.Access == layout.Hidden:
		cause = zone.Why
	case zone.Access == layout.Masked && in.bare, statErr != nil && (zone.Access == layout.Masked || zone.Access == layout.Private):
		cause = "not found in the sandbox: if it exists, add its folder to sandbox.read"
	case statErr != nil:
		cause = "no such file: check the path"
	case status == record.ExitNotFound:
		cause = "its interpreter was not found in the sandbox: check its #! line"
	case errors.Is(err, unix.EACCES):
		cause = "not executable: check that it is a file, and its mode"
	case errors.Is(err, unix.ENOEXEC):
		cause = "not a program for this machine: a script needs a #! line"
	case errors.Is(err, unix.E2BIG):
		cause, status = "an argument or script is over the kernel's 128 KiB: put it in a file", record.ExitError
	}
	return &wire.StartError{Message: fmt.Sprintf("cannot run %.200q: %s", in.Spec.Argv[0], cause), Status: status}
}
