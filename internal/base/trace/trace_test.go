package trace

import (
	"encoding/pem"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remit/remit/test/tracetest"
)

const (
	traceID  = "0123456789abcdef0123456789abcdef"
	callerID = "fedcba9876543210"
	caller   = "00-" + traceID + "-" + callerID + "-01"
	otlp     = "OTEL_EXPORTER_OTLP_"
)

func environment(entries ...string) func(string) string {
	values := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

// traced runs work with a tracer, closes it, and returns its warnings.
func traced(t *testing.T, work func(*Tracer), env ...string) (warnings []string) {
	t.Helper()
	tracer, err := New(environment(env...), func(err error) { warnings = append(warnings, err.Error()) })
	if err != nil {
		t.Fatal(err)
	}
	work(tracer)
	tracer.Close()
	tracer.Close()
	return warnings
}

func spans(t *testing.T, n int) func(*Tracer) {
	return func(tracer *Tracer) {
		for range n {
			_, span := tracer.Start(t.Context(), "work", time.Now())
			span.End(time.Now())
		}
	}
}

func TestSpansArriveWhole(t *testing.T) {
	for _, setting := range []string{"PROTOCOL=", "PROTOCOL=http/json", "TRACES_COMPRESSION=gzip"} {
		t.Run(setting, func(t *testing.T) {
			c, start := tracetest.New(t), time.Unix(1700000000, 123)
			var passed string
			warnings := traced(t, func(tracer *Tracer) {
				ctx, session := tracer.Start(t.Context(), "session", start)
				ctx, command := tracer.Start(ctx, "command\xff", start, Int("exit", 1), String("empty", ""))
				passed = Parent(ctx)
				command.Set(Int("exit", -1), Int("zero", 0), Int("big", int64(math.MaxInt64)), Float("cost", 0.25), Float("cap", math.Inf(1)))
				command.Set(String("long", strings.Repeat("é", maxText)))
				command.Fail("blocked")
				command.End(start.Add(time.Second))
				command.Set(Int("late", 1))
				command.End(start)
				session.End(start.Add(-time.Second))
			}, c.Env()+"/base/", otlp+setting, "TRACEPARENT="+caller, "TRACESTATE=a=b", otlp+"HEADERS=x-key = a%2Cb+c==",
				"OTEL_SERVICE_NAME=ci", "OTEL_RESOURCE_ATTRIBUTES=service.name=other,team=a%20b")
			got := c.Spans()
			if len(got) != 2 || warnings != nil {
				t.Fatalf("got %+v and %q", got, warnings)
			}
			command, session := got[0], got[1]
			want := tracetest.Span{
				Name: "command\uFFFD", TraceID: traceID, SpanID: command.SpanID, ParentID: session.SpanID, State: "a=b",
				Start: start, End: start.Add(time.Second), Failed: true, Message: "blocked", Path: "/base/v1/traces", Header: command.Header,
				Attrs: tracetest.Attrs{
					Strings: map[string]string{"empty": "", "long": strings.Repeat("é", 2046) + "..."},
					Ints:    map[string]int64{"exit": -1, "zero": 0, "big": math.MaxInt64},
					Floats:  map[string]float64{"cost": 0.25, "cap": math.Inf(1)},
				},
				Resource: tracetest.Attrs{Strings: map[string]string{"service.name": "ci", "team": "a b"}, Ints: map[string]int64{}, Floats: map[string]float64{}},
			}
			if !reflect.DeepEqual(command, want) || command.Header.Get("X-Key") != "a,b+c==" {
				t.Errorf("got  %+v\nwant %+v", command, want)
			}
			if isJSON := command.Header.Get("Content-Type") == "application/json"; isJSON != strings.HasSuffix(setting, "json") {
				t.Errorf("the header is %v", command.Header)
			}
			if session.ParentID != callerID || session.Failed || !session.End.Equal(start) || passed != "00-"+traceID+"-"+command.SpanID+"-01" {
				t.Errorf("the session is %+v, and a child gets %s", session, passed)
			}
		})
	}
}

func TestWhenSpansAreRecorded(t *testing.T) {
	unsampled := "TRACEPARENT=" + strings.TrimSuffix(caller, "1") + "0"
	for env, want := range map[string]int{
		"":                          1,
		"OTEL_TRACES_EXPORTER=otlp": 1,
		"OTEL_TRACES_EXPORTER=none": 0,
		"OTEL_SDK_DISABLED=TRUE " + otlp + "PROTOCOL=grpc": 0,
		otlp + "ENDPOINT= " + otlp + "PROTOCOL=grpc":       0,
		unsampled: 0,
		unsampled + " OTEL_TRACES_SAMPLER=always_on":                                          1,
		"OTEL_TRACES_SAMPLER=parentbased_always_off":                                          0,
		"OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=0.01 TRACEPARENT=" + caller: 1,
		"OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=1e-3 TRACEPARENT=" + caller: 0,
	} {
		c := tracetest.New(t)
		if warnings := traced(t, spans(t, 1), strings.Fields(c.Env()+" "+env)...); len(c.Spans()) != want || warnings != nil {
			t.Errorf("%s gives %d spans and %q", env, len(c.Spans()), warnings)
		}
	}
}

func TestParentPassesThroughWithoutExport(t *testing.T) {
	for parent, want := range map[string]string{caller: caller, "01" + caller[2:] + "-more": caller, "": "", "junk": ""} {
		traced(t, func(tracer *Tracer) {
			if ctx, _ := tracer.Start(t.Context(), "work", time.Now()); Parent(ctx) != want {
				t.Errorf("%q is passed on as %q", parent, Parent(ctx))
			}
		}, "TRACEPARENT="+parent)
	}
}

func TestMalformedParentStartsANewTrace(t *testing.T) {
	for _, parent := range []string{"00", caller + "-more", "ff" + caller[2:], strings.ToUpper(caller), "00-" + traceID + "-0000000000000000-01"} {
		c := tracetest.New(t)
		warnings := traced(t, spans(t, 1), c.Env(), "TRACEPARENT="+parent, "TRACESTATE=a=b")
		if got := c.Wait(1)[0]; len(warnings) != 1 || got.TraceID == traceID || got.ParentID+got.State != "" {
			t.Errorf("%s gives %+v and %q", parent, got, warnings)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for env, want := range map[string]string{
		"OTEL_TRACES_EXPORTER=otlp":              "http://localhost:4318/v1/traces",
		otlp + "ENDPOINT=https://a.example.test": "https://a.example.test/v1/traces",
		otlp + "ENDPOINT=https://a.example.test " + otlp + "TRACES_ENDPOINT=https://b.example.test/in": "https://b.example.test/in",
	} {
		if c, err := readConfig(environment(strings.Fields(env)...)); err != nil || c.endpoint.String() != want {
			t.Errorf("%s gives %+v, %v", env, c, err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, env := range []string{
		otlp + "PROTOCOL=grpc", otlp + "TRACES_PROTOCOL=grpc", otlp + "ENDPOINT=secret.example.test:4317", otlp + "TIMEOUT=5s", otlp + "TIMEOUT=0",
		otlp + "HEADERS=secret", otlp + "HEADERS=a=secret%0Ab", otlp + "HEADERS=a b=secret", otlp + "COMPRESSION=zstd",
		otlp + "CERTIFICATE=/absent", otlp + "CLIENT_CERTIFICATE=/absent", "OTEL_RESOURCE_ATTRIBUTES=a=%", "OTEL_SDK_DISABLED=1",
		"OTEL_TRACES_EXPORTER=zipkin", "OTEL_TRACES_SAMPLER=xray", "OTEL_TRACES_SAMPLER_ARG=NaN",
	} {
		_, err := New(environment("OTEL_TRACES_EXPORTER=otlp", "OTEL_TRACES_SAMPLER=traceidratio", env), nil)
		if name, _, _ := strings.Cut(env, "="); err == nil || !strings.HasPrefix(err.Error(), name+": ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", env, err)
		}
	}
}

func TestLongSessionExportsAsItGoes(t *testing.T) {
	for delay, n := range map[string]int{"1": 1, "3600000": maxBatch} {
		c := tracetest.New(t)
		traced(t, func(tracer *Tracer) {
			var group sync.WaitGroup
			for range n {
				group.Go(func() { spans(t, 1)(tracer) })
			}
			group.Wait()
			c.Wait(n)
		}, c.Env(), "OTEL_BSP_SCHEDULE_DELAY="+delay)
		if got := len(c.Spans()); got != n {
			t.Errorf("%d of %d spans arrived", got, n)
		}
	}
}

func TestFailingCollectorWarnsOnce(t *testing.T) {
	elsewhere := tracetest.New(t)
	for want, handler := range map[string]http.HandlerFunc{
		"503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"307": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"no answer within": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice the client leave.
			<-r.Context().Done()
		},
	} {
		server := httptest.NewServer(handler)
		env := []string{otlp + "ENDPOINT=" + server.URL}
		if want == "no answer within" {
			env = append(env, otlp+"TIMEOUT=50")
		}
		if warnings := traced(t, spans(t, 2*maxBatch), env...); len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, want one warning with %q", warnings, want)
		}
		server.Close()
	}
}

func TestSlowCollectorLosesOnlyTheOverflow(t *testing.T) {
	c := tracetest.New(t)
	busy, release := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(busy); <-release })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { stall(); c.ServeHTTP(w, r) }))
	defer server.Close()
	warnings := traced(t, func(tracer *Tracer) {
		spans(t, maxBatch)(tracer)
		<-busy
		spans(t, maxQueue+1)(tracer)
		close(release)
	}, otlp+"ENDPOINT="+server.URL, "OTEL_BSP_SCHEDULE_DELAY=3600000")
	if got := len(c.Spans()); got != maxBatch+maxQueue || !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "waiting") }) {
		t.Errorf("got %d spans and %q", got, warnings)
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
	if warnings := traced(t, spans(t, 1), otlp+"ENDPOINT="+server.URL, otlp+"CERTIFICATE="+file); len(c.Spans()) != 1 {
		t.Errorf("got %d spans and %q", len(c.Spans()), warnings)
	}
}
