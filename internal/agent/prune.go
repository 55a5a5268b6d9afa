package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

func sessionsDir(dirs state.Dirs) string { return filepath.Join(dirs.State, "agents") }

// Prune removes the transcripts, reports, outputs and conversations of the sessions that had ended by a time, and counts those.
func Prune(dirs state.Dirs, before time.Time, dryRun bool) (pruned int, err error) {
	entries, err := os.ReadDir(sessionsDir(dirs))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		f := &folder{dir: filepath.Join(sessionsDir(dirs), entry.Name())}
		transcript, openErr := os.Open(f.transcriptPath())
		if openErr != nil {
			continue // Its session is only just starting.
		}
		if info, statErr := transcript.Stat(); statErr == nil && info.ModTime().Before(before) && state.LockWithin(transcript, 0) {
			pruned++
			if !dryRun {
				err = errors.Join(err, safefile.RemoveAll(f.dir))
			}
		}
		transcript.Close()
	}
	return pruned, err
}
