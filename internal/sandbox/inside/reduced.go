//go:build linux

package inside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// findGaps works out what this sandbox lacks, and refuses what cannot work without it.
func (in *state) findGaps() error {
	if in.Spec.Reduced {
		onSpareThread(func() { in.gaps.Listener = watch.CanListen() != nil })
	}
	in.gaps.Truncation, in.gaps.UnixSockets = in.landlock < landlockTruncate, in.landlock < landlockUnixSockets
	if !in.reduced() {
		return nil
	}
	if len(in.Spec.Home.Mounts) > 0 {
		return errors.New("agent sessions and projects need the full level, and this machine has only the reduced one")
	}
	// The watcher keeps hidden paths, and makes up the resolver's files.
	in.Spec.WritesOnly = in.Spec.WritesOnly && !in.gaps.Namespaces
	if path, found := in.Spec.Layout.HiddenInWritable(); found && in.gaps.Namespaces && in.gaps.Listener {
		return fmt.Errorf("without namespaces or a seccomp listener nothing can hide %s, which lies in a writable folder, so move it out", path)
	}
	return nil
}

func (in *state) reduced() bool { return in.gaps.Namespaces || in.gaps.Listener }

// furnishOnDisk does without mounts: it makes the private folders in the host's /tmp.
func (in *state) furnishOnDisk() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	tmp, err := filepath.EvalSymlinks("/tmp")
	if err == nil {
		in.private, err = os.MkdirTemp(tmp, "remit-private-")
	}
	if err != nil {
		return fmt.Errorf("make the private folders: %w", err)
	}
	plan := &in.Spec.Home
	homeDir, tmpDir := in.private+"/home", in.private+"/tmp"
	private, errs := []string{homeDir, tmpDir}, []error{os.Mkdir(homeDir, 0o700), os.Mkdir(tmpDir, 0o700)}
	files := in.Spec.Layout
	// moved returns where a path of the private home or /tmp lies on disk.
	moved := func(path string) (string, bool) {
		for _, pair := range [][2]string{{files.Home, homeDir}, {plan.Home, homeDir}, {home.Dir, homeDir}, {"/tmp", tmpDir}} {
			if pair[0] != "" && fspath.Within(path, pair[0]) {
				return pair[1] + strings.TrimPrefix(path, pair[0]), true
			}
		}
		return "", false
	}
	for _, file := range plan.Files {
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		path, _ := moved(plan.Locate(file))
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, mode))
	}
	var linked []string
	link := func(target, from string) {
		path, ok := moved(from)
		if ok && !fspath.WithinAny(path, linked) && fspath.Within(path, homeDir) && !fspath.Exists(path) {
			linked = append(linked, path)
			errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path))
		}
	}
	for _, cache := range plan.Caches {
		dir := filepath.Join(in.Spec.CacheDir, cache.Name)
		private = append(private, dir)
		link(dir, cache.Path)
	}
	for _, zone := range files.Sorted() {
		if zone.ShowsHost() {
			link(zone.Path, zone.Path)
		}
	}
	for _, path := range plan.Readable {
		link(path, path)
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("fill the private home: %w", err)
	}
	for i, variable := range plan.Env {
		plan.Env[i] = strings.ReplaceAll(variable, home.Dir, homeDir)
	}
	plan.SetVariable("HOME", homeDir)
	plan.SetVariable("TMPDIR", tmpDir)
	return files.Unmount(private)
}

// removePrivate also removes what the command made read-only.
func (in *state) removePrivate() error { return safefile.RemoveAll(in.private) }

// unmounted returns what the watcher needs where nothing is mounted, or else nil.
func (in *state) unmounted() *watch.Unmounted {
	if !in.gaps.Namespaces {
		return nil
	}
	u := &watch.Unmounted{Files: map[string]string{}, Passages: in.Spec.Layout.Passages(), Devices: mounts.Devices}
	for path, text := range networkFiles() {
		if strings.Contains(text, wire.Resolver) {
			text += "options use-vc\n" // There is no UDP.
		}
		if target, err := fspath.Resolve(path); err == nil {
			u.Files[target] = text
		}
	}
	return u
}

// startStopped forks with start, and binds the command to its limits before
// its first instruction. A watcher would do that at its first exec.
func (in *state) startStopped(attr *syscall.SysProcAttr, start func() (int, error)) (int, error) {
	limits := in.Spec.Limits
	attr.Ptrace = limits.Memory > 0 || limits.Processes > 0
	pid, err := start()
	if err != nil || !attr.Ptrace {
		return pid, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(pid, nil, unix.WALL, nil)
	}
	if err == nil {
		limited := make(chan error)
		go func() { limited <- in.limit(pid) }() // This thread is confined.
		err = <-limited
	}
	if err == nil {
		err = unix.PtraceDetach(pid)
	}
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL) // It has not run, and may be gone.
	}
	return pid, err
}

// ignoreSignals keeps Go from ending init for a signal that it can catch.
func ignoreSignals() { signal.Notify(make(chan os.Signal, 1)) }
