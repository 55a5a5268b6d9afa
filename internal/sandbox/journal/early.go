package journal

import (
	"bytes"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// settle is longer than a tick of the clock that stamps files, so a later write changes the stamp.
	settle = 25 * time.Millisecond
	// maxEarlyFile leaves out the files that are likely to be still growing.
	maxEarlyFile = 1 << 20
)

// EarlySums hashes the small files that a command has written while it still
// runs, which shortens the wait at its end. A nil one has none.
type EarlySums struct {
	stop, stopped chan struct{}
	sums          map[string]earlySum
}

type earlySum struct {
	of  State
	sum string
}

// SumEarly follows log until [EarlySums.Stop].
func SumEarly(log *os.File) *EarlySums {
	s := &EarlySums{stop: make(chan struct{}), stopped: make(chan struct{}), sums: map[string]earlySum{}}
	go s.follow(log)
	return s
}

// Stop returns once the hashing has ended.
func (s *EarlySums) Stop() {
	close(s.stop)
	<-s.stopped
}

// Fill gives each delta whose file has not changed since it was hashed its sum. Call it after Stop.
func (s *EarlySums) Fill(deltas []Delta) {
	if s == nil {
		return
	}
	for i, d := range deltas {
		if early := s.sums[d.Path]; early.of == d.After {
			deltas[i].Sum = early.sum
		}
	}
}

func (s *EarlySums) follow(log *os.File) {
	defer close(s.stopped)
	var waiting []string
	for offset := int64(0); ; {
		select {
		case <-s.stop:
			return
		case <-time.After(settle):
		}
		waiting = s.sumSettled(waiting)
		text, _ := io.ReadAll(io.NewSectionReader(log, offset, math.MaxInt64-offset)) // What is missed is hashed at the end.
		text = text[:bytes.LastIndexByte(text, '\n')+1]
		offset += int64(len(text))
		for line := range strings.Lines(string(text)) {
			if path, ok := notedPath(line); ok {
				waiting = append(waiting, path)
			}
		}
	}
}

// sumSettled returns the paths that have changed too lately.
func (s *EarlySums) sumSettled(paths []string) []string {
	var present Examiner
	defer present.Close()
	return slices.DeleteFunc(paths, func(path string) bool {
		select {
		case <-s.stop:
			return true
		default:
		}
		now, err := present.State(path)
		if err != nil || !now.Exists || !now.Mode.IsRegular() || now.Size > maxEarlyFile {
			return true
		}
		settled := time.Since(time.Unix(0, now.Ctime)) >= settle
		if settled {
			s.sums[path] = earlySum{now, present.Sum(path, now)}
		}
		return settled
	})
}

func notedPath(line string) (string, bool) {
	kind, rest, _ := strings.Cut(line, " ")
	quoted, _ := strconv.QuotedPrefix(rest) // Without one, Unquote fails.
	path, err := strconv.Unquote(quoted)
	return path, err == nil && (kind == "absent" || kind == "present")
}
