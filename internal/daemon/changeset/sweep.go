package changeset

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/sandbox/journal"
)

// Now returns an instant for [Baseline.Sweep] that parts the changes made before
// the call from those made after it. Files are stamped by a clock that lags by a
// few milliseconds, so Now waits for that one to catch up. The instant is a whole
// millisecond, and may be stored as one.
func Now() time.Time {
	start := time.Now()
	instant := start.Truncate(time.Millisecond).Add(time.Millisecond)
	// The bound is for a clock that is set back meanwhile.
	for fileClock().Before(instant) && time.Since(start) < time.Second {
		time.Sleep(250 * time.Microsecond)
	}
	return instant
}

// Sweep walks folder for paths that changed at or after since and that the
// baseline lacks, and adds them with an unknown earlier state. What was removed
// leaves no name behind, so Sweep adds each folder whose last change no record
// accounts for. Absorb the records first.
func (b *Baseline) Sweep(folder string, since time.Time) error {
	if err := checkFolder(folder); err != nil {
		return err
	}
	s := sweeper{Baseline: b, folder: folder, since: since, started: time.Now().UnixNano(), watched: map[string]int64{}}
	defer s.present.Close()
	for path, o := range b.paths {
		dir := filepath.Dir(path)
		s.watched[dir] = max(s.watched[dir], o.Until)
	}
	return s.visit(".")
}

type sweeper struct {
	*Baseline
	present journal.Examiner
	folder  string
	since   time.Time
	started int64
	// watched holds, for a folder, the end of the last record that changed one of its entries.
	watched map[string]int64
}

func (s *sweeper) visit(path string) error {
	absolute := filepath.Join(s.folder, path)
	now, err := s.present.State(absolute)
	if errors.Is(err, fs.ErrPermission) {
		return nil // Its folder is added, if that was closed since.
	} else if err != nil {
		return fmt.Errorf("cannot examine %q: %w", absolute, err)
	}
	changed := now.Exists && !time.Unix(0, now.Ctime).Before(s.since)
	if changed && s.paths[path] == nil && now.Ctime > s.watched[path] {
		s.set(path, &origin{Unknown: true, Seen: s.started})
	}
	if !now.Mode.IsDir() {
		return nil
	}
	names, err := journal.Names(absolute)
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot list %q: %w", absolute, err)
	}
	for _, entry := range names {
		name := entry.Name()
		if isGitData(name) {
			continue
		}
		if err := s.visit(filepath.Join(path, name)); err != nil {
			return err
		}
	}
	return nil
}
