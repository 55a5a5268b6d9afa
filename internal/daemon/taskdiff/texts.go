package taskdiff

import (
	"sync"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
)

// Texts are kept of a command with at most maxKeptChanges, and up to maxTexts bytes in all.
const maxKeptChanges = 200

// Texts holds what commands have left in files. Undo data has only the earlier contents, so
// without it an edit has no patch once a person overwrites it. Its zero value is empty.
type Texts struct {
	mu   sync.Mutex
	kept map[textKey][]byte
	size int
}

type textKey struct{ record, path string }

// Keep reads the files that a command has just written.
func (t *Texts) Keep(stateDir string, rec *record.Record) {
	if len(rec.Changes) == 0 || len(rec.Changes) > maxKeptChanges {
		return
	}
	run, err := undo.Open(stateDir, rec)
	if err != nil {
		return // The diff says that its changes are not known.
	}
	defer run.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept == nil {
		t.kept = map[textKey][]byte{}
	}
	for _, d := range run.Deltas() {
		if !d.After.IsFile() || d.After.Size > int64(min(maxText, maxTexts-t.size)) {
			continue
		}
		if text, ok := run.Text(d.Path, d.After); ok {
			t.kept[textKey{rec.ID, d.Path}] = text
			t.size += len(text)
		}
	}
}

func (t *Texts) find(rec *record.Record, path string) ([]byte, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, ok := t.kept[textKey{rec.ID, path}]
	return text, ok
}
