package otlp

import (
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/remit/remit/test/tracetest"
)

const otlp = "OTEL_EXPORTER_OTLP_"

func setenv(t *testing.T, env ...string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// export sends n spans, and returns the warnings.
func export(t *testing.T, n int, env ...string) (warnings []string) {
	t.Helper()
	setenv(t, env...)
	tracer, stop, err := Start(func(err error) { warnings = append(warnings, err.Error()) })
	if err != nil {
		t.Fatal(err)
	}
	for range n {
		_, span := tracer.Start(t.Context(), "work")
		span.SetAttributes(attribute.String("long", strings.Repeat("é", maxText+1)))
		span.End()
	}
	stop()
	return warnings
}

func serve(t *testing.T, handler http.HandlerFunc) (endpoint string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return otlp + "ENDPOINT=" + server.URL
}

func TestSpansArriveOverHTTP(t *testing.T) {
	for _, setting := range []string{"PROTOCOL=", "PROTOCOL=http/json", "TRACES_COMPRESSION=gzip"} {
		t.Run(setting, func(t *testing.T) {
			c := tracetest.New(t)
			warnings := export(t, 1, strings.Replace(c.Env(), "//", "//a:b@", 1)+"/base/", otlp+setting,
				otlp+"HEADERS=x-key = a%2Cb+c==", "OTEL_RESOURCE_ATTRIBUTES=team=a%20b")
			if len(c.Spans()) != 1 || warnings != nil {
				t.Fatalf("got %d spans and %q", len(c.Spans()), warnings)
			}
			got := c.Spans()[0]
			if got.Path != "/base/v1/traces" || got.Header.Get("X-Key") != "a,b+c==" || got.Header.Get("Authorization") != "Basic YTpi" {
				t.Errorf("it came to %s with %v", got.Path, got.Header)
			}
			if isJSON := got.Header.Get("Content-Type") == "application/json"; isJSON != strings.HasSuffix(setting, "json") {
				t.Errorf("the header is %v", got.Header)
			}
			if got.Resource.Strings["service.name"] != "remit" || got.Resource.Strings["team"] != "a b" || len(got.Strings["long"]) != 2*maxText {
				t.Errorf("the resource is %v, and the text has %d bytes", got.Resource, len(got.Strings["long"]))
			}
		})
	}
}

type grpcCollector struct {
	collectorpb.UnimplementedTraceServiceServer
	got chan string
}

func (c grpcCollector) Export(ctx context.Context, r *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.got <- r.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()[0].GetName() + " " + strings.Join(metadata.ValueFromIncomingContext(ctx, "x-key"), ",")
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func TestSpansArriveOverGRPC(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, c := grpc.NewServer(), grpcCollector{got: make(chan string, 1)}
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	warnings := export(t, 1, otlp+"ENDPOINT=http://"+listener.Addr().String(), otlp+"PROTOCOL=grpc", otlp+"HEADERS=x-key=a")
	if len(c.got) != 1 || <-c.got != "work a" || warnings != nil {
		t.Errorf("the span or its header is missing: %q", warnings)
	}
}

func TestBusyCollectorIsRetried(t *testing.T) {
	c := tracetest.New(t)
	var tries atomic.Int32
	warnings := export(t, 1, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		c.ServeHTTP(w, r)
	}))
	if len(c.Spans()) != 1 || c.Spans()[0].Path != "/v1/traces" || warnings != nil {
		t.Errorf("got %d spans and %q", len(c.Spans()), warnings)
	}
}

func TestFailingCollectorWarnsOnce(t *testing.T) {
	elsewhere := tracetest.New(t)
	for want, handler := range map[string]http.HandlerFunc{
		"401": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"307": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		// The export's time-out and the shutdown's end together.
		"timeout|deadline": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice the client leave.
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			if want == "timeout|deadline" {
				t.Setenv(otlp+"TIMEOUT", "50")
			}
			if warnings := export(t, 2, serve(t, handler), "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1"); len(warnings) != 1 || !regexp.MustCompile(want).MatchString(warnings[0]) {
				t.Errorf("got %q, want one warning with %q", warnings, want)
			}
		})
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, env := range []string{
		otlp + "PROTOCOL=thrift", otlp + "TRACES_PROTOCOL=udp", otlp + "ENDPOINT=secret.example.test:4317", otlp + "TIMEOUT=5s", otlp + "TIMEOUT=0",
		otlp + "ENDPOINT=https://a.example.test?key=secret",
		otlp + "HEADERS=secret", otlp + "HEADERS=a=secret%0Ab", otlp + "HEADERS=a b=secret", otlp + "COMPRESSION=zstd",
		otlp + "CERTIFICATE=/absent", otlp + "CLIENT_CERTIFICATE=/absent", "OTEL_RESOURCE_ATTRIBUTES=a=%", "OTEL_SDK_DISABLED=1",
		"OTEL_TRACES_EXPORTER=zipkin", "OTEL_TRACES_SAMPLER=xray", "OTEL_TRACES_SAMPLER_ARG=NaN",
	} {
		t.Run(env, func(t *testing.T) {
			setenv(t, "OTEL_TRACES_SAMPLER=traceidratio", env)
			_, _, err := Start(nil)
			if name, _, _ := strings.Cut(env, "="); err == nil || !strings.HasPrefix(err.Error(), name+": ") || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOwnCertificateAuthority(t *testing.T) {
	c := tracetest.New(t)
	server := httptest.NewTLSServer(c)
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if warnings := export(t, 1, otlp+"ENDPOINT="+server.URL, otlp+"CERTIFICATE="+file); len(c.Spans()) != 1 {
		t.Errorf("got %d spans and %q", len(c.Spans()), warnings)
	}
}
