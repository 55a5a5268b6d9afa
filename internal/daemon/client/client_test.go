package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
)

func serve(t *testing.T, handler http.HandlerFunc) (*Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL+"/", "secret")
	if err != nil {
		t.Fatal(err)
	}
	return c, server
}

func TestRequests(t *testing.T) {
	seen := make(chan string, 1)
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- strings.Join(strings.Fields(fmt.Sprintln(r.Header.Get("Authorization"), r.Method, r.RequestURI, r.Header.Get("Idempotency-Key"), string(body))), " ")
		fmt.Fprint(w, "{}")
	})
	ctx := t.Context()
	expect := func(want string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			if got := <-seen; got != "Bearer secret "+want {
				t.Errorf("sent %s, want %s", got, want)
			}
		}
	}
	expect(`POST /v1/tasks k {"prompt":"<a>","agent":"qa"}`)(c.Submit(ctx, api.NewTask{Prompt: "<a>", Agent: "qa"}, "k"))
	expect("GET /v1/tasks/a%2Fb%3Fc%23d")(c.Task(ctx, "a/b?c#d"))
	expect("GET /v1/tasks?agent=a%26b&limit=3")(c.Tasks(ctx, api.TaskFilter{Agent: "a&b", Limit: 3}))
	expect("GET /v1/tasks/t/outputs/dir/a%20b")(c.Output(ctx, "t", "dir/a b"))
	expect("GET /v1/tasks/t/records")(c.Records(ctx, "t", 0, 0))
	expect("GET /v1/approvals?all=true")(c.Requests(ctx, api.RequestFilter{All: true}))
	expect("PUT /v1/agents/qa model: m")(c.PutAgent(ctx, "qa", []byte("model: m")))

	for _, name := range []string{"", ".", "..", "../diff", "/etc"} {
		if _, err := c.Output(ctx, "t", name); err == nil {
			t.Fatalf("the name %q was sent as %s", name, <-seen)
		}
	}
}

func TestFailures(t *testing.T) {
	c, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/tasks/refused":
			http.Error(w, `{"detail": "not yours"}`, http.StatusForbidden)
		case "/v1/tasks/moved":
			http.Redirect(w, r, "/v1/tasks/refused", http.StatusTemporaryRedirect)
		case "/v1/tasks/large":
			fmt.Fprintf(w, `{"title": %q}`, strings.Repeat("x", 2000))
		default:
			fmt.Fprint(w, "<html>")
		}
	})
	c.limit = 1000
	for _, want := range []struct {
		id, text string
		status   int
	}{{"refused", "not yours", 403}, {"moved", "check the address", 307}, {"large", "over 1000 bytes", 0}, {"other", "check the address", 0}} {
		if _, err := c.Task(t.Context(), want.id); err == nil || api.StatusOf(err) != want.status || !strings.Contains(err.Error(), want.text) {
			t.Errorf("got %v with status %d, want %+v", err, api.StatusOf(err), want)
		}
	}
	server.Close()
	if _, err := c.Health(t.Context()); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a call to a stopped server gave %v", err)
	}
	if err := c.Follow(t.Context(), api.EventFilter{}, nil); !errors.Is(err, ErrUnreachable) {
		t.Errorf("following a stopped server gave %v", err)
	}
}

func TestFollowGoesOnWhereItWas(t *testing.T) {
	var connections atomic.Int32
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		switch fmt.Sprint(connections.Add(1), " ", r.URL.RawQuery) {
		case "1 after=0&root=r":
			fmt.Fprint(w, ": hello\n\nid: 1\nevent: task\ndata: {\"id\": 1}\n\nid: 2\ndata: {\"id\": 2}\n")
		case "2 after=1&root=r":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "3 after=1&root=r":
			fmt.Fprint(w, "data: {\"id\":\r\ndata: 2}\r\n\r\ndata: {\"id\": 3}\n\n")
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	var ids []int64
	var lost int
	c.Lost = func(error) { lost++ }
	err := c.Follow(t.Context(), api.EventFilter{Root: "r"}, func(e api.Event) error {
		ids = append(ids, e.ID)
		return nil
	})
	if !slices.Equal(ids, []int64{1, 2, 3}) || lost != 2 || api.StatusOf(err) != http.StatusUnauthorized {
		t.Errorf("got the events %v, %d losses and %v", ids, lost, err)
	}
}

func TestFollowEndsWithTheErrorOfSend(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {\"id\": 1}\n\n")
	})
	want := api.Problemf(http.StatusServiceUnavailable, "another call failed")
	if err := c.Follow(t.Context(), api.EventFilter{}, func(api.Event) error { return want }); !errors.Is(err, want) {
		t.Errorf("got %v", err)
	}
}

func TestFind(t *testing.T) {
	const left, other = "http://left.example.test:1", "http://other.example.test:2"
	for _, tt := range []struct{ name, flag, envURL, envToken, fileURL, fileToken, want string }{
		{name: "nothing", want: ErrNoDispatcher.Error()},
		{name: "tokens alone", envToken: "env", fileToken: "file", want: ErrNoDispatcher.Error()},
		{name: "files", fileURL: left, fileToken: "file", want: left + " file"},
		{name: "variables", envURL: other, envToken: "env", fileURL: left, fileToken: "file", want: other + " env"},
		{name: "flag", flag: left + "/", envURL: other, fileURL: left, fileToken: "file", want: left + " file"},
		{name: "loopback", flag: "http://[::1]:3", fileToken: "file", want: "http://[::1]:3 file"},
		{name: "elsewhere", envURL: other, fileURL: left, fileToken: "file", want: "is not sent to " + other},
		{name: "look-alike", flag: "http://localhost.example.test", fileToken: "file", want: "is not sent to"},
		{name: "no token", fileURL: left, want: "set REMIT_TOKEN"},
		{name: "no scheme", flag: "left.example.test:1", envToken: "env", want: "address is not valid"},
		{name: "password", flag: "http://a:b@left.example.test", envToken: "env", want: "address is not valid"},
		{name: "two lines", flag: left, envToken: "a\nb", want: "control character"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			env := map[string]string{"HOME": t.TempDir(), "REMIT_URL": tt.envURL, "REMIT_TOKEN": tt.envToken}
			getenv := func(name string) string { return env[name] }
			dirs, err := state.Find(getenv)
			if err == nil {
				err = os.MkdirAll(dirs.DispatcherDir(), 0o700)
			}
			for path, text := range map[string]string{dirs.URLFile(): tt.fileURL, dirs.TokenFile(): tt.fileToken} {
				if err == nil && text != "" {
					err = os.WriteFile(path, []byte(text+"\n"), 0o600)
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			c, err := Find(getenv, tt.flag)
			got := fmt.Sprint(err)
			if err == nil {
				got = c.url + " " + c.token
			}
			if !strings.Contains(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
