package record

import (
	"bytes"
	"io"
)

// A Defuser passes output on line by line, so that none of it can pass for remit's note.
type Defuser struct {
	To      io.Writer
	pending []byte
}

func (d *Defuser) Write(p []byte) (int, error) {
	const longestLine = 64 << 10
	end := bytes.LastIndexByte(p, '\n') + 1
	if end == 0 && len(d.pending) > longestLine {
		end = len(p)
	}
	d.pending = append(d.pending, p[:end]...)
	if end > 0 {
		d.Flush()
	}
	d.pending = append(d.pending, p[end:]...)
	return len(p), nil
}

// Flush passes on a last line that has no end.
func (d *Defuser) Flush() {
	if len(d.pending) > 0 {
		_, _ = io.WriteString(d.To, Defuse(string(d.pending))) // The command must not stall if its reader has gone.
		d.pending = d.pending[:0]
	}
}
