package agent

import (
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/remit/remit/internal/base/state"
)

func TestStartTracing(t *testing.T) {
	const caller = "00-0123456789abcdef0123456789abcdef-fedcba9876543210-01"
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=https://a.example.test "
	type effect struct {
		exports, warns bool
		parent         string
	}
	for env, want := range map[string]effect{
		"":                                     {},
		"TRACEPARENT=junk":                     {},
		"TRACEPARENT=" + caller:                {parent: caller},
		"OTEL_TRACES_EXPORTER=otlp":            {exports: true},
		endpoint + "TRACEPARENT=" + caller:     {exports: true, parent: caller},
		endpoint + "TRACEPARENT=junk":          {exports: true, warns: true},
		endpoint + "OTEL_TRACES_EXPORTER=none": {},
		endpoint + "OTEL_SDK_DISABLED=TRUE":    {},
	} {
		var got effect
		run := &tree{Options: Options{Getenv: state.Getenv(strings.Fields(env)), Warn: func(error) { got.warns = true }}}
		run.Tracing = func(func(error)) (trace.Tracer, func(), error) {
			got.exports = true
			return noop.Tracer{}, func() {}, nil
		}
		ctx, stop, err := run.startTracing(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		ctx, _ = run.startSpan(ctx, "work", time.Now())
		got.parent = traceParent(ctx)
		stop()
		if got != want {
			t.Errorf("%s gives %+v, want %+v", env, got, want)
		}
	}
}
