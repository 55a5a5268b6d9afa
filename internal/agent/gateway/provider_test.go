package gateway

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/scripted"
)

func open(t *testing.T, upstream http.Handler, baseVariable string, env ...string) *Account {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	g, err := New(Config{Getenv: environment(append(env, baseVariable, server.URL)...)})
	if err != nil {
		t.Fatal(err)
	}
	return g.Open(nil, 0, Options{})
}

func TestCustomHeadersAreAddedOutside(t *testing.T) {
	const value = "wrkspc_0123456789"
	a := open(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Anthropic-Workspace-Id") != value || r.Header.Get("Anthropic-Beta") != "a,b" {
			t.Errorf("the upstream saw %v", r.Header)
		}
		http.Error(w, "no "+value, http.StatusBadRequest)
	}), "ANTHROPIC_BASE_URL", apiKey, secret, customHeaders, "anthropic-workspace-id: "+value+"\r\n\nanthropic-beta:b")
	_, text := post(a, messagesPath, body("hi", ""), "Anthropic-Beta", "a", "Anthropic-Workspace-Id", "another")
	if text += fmt.Sprint(a.Env("")); strings.Contains(text, value) || !strings.Contains(text, "no [redacted]") {
		t.Errorf("the agent got %s", text)
	}
}

func TestBadProviderSettings(t *testing.T) {
	for want, env := range map[string][]string{
		"line 2":       {apiKey, secret, customHeaders, "a: b\nhidden"},
		"sets Host":    {apiKey, secret, customHeaders, "host: hidden"},
		"is missing":   {apiKey, secret, bedrockRegion, "us-east-1", "AWS_ACCESS_KEY_ID", "a", "AWS_SECRET_ACCESS_KEY", "hidden"},
		"given twice":  {bedrockRegion, "us-east-1", bedrockAPIKey, "hidden", bedrockAccessKey, "a"},
		"not a region": {bedrockAPIKey, "hidden"},
		"not usable":   {bedrockRegion, "us-east-1", bedrockAPIKey, "hidden", bedrockBaseURL, "http://a.example.test"},
	} {
		if _, err := New(Config{Getenv: environment(env...)}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %v", want, err)
		}
	}
}

// signatureOf follows AWS's description of Signature Version 4, without the library that signs.
func signatureOf(r *http.Request, body []byte, secretKey string) string {
	date := r.Header.Get("X-Amz-Date")
	const signed = "host;x-amz-date;x-amz-security-token"
	request := fmt.Sprintf("POST\n%s\n\nhost:%s\nx-amz-date:%s\nx-amz-security-token:%s\n\n%s\n%x",
		r.URL.Path, r.Host, date, r.Header.Get("X-Amz-Security-Token"), signed, sha256.Sum256(body))
	scope := []string{date[:8], "us-east-1", "bedrock-mantle", "aws4_request"}
	key := []byte("AWS4" + secretKey)
	for _, part := range append(slices.Clone(scope), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("AWS4-HMAC-SHA256 Credential=AKID/%s, SignedHeaders=%s, Signature=%x", strings.Join(scope, "/"), signed, key)
}

func TestBedrock(t *testing.T) {
	for _, env := range [][]string{{bedrockAPIKey, secret}, {bedrockAccessKey, "AKID", bedrockSecretKey, secret, bedrockSessionToken, "session"}} {
		model := scripted.New(nil)
		a := open(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			data, _ := io.ReadAll(r.Body)
			if env[0] == bedrockAPIKey && r.Header.Get("X-Api-Key") != secret || env[0] != bedrockAPIKey && r.Header.Get("Authorization") != signatureOf(r, data, secret) {
				t.Errorf("with %s, the header is %v", env[0], r.Header)
			}
			r.Body = io.NopCloser(strings.NewReader(string(data)))
			model.ServeHTTP(w, r)
		}), bedrockBaseURL, append(env, bedrockRegion, "us-east-1")...)
		for i, name := range []string{"claude-haiku-4-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0"} {
			if status, text := post(a, messagesPath, strings.Replace(body("hi", ""), "claude-opus-5-6", name, 1)); status != 200 {
				t.Fatal(status, text)
			}
			if got := model.Requests()[i].Model; strings.Count(got, bedrockVendor) != 1 || !near(a.Own().CostUSD, float64(i+1)*150e-6) {
				t.Errorf("%s went as %s, for $%v", name, got, a.Own().CostUSD)
			}
		}
	}
}

func TestOutages(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour)
	for _, c := range []struct {
		status        int
		header, value string
		body, reason  string
	}{
		{status: 400},
		{status: 401, reason: "refuses the credential"},
		{status: 503, body: "<p>down</p>", reason: "status 503: <p>down"},
		{status: 529, reason: "overloaded"},
		{429, "Retry-After", "3600", "", "usage limit"},
		{429, "Retry-After", inAnHour.UTC().Format(http.TimeFormat), "", "usage limit"},
		{429, "Anthropic-Ratelimit-Unified-Reset", fmt.Sprint(inAnHour.Unix()), "", "usage limit"},
		{status: 200, body: "data: " + `{"type":"error","error":{"type":"overloaded_error"}}` + "\n\n", reason: "overloaded"},
	} {
		a := start(t, apiKey, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			if c.header != "" {
				w.Header().Set(c.header, c.value)
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})).Open(nil, 0, Options{})
		_, text := post(a, messagesPath, body("hi", ""))
		o := a.TakeOutage()
		switch {
		case (o == nil) != (c.reason == "") || a.TakeOutage() != nil || a.Own().CostUSD != 0:
			t.Errorf("%+v gives %+v, for $%v", c, o, a.Own().CostUSD)
		case o == nil:
		case !strings.Contains(o.Reason, c.reason), (c.header != "") != (o.Reset.Sub(inAnHour).Abs() < 10*time.Minute), (c.header != "") != strings.Contains(text, "X-Should-Retry"):
			t.Errorf("%+v gives %+v and %s", c, o, text)
		}
	}
}

func TestAScanIsNotText(t *testing.T) {
	scan := base64.StdEncoding.EncodeToString([]byte("%PDF-1.4 <</Type /Pages>> <</Type /Page>>" + strings.Repeat("x", 1700<<10)))
	document := func(kind string) string {
		return body("hi", fmt.Sprintf(`,"cache_control":{},"system":[{"type":"document","source":{"type":%q,"data":%q}}]`, kind, scan))
	}
	a := start(t, apiKey, scripted.New(nil)).Open(nil, 0.1, Options{})
	if status, text := post(a, messagesPath, document("text")); status != http.StatusPaymentRequired {
		t.Errorf("as text: %d %s", status, text)
	}
	if status, text := post(a, messagesPath, document("base64")); status != 200 {
		t.Errorf("as a PDF: %d %s", status, text)
	}
}

func TestThinkingFallsInFewSteps(t *testing.T) {
	var budgets []int
	step := 0
	for n := 40000; n > 2000; n -= 500 {
		for _, n := range []int{n, n + 5000} { // What is free goes up and down, as subagents settle.
			r, _ := parseRequest([]byte(body("hi", `,"thinking":{"type":"enabled","budget_tokens":31999}`)), true)
			step = r.lower(n, step)
			sent, err := parseRequest(r.body, true)
			if err != nil || sent.maxTokens != n || sent.thinkingBudget >= n {
				t.Fatalf("for %d: %s", n, r.body)
			}
			budgets = append(budgets, sent.thinkingBudget)
		}
	}
	if got := slices.Compact(budgets); !slices.Equal(got, []int{31999, 16384, 4096, 1024}) {
		t.Errorf("the budgets are %v", got)
	}
}
