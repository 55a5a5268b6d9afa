// Package trace reports what remit does as OpenTelemetry spans. Call [New]
// once, [Tracer.Start] for each span, and [Tracer.Close] before exiting.
//
// It speaks OTLP over HTTP by itself, since the OpenTelemetry SDK's package
// initialisation would slow every start of remit, traced or not.
package trace

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Tracer makes spans. It is safe for concurrent use, and a nil one records nothing.
type Tracer struct {
	incoming spanContext
	sampler  sampler
	// batcher is nil unless the variables ask for export.
	batcher *batcher
}

// New returns a tracer that joins TRACEPARENT and TRACESTATE. It exports only if
// an OTLP endpoint is set, or OTEL_TRACES_EXPORTER is otlp. Trouble with the
// collector goes to warn, possibly from another goroutine.
func New(getenv func(string) string, warn func(error)) (*Tracer, error) {
	incoming, valid := parseParent(getenv("TRACEPARENT"), getenv("TRACESTATE"))
	t := &Tracer{incoming: incoming}
	c, err := readConfig(getenv)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return t, nil
	}
	if !valid {
		// It is the caller's data rather than a setting, and W3C Trace Context says to start afresh.
		warn(fmt.Errorf("TRACEPARENT %+.60q is not of the form 00-TRACEID-SPANID-FLAGS, so a new trace starts: correct or unset it", getenv("TRACEPARENT")))
	}
	t.sampler, t.batcher = c.sampler, startBatcher(newExporter(c), warn)
	return t, nil
}

// Start begins a span beneath the one in ctx, else beneath TRACEPARENT, else in a new trace.
func (t *Tracer) Start(ctx context.Context, name string, start time.Time, attrs ...Attr) (context.Context, *Span) {
	if t == nil {
		return ctx, nil
	}
	parent, ok := ctx.Value(contextKey{}).(spanContext)
	if !ok {
		parent = t.incoming
	}
	if t.batcher == nil {
		// No collector will hear of this span, so what runs beneath it keeps the caller's as its parent.
		return context.WithValue(ctx, contextKey{}, parent), nil
	}
	own := parent
	if !parent.valid() {
		rand.Read(own.traceID[:])
	}
	rand.Read(own.spanID[:])
	own.sampled = t.sampler.samples(parent, own.traceID)
	ctx = context.WithValue(ctx, contextKey{}, own)
	if !own.sampled {
		return ctx, nil
	}
	s := &Span{batcher: t.batcher, data: spanData{spanContext: own, parent: parent, name: cleanText(name), start: start}}
	s.Set(attrs...)
	return ctx, s
}

// Close sends the spans that have ended, and returns within the export time-out.
func (t *Tracer) Close() {
	if t != nil && t.batcher != nil {
		t.batcher.close()
	}
}

// A Span is one timed piece of work. It is safe for concurrent use, and ignores
// all calls once it has ended. One that is not recorded is nil, and ignores them too.
type Span struct {
	batcher *batcher

	mu    sync.Mutex
	ended bool
	data  spanData
}

type spanData struct {
	spanContext
	parent     spanContext
	name       string
	start, end time.Time
	attrs      []Attr
	failed     bool
	message    string
}

func (s *Span) change(apply func(*spanData)) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		apply(&s.data)
	}
}

// Set adds attributes, and replaces those with the same key.
func (s *Span) Set(attrs ...Attr) {
	s.change(func(d *spanData) { d.attrs = merge(d.attrs, attrs...) })
}

// Fail gives the span the status error.
func (s *Span) Fail(message string) {
	s.change(func(d *spanData) { d.failed, d.message = true, cleanText(message) })
}

// End queues the span for export. It never waits for the collector.
func (s *Span) End(end time.Time) {
	s.change(func(d *spanData) {
		s.ended, d.end = true, slices.MaxFunc([]time.Time{d.start, end}, time.Time.Compare)
		s.batcher.add(d)
	})
}
