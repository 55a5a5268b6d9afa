package journal

import (
	"fmt"
	"os"
	"sync"

	"github.com/remit/remit/internal/base/record"
)

// maxTargets is the most distinct blocks that a run keeps.
const maxTargets = 1000

type blockKey struct {
	kind   record.Kind
	target string
}

// A Writer adds blocks to a run's notes. It is safe for concurrent use, and each process has its own.
type Writer struct {
	notes *os.File

	mu sync.Mutex
	// pending holds the attempts that are counted but not yet written.
	pending  map[blockKey]*record.Block
	omitted  int
	overflow bool  // the log shows that something was omitted
	err      error // the first failure to write
}

// NewWriter returns a writer to notes, which come from [Open].
func NewWriter(notes *os.File) *Writer { return &Writer{notes: notes} }

// Block counts b.Count attempts, or one if that is zero. The first attempt on a
// target is written at once, and repeats by [Writer.Flush]. Past 1,000 targets,
// attempts on further ones are only counted.
func (w *Writer) Block(b record.Block) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b.Count = max(b.Count, 1)
	key := blockKey{b.Kind, b.Target}
	switch known := w.pending[key]; {
	case known != nil:
		known.Count += b.Count
	case len(w.pending) < maxTargets:
		if w.pending == nil {
			w.pending = map[blockKey]*record.Block{}
		}
		w.pending[key] = &b
		w.writeBlock(&b)
	case w.overflow:
		w.omitted += b.Count
	default:
		w.overflow = true
		w.writeTally(omittedFormat, b.Count)
	}
}

// Retract withdraws every attempt so far on a target that proved a false alarm.
func (w *Writer) Retract(kind record.Kind, target string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pending, blockKey{kind, target})
	w.writeTally(retractFormat, kind, target)
}

// Flush writes the counts. It also reports an earlier failure of [Writer.Block]
// or [Writer.Retract] to write.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.pending {
		if b.Count > 0 {
			w.writeBlock(b)
		}
	}
	if w.omitted > 0 {
		w.writeTally(omittedFormat, w.omitted)
		w.omitted = 0
	}
	return w.err
}

func (w *Writer) writeBlock(b *record.Block) {
	w.writeTally(blockFormat, b.Kind, b.Target, b.Restriction, b.Need, b.Count)
	b.Count = 0
}

func (w *Writer) writeTally(format string, fields ...any) {
	if _, err := fmt.Fprintf(w.notes, "\n"+format, fields...); err != nil && w.err == nil {
		w.err = fmt.Errorf("cannot write the journal: %w", err)
	}
}
