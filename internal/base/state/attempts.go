package state

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// attemptsKept is how long a count outlasts its last attempt.
const attemptsKept = 7 * 24 * time.Hour

func (d Dirs) attemptsFile(session, digest string) string {
	return filepath.Join(d.State, "attempts-v1", fmt.Sprintf("%.16x", sha256.Sum256([]byte(session+" "+digest))))
}

// CountAttempt notes that an action was stopped, and returns how often in a row
// that has happened in the session. The count is the length of a file. As it
// only shapes advice, a failure gives 1.
func (d Dirs) CountAttempt(session, digest string) int {
	path := d.attemptsFile(session, digest)
	if Due(filepath.Dir(path) + ".pruned") {
		entries, _ := os.ReadDir(filepath.Dir(path))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > attemptsKept {
				os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
			}
		}
	}
	f, err := openCreating(path)
	if err != nil {
		return 1
	}
	defer f.Close()
	if Lock(f) != nil {
		return 1
	}
	info, err := f.Stat()
	if err != nil || f.Truncate(info.Size()+1) != nil {
		return 1
	}
	return int(info.Size()) + 1
}

// ResetAttempts notes that an action ran without being stopped.
func (d Dirs) ResetAttempts(session, digest string) { os.Remove(d.attemptsFile(session, digest)) }
