package gate

import (
	"io"
	"reflect"

	"github.com/remit/remit/internal/base/action"
)

// An Observer is told of each command that starts, but for remit's own and the file tools'.
// Its writer gets a copy of both outputs, perhaps at once, and is closed when the command has ended.
type Observer func(action.Action) io.WriteCloser

// WithObserver returns the same gate, whose commands are shown to observe.
func (g *Gate) WithObserver(observe Observer) *Gate {
	other := *g
	other.observer = observe
	return &other
}

// observe adds the observer's writer to streams. Call done once all output is written.
func (g *Gate) observe(a action.Action, streams *Streams) (done func()) {
	if g.observer == nil || streams.Setup.Own != "" || a.Tool != nil {
		return func() {}
	}
	observed := g.observer(a)
	tee := func(to io.Writer) io.Writer {
		if to == nil {
			return observed
		}
		return io.MultiWriter(observed, to)
	}
	shared := reflect.ValueOf(streams.Stderr).Comparable() && streams.Stderr == streams.Stdout
	streams.Stdout, streams.Stderr = tee(streams.Stdout), tee(streams.Stderr)
	if shared {
		streams.Stderr = streams.Stdout
	}
	return func() { observed.Close() }
}
