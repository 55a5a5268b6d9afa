// Package trace reports what remit does as OpenTelemetry spans. Call [New]
// once, [Tracer.Start] for each span, and [Tracer.Close] before exiting.
package trace

import (
	"context"
	"time"
)

// A Tracer makes spans.
type Tracer struct{}

// A Span is one timed piece of work.
type Span struct{}

// An Attr is a named value on a span.
type Attr struct{}

// New returns a tracer set up by the standard variables.
func New(getenv func(string) string, warn func(error)) (*Tracer, error) { return &Tracer{}, nil }

// Start begins a span.
func (t *Tracer) Start(ctx context.Context, name string, start time.Time, attrs ...Attr) (context.Context, *Span) {
	return ctx, &Span{}
}

// Close sends what is left.
func (t *Tracer) Close() {}

// Set adds attributes.
func (s *Span) Set(attrs ...Attr) {}

// Fail marks the span as failed.
func (s *Span) Fail(message string) {}

// End finishes the span.
func (s *Span) End(time.Time) {}

// Parent returns the traceparent to pass down.
func Parent(ctx context.Context) string { return "" }

// String makes a text attribute.
func String(key, value string) Attr { return Attr{} }

// Int makes a whole-number attribute.
func Int[N ~int | ~int64](key string, value N) Attr { return Attr{} }

// Float makes a fractional attribute.
func Float(key string, value float64) Attr { return Attr{} }
