//go:build linux

package inside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/mounts"
	"github.com/remit/remit/internal/sandbox/watch"
	"github.com/remit/remit/internal/sandbox/wire"
)

// checkLevel refuses what cannot work in this sandbox.
func (in *state) checkLevel() error {
	// The watcher reads the command's memory. From 2 on that takes a capability, and 3 forbids it.
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if len(scope) > 0 && (scope[0] == '3' || scope[0] == '2' && in.bare && os.Geteuid() != 0) {
		return fmt.Errorf("kernel.yama.ptrace_scope is %c, so remit cannot see a command's system calls: set it to 1 with sysctl", scope[0])
	}
	if !in.bare {
		return nil
	}
	if len(in.Spec.Home.Mounts) > 0 {
		return errors.New("agent sessions and projects need the full level, and this machine has only the reduced one")
	}
	in.Spec.WritesOnly = false // The watcher keeps hidden paths, and makes up the resolver's files.
	return nil
}

// makePrivateFolders does without mounts: it makes the private folders in the host's /tmp.
func (in *state) makePrivateFolders() error {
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
	// Settings name remit's helpers, the caches and each other by path.
	renames := []string{home.Dir, homeDir}
	named := plan.Layout().Files
	for _, cache := range plan.Caches {
		named = append(named, cache.Path)
	}
	for _, path := range named {
		if to, ok := moved(path); ok {
			renames = append(renames, path, to)
		}
	}
	renamer := strings.NewReplacer(renames...)
	for _, file := range plan.Files {
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		file.Data = []byte(renamer.Replace(string(file.Data)))
		// What lies among the host's files cannot be replaced, and stays masked.
		if path, ok := moved(plan.Locate(file)); ok && !slices.Contains(plan.Masked, file.Path) {
			errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, mode))
		}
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
		name, value, _ := strings.Cut(variable, "=")
		if path, ok := moved(value); ok && slices.Contains(plan.Folders, name) {
			plan.Env[i] = name + "=" + path
		}
	}
	plan.SetVariable("HOME", homeDir)
	plan.SetVariable("TMPDIR", tmpDir)
	return files.Unmount(private)
}

// removePrivate also removes what the command made read-only.
func (in *state) removePrivate() error { return safefile.RemoveAll(in.private) }

// unmounted returns what the watcher needs where nothing is mounted, or else nil.
func (in *state) unmounted() *watch.Unmounted {
	if !in.bare {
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

// ignoreSignals keeps Go from ending init for a signal that it can catch.
func ignoreSignals() { signal.Notify(make(chan os.Signal, 1)) }
