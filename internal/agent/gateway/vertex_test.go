package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/test/vertextest"
)

const vertexFile = state.VertexCredentialsVariable

type fakeGoogle struct {
	*vertextest.Vertex
	t   *testing.T
	url string
}

func startGoogle(t *testing.T, model http.Handler) fakeGoogle {
	v, err := vertextest.NewVertex(model)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	return fakeGoogle{v, t, server.URL}
}

func (g fakeGoogle) file(text string) string {
	path := filepath.Join(g.t.TempDir(), "credentials.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		g.t.Fatal(err)
	}
	return path
}

func (g fakeGoogle) open(credentials string, limitUSD float64) *Account {
	gateway, err := New(Config{Getenv: environment(vertexFile, g.file(credentials), vertexBaseURL, g.url, apiKey, secret)})
	if err != nil {
		g.t.Fatal(err)
	}
	return gateway.Open(nil, limitUSD, Options{})
}

func wantAnswer(t *testing.T, a *Account, path, body string, want int, header ...string) string {
	t.Helper()
	status, text := post(a, path, body, header...)
	if status != want {
		t.Errorf("status %d, want %d: %s", status, want, text)
	}
	return text
}

func TestVertexMethodsAndCost(t *testing.T) {
	turn := scripted.Say("hello")
	turn.Usage = scripted.Usage{InputTokens: 1000, OutputTokens: 100}
	model := scripted.New(scripted.Script{"hi": {turn}})
	g := startGoogle(t, model)
	a := g.open(g.ServiceAccount(g.url), 0.1)
	haiku := func(version string) string {
		return strings.Replace(body("hi", ""), "claude-opus-5-6", "claude-haiku-4-5"+version, 1)
	}
	wantAnswer(t, a, messagesPath+"?beta=true", body("hi", `,"stream":true,"anthropic_version":"other"`), 200)
	wantAnswer(t, a, messagesPath, haiku("-20251001"), 200)
	wantAnswer(t, a, messagesPath, haiku("@20251001"), 200)
	wantAnswer(t, a, countPath, haiku(""), 200)
	for _, version := range []string{"/../other", ":predict", "?a", "%2f", " "} {
		wantAnswer(t, a, messagesPath, haiku(version), 400)
	}
	want := []string{
		"global/claude-opus-5-6:streamRawPredict", "global/claude-haiku-4-5@20251001:rawPredict",
		"global/claude-haiku-4-5@20251001:rawPredict", "global/count-tokens:rawPredict",
	}
	if got := g.Methods(); !slices.Equal(got, want) {
		t.Errorf("called %q, want %q", got, want)
	}
	if cost := a.Own().CostUSD; !near(cost, 0.006+2*0.0015) {
		t.Errorf("it cost $%v", cost)
	}
	if asked := model.Requests()[0].MaxTokens; asked > 5000 {
		t.Errorf("$0.10 let it ask for %d tokens", asked)
	}
}

func TestVertexTokensAreKeptAndRenewed(t *testing.T) {
	model := scripted.New(nil)
	g := startGoogle(t, model)
	for i, credentials := range []string{g.ServiceAccount(g.url), g.AuthorizedUser(g.url)} {
		a, before := g.open(credentials, 0), g.Issued()
		wantIssued := func(requests, want int) {
			t.Helper()
			var group sync.WaitGroup
			for range requests {
				group.Go(func() { wantAnswer(t, a, messagesPath, body("hi", ""), 200) })
			}
			group.Wait()
			if got := g.Issued() - before; got != want {
				t.Errorf("file %d: %d tokens were issued, want %d", i, got, want)
			}
		}
		g.Lifetime = time.Hour
		wantIssued(4, 1)
		g.Revoke()
		wantIssued(4, 2)
		g.Revoke()
		g.Lifetime = renewEarly / 2
		wantIssued(1, 3)
		wantIssued(1, 4)
		requests := model.Requests()
		if got := requests[len(requests)-1].Header.Get("X-Goog-User-Project"); got != []string{"", vertextest.VertexProject}[i] {
			t.Errorf("file %d: the quota project is %q", i, got)
		}
	}
}

func TestVertexUnknownBetaIsLeftOut(t *testing.T) {
	model := scripted.New(nil)
	g := startGoogle(t, model)
	g.UnknownBeta = "new"
	wantAnswer(t, g.open(g.ServiceAccount(g.url), 0), messagesPath, body("hi", ""), 200, "Anthropic-Beta", "a, new,b")
	if got := model.Requests()[0].Header.Get("Anthropic-Beta"); got != "a,b" {
		t.Errorf("the betas are %q", got)
	}
}

func TestVertexErrorsAreReshapedAndFree(t *testing.T) {
	const google = `{"error":{"code":1,"message":"no for %s","status":"SOME"}}`
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{429, "[" + google + "\n]", `{"type":"error","error":{"type":"rate_limit_error","message":"Vertex AI: SOME: no for Bearer [redacted]"}}`},
		{401, google, `"authentication_error"`},
		{504, google, `"timeout_error"`},
		{404, "<html>\n%s\n</html>", `{"type":"not_found_error","message":"<html> Bearer [redacted] </html>"}`},
		{529, `{"type":"error","error":{"type":"overloaded_error","message":"%s"}}`, `"overloaded_error"`},
	} {
		g := startGoogle(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, c.body, r.Header.Get("Authorization"))
		}))
		a := g.open(g.AuthorizedUser(g.url), 0)
		text := wantAnswer(t, a, messagesPath, body("hi", ""), c.status)
		if !strings.Contains(text, c.want) || strings.Contains(text, vertextest.VertexToken) || a.Own().CostUSD != 0 {
			t.Errorf("for $%v: %s", a.Own().CostUSD, text)
		}
	}
}

func TestVertexFailedSignIn(t *testing.T) {
	g, other := startGoogle(t, scripted.New(nil)), startGoogle(t, nil)
	redirect := httptest.NewServer(http.RedirectHandler(g.url+"/token", http.StatusTemporaryRedirect))
	defer redirect.Close()
	deleted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"hidden"}`, http.StatusUnauthorized)
	}))
	defer deleted.Close()
	for credentials, status := range map[string]int{
		other.ServiceAccount(g.url):   403,
		g.AuthorizedUser(deleted.URL): 403,
		strings.Replace(g.AuthorizedUser(g.url), "dummy-refresh", "hidden", 1): 403,
		g.AuthorizedUser(redirect.URL):                                         502,
	} {
		a := g.open(credentials, 0)
		text := wantAnswer(t, a, messagesPath, body("hi", ""), status)
		if strings.Contains(text, "hidden") || strings.Contains(text, "assertion") || a.Own().CostUSD != 0 || g.Issued() != 0 {
			t.Errorf("for $%v, with %d tokens: %s", a.Own().CostUSD, g.Issued(), text)
		}
	}
}

// No request is made here, so Google's own addresses are only compared.
func TestVertexSettings(t *testing.T) {
	g := startGoogle(t, nil)
	good := g.file(g.ServiceAccount(g.url))
	for region, host := range map[string]string{
		"global": "aiplatform.googleapis.com", "eu": "aiplatform.eu.rep.googleapis.com", "us-east5": "us-east5-aiplatform.googleapis.com",
	} {
		u, err := chooseUpstream(environment(vertexFile, good, vertexRegion, region, vertexProject, "mine"), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := u.(*vertex).models.String(); got != "https://"+host+"/v1/projects/mine/locations/"+region+"/publishers/anthropic/models" {
			t.Errorf("the models of %s are at %s", region, got)
		}
	}
	edited := func(from, to string) string { return g.file(strings.Replace(g.AuthorizedUser(g.url), from, to, 1)) }
	for want, env := range map[string][]string{
		"no model credential":    {"GOOGLE_APPLICATION_CREDENTIALS", good},
		"is set without":         {vertexRegion, "eu", apiKey, secret},
		"not an absolute path":   {vertexFile, `{"private_key":"hidden"}`},
		"no such file":           {vertexFile, good + ".absent"},
		"not a regular file":     {vertexFile, filepath.Dir(good)},
		"at most 64 KiB":         {vertexFile, g.file(strings.Repeat(" ", maxGoogleFile+1))},
		"not credentials":        {vertexFile, g.file("hidden")},
		`"external_account"`:     {vertexFile, edited(authorizedUser, "external_account")},
		"RSA private_key":        {vertexFile, g.file(`{"type":"service_account","client_email":"a","private_key":"hidden"}`)},
		"lacks client_id":        {vertexFile, edited("refresh_token", "other")},
		"universe_domain":        {vertexFile, edited("{", `{"universe_domain":"example.test",`)},
		"token_uri":              {vertexFile, edited(g.url, "http://example.test")},
		"set " + vertexProject:   {vertexFile, edited("quota_project_id", "other")},
		"no usable project":      {vertexFile, good, vertexProject, ".."},
		"not a region":           {vertexFile, good, vertexRegion, "example.test/"},
		"BASE_URL is not usable": {vertexFile, good, vertexBaseURL, "http://example.test"},
	} {
		_, err := New(Config{Getenv: environment(env...)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
