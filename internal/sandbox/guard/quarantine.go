//go:build linux

package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// Quarantine renames each of paths that exists, so that no tool finds it and
// nothing is lost. It runs on the host once the sandbox is gone, perhaps much
// later, and leaves alone what changed after until.
func Quarantine(paths []string, until time.Time) ([]record.Quarantined, error) {
	var moved []record.Quarantined
	var errs []error
	for _, path := range paths {
		q, err := quarantine(path, until)
		if err != nil {
			errs = append(errs, fmt.Errorf("the protected path %s appeared during the run and could not be moved (%w): inspect it before you use the workspace", path, err))
		} else if q.Path != "" {
			moved = append(moved, q)
		}
	}
	return moved, errors.Join(errs...)
}

func quarantine(path string, until time.Time) (record.Quarantined, error) {
	dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if errors.Is(err, unix.ELOOP) {
		return quarantine(filepath.Dir(path), until) // A link has taken a parent's place.
	}
	if err == nil {
		defer unix.Close(dir)
		if changeTime(path).After(until) {
			return record.Quarantined{}, nil
		}
		suffix := ".quarantined-" + strings.ToLower(rand.Text()[:8])
		if err = renameIn(dir, filepath.Base(path), filepath.Base(path)+suffix); err == nil {
			return record.Quarantined{Path: path, MovedTo: path + suffix}, nil
		}
	}
	if gone(err) {
		err = nil
	}
	return record.Quarantined{}, err
}

// renameIn also works in a folder that the command made read-only.
func renameIn(dir int, from, to string) error {
	err := unix.Renameat(dir, from, dir, to)
	var st unix.Stat_t
	if !errors.Is(err, unix.EACCES) || unix.Fstat(dir, &st) != nil {
		return err
	}
	self := fmt.Sprintf("/proc/self/fd/%d", dir)
	if unix.Chmod(self, st.Mode&0o7777|0o700) != nil {
		return err
	}
	return errors.Join(unix.Renameat(dir, from, dir, to), unix.Chmod(self, st.Mode&0o7777))
}
