package state

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// Lock waits for sole use of f. The lock lasts until every process that shares
// the open file has closed it or died.
func Lock(f *os.File) error {
	_, err := flock(f, true)
	return err
}

// LockWithin is [Lock] that gives up after timeout.
func LockWithin(f *os.File, timeout time.Duration) bool {
	deadline := time.Now().Add(timeout)
	for {
		locked, _ := flock(f, false)
		if locked || time.Now().After(deadline) {
			return locked
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// CreateLocked creates and locks a file that [OpenAbandoned] may look for.
func CreateLocked(path string) (*os.File, error) {
	for {
		f, err := openCreating(path)
		if err != nil {
			return nil, err
		}
		// Before it was locked, another process may have taken it for abandoned.
		err = Lock(f)
		if err == nil && stillNamed(f) {
			return f, nil
		}
		f.Close()
		if err != nil {
			return nil, err
		}
	}
}

// OpenAbandoned opens and locks a file whose creator is gone. It returns nil
// for one that is in use or has been removed.
func OpenAbandoned(path string) (*os.File, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	locked, err := flock(f, false)
	if locked && stillNamed(f) {
		return f, nil
	}
	f.Close()
	return nil, err
}

func stillNamed(f *os.File) bool {
	open, err := f.Stat()
	named, nameErr := os.Lstat(f.Name())
	return err == nil && nameErr == nil && os.SameFile(open, named)
}
