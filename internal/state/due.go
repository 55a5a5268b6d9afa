package state

import (
	"os"
	"time"
)

// Due reports whether a daily chore is to be done now, and notes in the file
// marker that it is. Two processes may both find it due.
func Due(marker string) bool {
	if info, err := os.Lstat(marker); err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return false
	}
	return WriteFile(marker, nil) == nil
}
