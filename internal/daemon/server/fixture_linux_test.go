package server_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
	"github.com/remit/remit/internal/daemon/server"
	"github.com/remit/remit/internal/daemon/store"
)

// A fixture is a server on SQLite that runs no task. It has one agent, "echo".
type fixture struct {
	testing.TB
	web   *httptest.Server
	db    *store.DB
	log   *logBuffer
	token string
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return serve(t)
}

func serve(t testing.TB) fixture {
	home := t.TempDir()
	f := fixture{TB: t, log: &logBuffer{}, token: dispatch.NewSecret()}
	log := slog.New(slog.NewJSONHandler(f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	f.db, err = store.Open(t.Context(), filepath.Join(home, "remitd.db"), log)
	f.must(err)
	t.Cleanup(func() { _ = f.db.Close() })
	d, err := dispatch.New(dispatch.Config{DB: f.db, Environ: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, Log: log})
	f.must(err)
	f.must(d.AdmitToken(t.Context(), "admin", f.token))

	f.web = httptest.NewUnstartedServer(nil)
	f.web.Config = server.New(server.Config{Dispatcher: d, Log: log, Version: "test", Hosts: []string{"remit.example.test"}})
	f.web.Start()
	t.Cleanup(f.web.Close)
	f.call(200, "PUT /v1/agents/echo", "runtime: command\ncommand: cat\n", "Content-Type: application/yaml")
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// as returns the fixture with a new token, which is named after its role.
func (f fixture) as(role api.Role) fixture {
	f.token = decode[api.Token](f.call(201, "POST /v1/tokens", `{"name":"`+string(role)+`","role":"`+string(role)+`"}`)).Secret
	return f
}

func (f fixture) request(route string, body io.Reader, headers ...string) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(f.Context(), method, f.web.URL+path, body)
	f.must(err)
	if f.token != "" {
		r.Header.Set("Authorization", "Bearer "+f.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return r
}

type reply struct {
	fixture
	header http.Header
	body   string
}

// call wants that status, and wants any error to be a problem of one short line.
func (f fixture) call(status int, route, body string, headers ...string) reply {
	f.Helper()
	return f.send(status, f.request(route, strings.NewReader(body), headers...))
}

func (f fixture) send(status int, r *http.Request) reply {
	f.Helper()
	response, err := f.web.Client().Do(r)
	f.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	f.must(err)
	got := reply{f, response.Header, string(body)}
	if response.StatusCode != status {
		f.Fatalf("%s %s: got %d, want %d: %.500s", r.Method, r.URL.Path, response.StatusCode, status, body)
	}
	if status >= 400 {
		p := decode[api.Problem](got)
		p.Command = ""
		if got.header.Get("Content-Type") != "application/problem+json" || p != *api.Problemf(status, "%s", p.Detail) ||
			p.Detail == "" || strings.Contains(p.Detail, "\n") || len(body) > 1200 {
			f.Errorf("%s %s: not a short problem: %v %.500s", r.Method, r.URL.Path, got.header, body)
		}
	}
	return got
}

func (r reply) has(text string) reply {
	r.Helper()
	if !strings.Contains(r.body, text) {
		r.Errorf("no %q in %.2000s", text, r.body)
	}
	return r
}

func decode[T any](r reply) (value T) {
	r.Helper()
	r.must(json.Unmarshal([]byte(r.body), &value))
	return value
}

const newTask = `{"agent":"echo","prompt":"hello"}`

func (f fixture) submit() string {
	f.Helper()
	return decode[api.Task](f.call(201, "POST /v1/tasks", newTask)).ID
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
