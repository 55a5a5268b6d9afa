// Package tracetest is a local OTLP collector for tests. Call [New], point
// remit at it with [Collector.Env], and read [Collector.Spans].
//
// It decodes with OpenTelemetry's own protobuf types.
package tracetest

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A Span is one that the collector received. IDs are in hex, and a root's ParentID is empty.
type Span struct {
	Name, TraceID, SpanID, ParentID, State string
	Start, End                             time.Time
	Failed                                 bool
	Message                                string
	Attrs
	Resource Attrs
	// Path and Header are those of the request that brought it.
	Path   string
	Header http.Header
}

// Attrs are attributes by their type.
type Attrs struct {
	Strings map[string]string
	Ints    map[string]int64
	Floats  map[string]float64
}

// A Collector listens on loopback until its test ends. A request that it cannot decode fails the test.
type Collector struct {
	URL string
	t   testing.TB

	mu      sync.Mutex
	spans   []Span
	arrived chan struct{}
}

// New starts a collector.
func New(t testing.TB) *Collector {
	c := &Collector{t: t, arrived: make(chan struct{})}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Env returns the variable that sends traces here, as NAME=value.
func (c *Collector) Env() string { return "OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL }

// Spans returns what has arrived, in order. That is everything, once the sender has closed its tracer.
func (c *Collector) Spans() []Span { return c.Wait(0) }

// Wait returns the spans once there are at least n.
func (c *Collector) Wait(n int) []Span {
	c.t.Helper()
	deadline := time.After(time.Minute)
	for {
		c.mu.Lock()
		spans, arrived := slices.Clone(c.spans), c.arrived
		c.mu.Unlock()
		if len(spans) >= n {
			return spans
		}
		select {
		case <-arrived:
		case <-deadline:
			c.t.Fatalf("the collector has %d spans, want %d", len(spans), n)
		}
	}
}

// ServeHTTP takes one batch.
func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	spans, err := decode(r)
	if err != nil {
		c.t.Errorf("the collector cannot decode a request: %v", err)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.arrived)
	c.spans, c.arrived = append(c.spans, spans...), make(chan struct{})
}

func decode(r *http.Request) (spans []Span, err error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	// TracesData has the same fields as the service's request.
	var data tracepb.TracesData
	id := hex.EncodeToString
	switch kind := r.Method + " " + r.Header.Get("Content-Type"); kind {
	case "POST application/x-protobuf":
		err = proto.Unmarshal(raw, &data)
	case "POST application/json":
		// OTLP writes IDs in hex, which protojson reads as base64. Encoding them again gives the text back.
		id, err = base64.StdEncoding.EncodeToString, protojson.Unmarshal(raw, &data)
	default:
		err = fmt.Errorf("%s is not OTLP", kind)
	}
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				spans = append(spans, Span{
					Name: s.GetName(), TraceID: id(s.GetTraceId()), SpanID: id(s.GetSpanId()), ParentID: id(s.GetParentSpanId()), State: s.GetTraceState(),
					Start: time.Unix(0, int64(s.GetStartTimeUnixNano())), End: time.Unix(0, int64(s.GetEndTimeUnixNano())),
					Failed: s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR, Message: s.GetStatus().GetMessage(),
					Attrs: byType(s.GetAttributes()), Resource: byType(resource.GetResource().GetAttributes()),
					Path: r.URL.Path, Header: r.Header,
				})
			}
		}
	}
	return spans, err
}

func byType(list []*commonpb.KeyValue) Attrs {
	attrs := Attrs{map[string]string{}, map[string]int64{}, map[string]float64{}}
	for _, attr := range list {
		switch v := attr.GetValue().GetValue().(type) {
		case *commonpb.AnyValue_StringValue:
			attrs.Strings[attr.GetKey()] = v.StringValue
		case *commonpb.AnyValue_IntValue:
			attrs.Ints[attr.GetKey()] = v.IntValue
		case *commonpb.AnyValue_DoubleValue:
			attrs.Floats[attr.GetKey()] = v.DoubleValue
		}
	}
	return attrs
}
