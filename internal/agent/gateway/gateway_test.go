package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
)

const secret = "sk-real/credential"

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func start(t *testing.T, variable string, upstream http.Handler) *Gateway {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	g, err := New(Config{Getenv: environment(variable, secret, "ANTHROPIC_BASE_URL", server.URL+"/prefix/")})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// body is a request to a model that costs $4 in and $20 out.
func body(text, extra string) string {
	return fmt.Sprintf(`{"model":"claude-opus-5-6","max_tokens":128000,"messages":[{"role":"user","content":%q}]%s}`, text, extra)
}

func do(a *Account, path, body string, header ...string) (*http.Response, error) {
	r, err := http.NewRequest(http.MethodPost, "http://model.example.test"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set(a.dummy.header())
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return (&http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go a.Serve(far)
			return near, nil
		},
	}).RoundTrip(r)
}

// post returns the status, and the headers and body as text.
func post(a *Account, path, body string, header ...string) (int, string) {
	resp, err := do(a, path, body, header...)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, fmt.Sprint(resp.Header, string(data), err)
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestCredentialIsSwapped(t *testing.T) {
	for variable, want := range map[string][3]string{
		apiKey:     {secret, "", "a"},
		authToken:  {"", "Bearer " + secret, "a"},
		oauthToken: {"", "Bearer " + secret, "a," + oauthBeta},
	} {
		model := scripted.New(nil)
		a := start(t, variable, http.StripPrefix("/prefix", model)).Open(nil, 0, Options{})
		if env := a.Env("u"); !strings.HasPrefix(env[1], variable+"=") || strings.Contains(env[1], secret) {
			t.Errorf("environment %q", env)
		}
		if status, text := post(a, messagesPath, body("hi", ""), "Anthropic-Beta", "a", "Cookie", "c"); status != 200 {
			t.Fatal(status, text)
		}
		h := model.Requests()[0].Header
		if got := [3]string{h.Get("X-Api-Key"), h.Get("Authorization"), h.Get("Anthropic-Beta")}; got != want || h.Get("Cookie") != "" {
			t.Errorf("%s: upstream saw %v", variable, h)
		}
	}
}

func TestBadConfig(t *testing.T) {
	if _, err := New(Config{Getenv: environment()}); !errors.Is(err, ErrNoCredential) {
		t.Errorf("without a credential: %v", err)
	}
	for _, env := range [][]string{
		{apiKey, "hidden\nkey"},
		{apiKey, secret, "ANTHROPIC_BASE_URL", "https://me:hidden@example.test"},
		{apiKey, secret, "ANTHROPIC_BASE_URL", "example.test"},
	} {
		if _, err := New(Config{Getenv: environment(env...)}); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q: %v", env, err)
		}
	}
}

func TestUsersProxy(t *testing.T) {
	proxy := httptest.NewServer(scripted.New(nil))
	defer proxy.Close()
	g, err := New(Config{Getenv: environment(apiKey, secret, "ANTHROPIC_BASE_URL", "http://api.example.test", "http_proxy", proxy.URL)})
	if err != nil {
		t.Fatal(err)
	}
	a := g.Open(nil, 0, Options{})
	if _, text := post(a, countPath, body("hi", "")); !strings.Contains(text, "input_tokens") || a.Own() != (Usage{}) {
		t.Error(text, a.Own())
	}
}

func TestRefusals(t *testing.T) {
	model := scripted.New(nil)
	a := start(t, apiKey, model).Open(nil, 0, Options{ServerTool: func(string) error { return errors.New("by rule") }})
	const image = `,"system":[{"type":"image","source":{"type":"url","url":"https://example.test"}}]`
	for _, c := range []struct {
		path, body string
		header     []string
		status     int
		want       string
	}{
		{messagesPath, body("", ""), []string{"X-Api-Key", "other"}, 401, "authentication_error"},
		{"/v1/messages/batches", body("", ""), nil, 404, "only POST"},
		{messagesPath, body("", ""), []string{"Content-Encoding", "gzip"}, 415, "compressed"},
		{messagesPath, body("", `,"max_t\u006fkens":1`), nil, 400, "repeats"},
		{messagesPath, body("", `,"tools":[{"type":"web_fetch_2","type":"custom"}]`), nil, 400, "repeats"},
		{messagesPath, `{"model":"m","MAX_TOKENS":1}`, nil, 400, "max_tokens of 0 or more"},
		{countPath, "null", nil, 400, "not a JSON object"},
		{messagesPath, body("", `,"fallbacks":[{"model":"m","max_tokens":200000}]`), nil, 400, "fallback"},
		{messagesPath, body("", `,"fallbacks":[{"model":"m"},{"model":"n","speed":"fast"}]`), nil, 400, "fallback"},
		{messagesPath, body("", "") + "{}", nil, 400, "not a JSON object"},
		{messagesPath, body("", `,"x":`+strings.Repeat("[", 300)+strings.Repeat("]", 300)), nil, 400, "nested"},
		{messagesPath, body("", `,"speed":"fast"`), nil, 400, "fast mode"},
		{messagesPath, body("", `,"tools":[{"type":"web_search_20250305"}]`), nil, 403, "WebSearch is not allowed: by rule"},
		{messagesPath, body("", `,"tools":[{"type":"web_fetch_20250910"}]`), nil, 403, "WebFetch"},
		{messagesPath, body("", `,"tools":[{"type":"code_execution_20250825"}]`), nil, 403, "code_execution_20250825"},
		{messagesPath, body("", `,"mcp_servers":[{}]`), nil, 403, "mcp_servers"},
		{messagesPath, body("", image), nil, 403, "WebFetch"},
		{countPath, body("", image), nil, 403, "WebFetch"},
	} {
		if status, text := post(a, c.path, c.body, c.header...); status != c.status || !strings.Contains(text, c.want) {
			t.Errorf("%.200s: %d %s", c.body, status, text)
		}
	}
	if n := len(model.Requests()); n != 0 {
		t.Errorf("%d requests passed", n)
	}
	ownTool := `,"tools":[{"name":"t","type":null,"input_schema":{"source":{"type":"url"}}}]`
	warmsCache := strings.Replace(body("", ""), "128000", "0", 1)
	for _, passing := range []string{body("", ownTool), body("", `,"fallbacks":[{"model":"m"}]`), warmsCache} {
		if status, text := post(a, messagesPath, passing); status != 200 {
			t.Error(passing, status, text)
		}
	}
	r := httptest.NewRequest(http.MethodPost, messagesPath, nil)
	r.Header.Set(a.dummy.header())
	r.ContentLength = maxBody + 1
	if _, err := a.admit(r); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("a large body: %v", err)
	}
}

func TestEchoedCredentialAndRedirect(t *testing.T) {
	for upstream, want := range map[int]int{200: 200, 401: 401, 307: 502} {
		a := start(t, apiKey, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/prefix"+messagesPath {
				t.Errorf("asked for %s", r.URL)
			}
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Request-Id", secret)
			w.Header().Set("Location", "/"+secret)
			w.WriteHeader(upstream)
			fmt.Fprint(w, `data: {"type":"error","error":"`, secret[:5])
			w.(http.Flusher).Flush()
			fmt.Fprintln(w, secret[5:], strings.ReplaceAll(secret, "/", `\/`), `"}`)
		})).Open(nil, 0, Options{})
		if status, text := post(a, messagesPath, body("", "")); status != want || strings.Contains(text, "sk-real") {
			t.Errorf("%d: %d %s", upstream, status, text)
		}
	}
}
