// Package otlp exports an agent's spans with OpenTelemetry's SDK, as the
// standard variables say. Give [Start] as [agent.Options.Tracing].
//
// Only remitd links it, as the SDK's initialisation would slow the start of
// every command. A traced remit agent hands over to that program.
package otlp

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/remit/remit/internal/agent"
)

const (
	// maxText bounds each value, in characters. Collectors refuse a batch that is too large as a whole.
	maxText = 4096
	// firstRetry leaves room for several tries within the time-out, unlike the SDK's five seconds.
	firstRetry = 250 * time.Millisecond
)

var _ agent.Tracing = Start

// Start implements [agent.Tracing]. Its stop returns within the export time-out.
func Start(warn func(error)) (tracer trace.Tracer, stop func(), err error) {
	s, err := readSettings()
	if err != nil {
		return nil, nil, fmt.Errorf("%w, or turn traces off with OTEL_SDK_DISABLED=true", err)
	}
	ctx := context.Background()
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "remit")), resource.WithFromEnv())
	if err != nil {
		return nil, nil, err
	}
	exporter, err := s.newExporter(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot export traces: %w: check the OTEL_EXPORTER_OTLP variables", err)
	}
	warning := &warningExporter{SpanExporter: exporter, host: s.endpoint.Host, warn: warn}
	limits := sdktrace.NewSpanLimits()
	if limits.AttributeValueLengthLimit < 0 {
		limits.AttributeValueLengthLimit = maxText
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithRawSpanLimits(limits),
		sdktrace.WithBatcher(warning, sdktrace.WithExportTimeout(s.timeout)))
	return provider.Tracer("remit"), func() {
		ctx, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		warning.lost(provider.Shutdown(ctx))
	}, nil
}

func (s settings) newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	if s.grpc {
		return otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(s.endpoint.String()), otlptracegrpc.WithHeaders(s.headers),
			otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: firstRetry, MaxInterval: s.timeout}))
	}
	if user := s.endpoint.User; user != nil && s.headers["Authorization"] == "" {
		password, _ := user.Password()
		s.headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	client := &http.Client{
		Transport: &http.Transport{TLSClientConfig: s.tls, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		// A redirect would take the headers' secrets elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(s.endpoint.String()), otlptracehttp.WithHeaders(s.headers), otlptracehttp.WithHTTPClient(client),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: firstRetry, MaxInterval: s.timeout}))
}

// A warningExporter warns of the first failure only, so that a dead collector does not fill a long session's terminal.
type warningExporter struct {
	sdktrace.SpanExporter
	host   string
	warn   func(error)
	warned sync.Once
}

// ExportSpans returns no error, as the SDK would log it.
func (e *warningExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	e.lost(e.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

func (e *warningExporter) lost(err error) {
	if err == nil {
		return
	}
	e.warned.Do(func() {
		e.warn(fmt.Errorf("spans did not reach the collector at %s: %.300s: check it, or turn traces off with OTEL_SDK_DISABLED=true", e.host, err.Error()))
	})
}
