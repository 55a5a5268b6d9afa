package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Tracing starts the export of one run's spans, and stop sends the last of them.
// Trouble with the collector goes to warn, possibly from another goroutine.
type Tracing func(warn func(error)) (tracer trace.Tracer, stop func(), err error)

// TracesWanted reports whether OpenTelemetry's variables ask for spans to be exported.
func TracesWanted(getenv func(string) string) bool {
	get := func(name string) string { return strings.ToLower(strings.TrimSpace(getenv(name))) }
	if get("OTEL_SDK_DISABLED") == "true" || get("OTEL_TRACES_EXPORTER") == "none" {
		return false
	}
	return get("OTEL_TRACES_EXPORTER")+get("OTEL_EXPORTER_OTLP_ENDPOINT")+get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != ""
}

// startTracing sets the tree's tracer, and returns a context beneath the caller's TRACEPARENT.
func (t *tree) startTracing(ctx context.Context) (_ context.Context, stop func(), err error) {
	parent := strings.TrimSpace(t.Getenv("TRACEPARENT"))
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": t.Getenv("TRACESTATE")})
	if !TracesWanted(t.Getenv) {
		t.tracer = noop.Tracer{} // It passes the caller's parent on.
		return ctx, func() {}, nil
	}
	if t.Tracing == nil {
		return nil, nil, errors.New("this program cannot export traces: turn them off with OTEL_SDK_DISABLED=true")
	}
	if parent != "" && traceParent(ctx) == "" {
		// It is the caller's data rather than a setting, and W3C Trace Context says to start afresh.
		t.Warn(fmt.Errorf("TRACEPARENT %+.60q is not of the form 00-TRACEID-SPANID-FLAGS, so a new trace starts: correct or unset it", parent))
	}
	t.tracer, stop, err = t.Tracing(t.Warn)
	return ctx, stop, err
}

// traceParent returns the TRACEPARENT for a process started under the span in ctx, or "" if there is no trace.
func traceParent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier.Get("traceparent")
}
