package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
)

// A Shared is the folder that the runs of one session share, as one of them holds it.
// It lies among the caches, and is removed once the session has ended.
type Shared struct {
	// Dir is free of symbolic links.
	Dir string
	// lock is this run's file in the folder "runs".
	lock *os.File
}

// ErrOtherMounts means that a running command has other mounts in the session's /tmp.
var ErrOtherMounts = errors.New("a running command of the session may write other folders of the host's /tmp")

func (d Dirs) sharedRoot() string { return filepath.Join(d.Cache, "sessions-v1") }

// SharedDir returns the path of a session's folder, which may not exist.
func (d Dirs) SharedDir(workspace, session string) string {
	return filepath.Join(d.sharedRoot(), WorkspaceKey(workspace)+"-"+session)
}

// Join makes the session's folder if need be, and keeps it until [Shared.Leave].
//
// mounts is a sum of the writable folders that the run mounts in /tmp. Runs that
// overlap must agree on it, as one could otherwise rename the other's mount points.
func (d Dirs) Join(workspace, session, run, mounts string) (*Shared, error) {
	dir := d.SharedDir(workspace, session)
	if _, err := os.Stat(dir); err != nil || Due(d.sharedRoot()+".pruned") {
		d.pruneShared(workspace)
	}
	for _, name := range []string{"tmp", "ports", "runs"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	s := &Shared{Dir: dir}
	return s, withRuns(dir, func(running []string) (err error) {
		for _, name := range running {
			if !strings.HasSuffix(name, "."+mounts) {
				return ErrOtherMounts
			}
		}
		// An earlier command may have changed the mode.
		if err := os.Chmod(s.Tmp(), fs.ModeSticky|0o777); err != nil {
			return err
		}
		s.lock, err = CreateLocked(filepath.Join(dir, "runs", run+"."+mounts))
		return err
	})
}

// Tmp is the folder that the session's commands see as /tmp.
func (s *Shared) Tmp() string { return filepath.Join(s.Dir, "tmp") }

// Ports is the folder in which runs offer their servers.
func (s *Shared) Ports() string { return filepath.Join(s.Dir, "ports") }

// Leave ends the run's hold. If no other run is left, it removes the given mount points from Tmp.
func (s *Shared) Leave(mountPoints []string) {
	// What is left behind here goes with the session.
	_ = os.Remove(s.lock.Name())
	s.lock.Close()
	if len(mountPoints) == 0 {
		return
	}
	_ = withRuns(s.Dir, func(running []string) error {
		if len(running) > 0 {
			return nil
		}
		for _, name := range mountPoints {
			_ = os.Remove(filepath.Join(s.Tmp(), name))
		}
		return nil
	})
}

// EndSession removes a session's folders, in every workspace, unless a command still uses one.
func (d Dirs) EndSession(session string) {
	entries, _ := os.ReadDir(d.sharedRoot()) // What is missed goes once it is idle.
	for _, entry := range entries {
		_, name, _ := strings.Cut(entry.Name(), "-")
		if name == session {
			removeShared(filepath.Join(d.sharedRoot(), entry.Name()))
		}
	}
}

// PruneSessions removes the folders of idle sessions. A run does so too, once a day.
func (d Dirs) PruneSessions() { d.pruneShared("") }

// pruneShared removes the folders of idle sessions, and of the workspace's own earlier ones.
func (d Dirs) pruneShared(workspace string) {
	current := d.SharedDir(workspace, d.CurrentSession(workspace, ""))
	entries, _ := os.ReadDir(d.sharedRoot()) // What is missed waits for the next time.
	for _, entry := range entries {
		dir := filepath.Join(d.sharedRoot(), entry.Name())
		used, err := os.Stat(filepath.Join(dir, "runs"))
		if err != nil {
			used, err = entry.Info()
		}
		replaced := dir != current && strings.HasPrefix(dir, d.SharedDir(workspace, autoPrefix))
		if replaced || err == nil && time.Since(used.ModTime()) >= sessionIdle {
			removeShared(dir)
		}
	}
}

func removeShared(dir string) {
	// What stays is removed once it has been idle for long enough.
	_ = withRuns(dir, func(running []string) error {
		if len(running) > 0 {
			return nil
		}
		return safefile.RemoveAll(dir)
	})
}

// withRuns calls work with the names of the locks that live runs hold in a session's folder. No run joins meanwhile.
func withRuns(dir string, work func(running []string) error) error {
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := Lock(lock); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var running []string
	for _, entry := range entries {
		abandoned, err := OpenAbandoned(filepath.Join(dir, "runs", entry.Name()))
		if err != nil {
			return err
		}
		if abandoned == nil {
			running = append(running, entry.Name())
			continue
		}
		_ = os.Remove(abandoned.Name()) // It is found again next time.
		abandoned.Close()
	}
	return work(running)
}
