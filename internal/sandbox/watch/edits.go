//go:build linux

package watch

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
)

// Edits is for an agent's own process, whose changes the host decides on, and records apart from the run's.
type Edits struct {
	// Ask returns 0 if path may change. The host has begun a record by then.
	Ask func(path string) unix.Errno

	// own is the run's recorder, while another takes the changes.
	own *journal.Recorder
	// verdicts hold until the recorder changes.
	verdicts map[string]*verdict
}

type verdict struct {
	given chan struct{}
	errno unix.Errno
}

// permit reports whether path may change now, and otherwise gives the answer.
func (e *Edits) permit(path string) (a answer, ok bool) {
	if e == nil {
		return answer{}, true
	}
	v := e.verdicts[path]
	if v == nil {
		v = &verdict{given: make(chan struct{})}
		if e.verdicts == nil {
			e.verdicts = map[string]*verdict{}
		}
		e.verdicts[path] = v
		go func() {
			defer close(v.given)
			v.errno = e.Ask(path)
		}()
	}
	select {
	case <-v.given:
	default:
		return answer{again: v.given}, false
	}
	if v.errno != 0 {
		delete(e.verdicts, path) // A person may yet approve it.
	}
	return answer{errno: v.errno}, v.errno == 0
}

// BeginEdits has next take the changes, until [Watcher.EndEdits].
func (w *Watcher) BeginEdits(next *journal.Recorder) {
	w.answering.Lock()
	defer w.answering.Unlock()
	w.Edits.own, w.Changes, w.Edits.verdicts = w.Changes, next, nil
	w.Held.Changes = next
}

// EndEdits finishes that recorder. While a file is open for writing it does
// so only with force, and the run's own recorder then takes the file over.
func (w *Watcher) EndEdits(force bool) (ended bool, err error) {
	w.answering.Lock()
	defer w.answering.Unlock()
	if w.Edits.own == nil {
		return true, nil
	}
	open := w.Changes.StillOpen()
	if len(open) > 0 && !force {
		return false, nil
	}
	_ = w.Changes.Finish(nil) // Without the list, the host makes one from the notes.
	w.Changes, w.Edits.own, w.Edits.verdicts = w.Edits.own, nil, nil
	w.Held.Changes = w.Changes
	for _, t := range open {
		err = errors.Join(err, w.Changes.TakeOver(t))
	}
	return true, err
}
