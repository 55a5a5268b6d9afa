package journal

import (
	"fmt"
	"sync"

	"github.com/remit/remit/internal/base/record"
)

// maxTargets is the most distinct blocks that a run keeps.
const maxTargets = 1000

type blockKey struct {
	kind   record.Kind
	target string
}

// tallies holds the attempts that a writer has counted but not yet written.
type tallies struct {
	mu       sync.Mutex
	pending  map[blockKey]*record.Block
	omitted  int
	overflow bool  // the log shows that something was omitted
	err      error // the first failure to write
}

// Block counts b.Count attempts, or one if that is zero. The first attempt on a
// target is written at once, and repeats by [Writer.Flush]. Past 1,000 targets,
// attempts on further ones are only counted.
func (w *Writer) Block(b record.Block) {
	t := &w.blocks
	t.mu.Lock()
	defer t.mu.Unlock()
	b.Count = max(b.Count, 1)
	key := blockKey{b.Kind, b.Target}
	switch known := t.pending[key]; {
	case known != nil:
		known.Count += b.Count
	case len(t.pending) < maxTargets:
		if t.pending == nil {
			t.pending = map[blockKey]*record.Block{}
		}
		t.pending[key] = &b
		w.writeBlock(&b)
	case t.overflow:
		t.omitted += b.Count
	default:
		t.overflow = true
		w.writeTally(omittedFormat, b.Count)
	}
}

// Retract withdraws every attempt so far on a target that proved a false alarm.
func (w *Writer) Retract(kind record.Kind, target string) {
	w.blocks.mu.Lock()
	defer w.blocks.mu.Unlock()
	delete(w.blocks.pending, blockKey{kind, target})
	w.writeTally(retractFormat, kind, target)
}

// Flush writes the counts. It also reports an earlier failure of [Writer.Block]
// or [Writer.Retract] to write.
func (w *Writer) Flush() error {
	t := &w.blocks
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range t.pending {
		if b.Count > 0 {
			w.writeBlock(b)
		}
	}
	if t.omitted > 0 {
		w.writeTally(omittedFormat, t.omitted)
		t.omitted = 0
	}
	return t.err
}

func (w *Writer) writeBlock(b *record.Block) {
	w.writeTally(blockFormat, b.Kind, b.Target, b.Restriction, b.Need, b.Count)
	b.Count = 0
}

func (w *Writer) writeTally(format string, fields ...any) {
	if _, err := fmt.Fprintf(w.log, "\n"+format, fields...); err != nil && w.blocks.err == nil {
		w.blocks.err = fmt.Errorf("cannot write the journal: %w", err)
	}
}
