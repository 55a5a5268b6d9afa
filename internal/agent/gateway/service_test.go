package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// A provider answers every request alike, and keeps the last.
type provider struct {
	answer, contentType string
	url, body           string
	header              http.Header
	requests            int
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.url, p.body, p.header = r.URL.String(), string(body), r.Header
	p.requests++
	w.Header()["Content-Type"] = strings.Fields(p.contentType)
	if strings.Contains(r.Header.Get("Authorization"), "ended") {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = io.WriteString(w, p.answer)
}

func openService(t *testing.T, s Service, p *provider, limit float64) *Account {
	t.Helper()
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	s.Name, s.BaseURL = "p", server.URL+"/base"
	if s.Login == nil {
		s.Login = func(context.Context, *http.Client, string) (Login, error) { return Login{Secret: secret}, nil }
	}
	g, err := New(Config{Getenv: environment(), Services: []Service{s}})
	if err != nil {
		t.Fatal(err)
	}
	a := g.Open(nil, limit, Options{ServerTool: func(name string) error {
		if name == "WebSearch" {
			return nil
		}
		return errors.New("no")
	}})
	t.Cleanup(a.Close)
	return a
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

const (
	responsesBody  = `{"model":"gpt-6.1-sol","stream":true,"input":"hi"}`
	responsesUsage = `"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":400},"output_tokens":100}`
	chatUsage      = `"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":400},"completion_tokens":100}`
	geminiAnswer   = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":400,"candidatesTokenCount":30,"thoughtsTokenCount":70}}`
	geminiStream   = "/v1beta/models/gemini-4-argon:streamGenerateContent"
)

// Each answer has 600 new and 400 cached tokens in and 100 out, at $2, $0.10 and $10.
func TestEachAPIIsMetered(t *testing.T) {
	const stream = "text/event-stream"
	for _, c := range []struct {
		api                     API
		path, body, answer, typ string
		sent                    string
	}{
		{OpenAI, "/responses", responsesBody, sse(`{"type":"response.output_text.delta","delta":"`+secret+`"}`, `{"type":"response.completed","response":{`+responsesUsage+`}}`), stream, "Bearer " + secret},
		{OpenAI, "/responses", responsesBody, sse(`{"type":"response.incomplete","response":{` + responsesUsage + `}}`), "", "/base/responses"},
		{OpenAI, "/responses/compact", `{"model":"gpt-6.1-sol"}`, `{` + responsesUsage + `}`, "application/json", "/base/responses/compact"},
		{OpenAI, "/chat/completions", responsesBody, sse(`{"choices":[{"finish_reason":"stop"}]}`, `{`+chatUsage+`}`, "[DONE]"), stream, `"include_usage":true`},
		{OpenAI, "/chat/completions", `{"model":"gpt-6.1-sol"}`, `{"choices":[{"finish_reason":"stop"}],` + chatUsage + `}`, "application/json", ""},
		{Gemini, geminiStream + "?key=x", `{}`, sse(`{"candidates":[{}],"usageMetadata":{"promptTokenCount":1000}}`, geminiAnswer), stream, "Content?alt=sse X-Goog-Api-Key:[" + secret},
		{Gemini, "/v1internal:generateContent", `{"model":"gemini-4-argon","request":{}}`, `{"response":` + geminiAnswer + `}`, "application/json", ""},
		{Anthropic, "/messages", `{"model":"claude-sonnet-5-6","max_tokens":9}`, `{"usage":{"input_tokens":600,"cache_read_input_tokens":400,"output_tokens":100}}`, "application/json", "X-Api-Key:[" + secret},
	} {
		p := &provider{answer: c.answer, contentType: c.typ}
		a := openService(t, Service{API: c.api}, p, 0)
		status, text := post(a, "/p"+c.path, c.body)
		a.Close()
		used, sent := a.Own(), fmt.Sprint(p.url, p.header, p.body)
		if status != http.StatusOK || strings.Contains(text, secret) || used.Requests != 1 || math.Abs(used.CostUSD-0.00224) > 1e-9 {
			t.Errorf("%s: %d %s, and %+v", c.path, status, text, used)
		}
		for part := range strings.FieldsSeq(c.sent) {
			if !strings.Contains(sent, part) || strings.Contains(sent, a.dummy.secret) {
				t.Errorf("%s: the provider got %s, want %s", c.path, sent, part)
			}
		}
	}
}

func TestABrokenAnswerIsChargedAndNotPassedAsWhole(t *testing.T) {
	for path, answer := range map[string]string{
		"/responses": `{"type":"response.output_text.delta","delta":"x"}`, "/chat/completions": `{"choices":[{"delta":{}}]}`,
		geminiStream: `{"candidates":[{}],"usageMetadata":{"promptTokenCount":1}}`,
	} {
		api := map[bool]API{true: Gemini, false: OpenAI}[path == geminiStream]
		a := openService(t, Service{API: api}, &provider{answer: sse(answer), contentType: "text/event-stream"}, 0)
		resp, err := do(a, "/p"+path, responsesBody)
		if err == nil {
			_, err = io.ReadAll(resp.Body)
			resp.Body.Close()
		}
		a.Close()
		if err == nil || a.Own().OutputTokens < tokensInTransit {
			t.Errorf("%s: %v, and %+v", path, err, a.Own())
		}
	}
}

// The counts come after the last choice, and only they tell of the model's reasoning.
func TestAChatThatBreaksOffBeforeItsCountsIsNotTakenForShort(t *testing.T) {
	last := sse(`{"choices":[{"delta":{"content":"yes"},"finish_reason":"stop"}]}`)
	for name, c := range map[string]struct {
		stream io.Reader
		whole  bool
	}{
		"broken":  {io.MultiReader(strings.NewReader(last), iotest.ErrReader(context.Canceled)), false},
		"ended":   {strings.NewReader(last), true},
		"said so": {io.MultiReader(strings.NewReader(last+sse("[DONE]")), iotest.ErrReader(context.Canceled)), true},
	} {
		req, err := openAIParser("/chat/completions", false)([]byte(responsesBody))
		if err != nil {
			t.Fatal(err)
		}
		m := &meter{request: req, status: http.StatusOK, start: time.Now()}
		err = relayEvents(c.stream, m, func(string) error { return nil })
		call := m.call(prices{})
		if (err == nil) != c.whole || (call.Usage.OutputTokens < tokensInTransit) != c.whole || call.Provider != "openai" {
			t.Errorf("%s: %v, and %+v", name, err, call)
		}
	}
}

func TestGeminisSearchesAreMetered(t *testing.T) {
	searched := `{"candidates":[{"groundingMetadata":{"webSearchQueries":["a","b"]}}]}`
	a := openService(t, Service{API: Gemini}, &provider{answer: sse(searched, geminiAnswer), contentType: "text/event-stream"}, 0)
	post(a, "/p"+geminiStream, `{"tools":[{"googleSearch":{}}]}`)
	a.Close()
	if want := 0.00224 + 2*a.gateway.prices.search; !near(a.Own().CostUSD, want) {
		t.Errorf("it cost $%v, want $%v", a.Own().CostUSD, want)
	}
}

func TestABudgetLimitsEachAPI(t *testing.T) {
	for _, c := range []struct {
		service          Service
		path, body, want string
	}{
		{Service{API: OpenAI}, "/responses", responsesBody, `"max_output_tokens":99`},
		{Service{API: OpenAI}, "/chat/completions", responsesBody, `"max_completion_tokens":99`},
		{Service{API: OpenAI, Unlimited: true}, "/responses", responsesBody, `{"input":"hi","model":"gpt-6.1-sol","stream":true}`},
		{Service{API: Gemini}, geminiStream, `{"generationConfig":{"topK":1}}`, `{"maxOutputTokens":99`},
	} {
		p := &provider{answer: "{}", contentType: "application/json"}
		post(openService(t, c.service, p, 0.01), "/p"+c.path, c.body)
		status, _ := post(openService(t, c.service, p, 0.001), "/p"+c.path, c.body)
		if !strings.Contains(p.body, c.want) || status != http.StatusPaymentRequired || p.requests != 1 {
			t.Errorf("%s: the provider got %s, and a spent budget %d", c.path, p.body, status)
		}
	}
}

func TestWhatAServiceDoesNotPass(t *testing.T) {
	with := func(fields string) string { return `{"model":"m",` + fields + `}` }
	for _, c := range []struct {
		api        API
		path, body string
		want       int
	}{
		{OpenAI, "/p/files", responsesBody, 404},
		{OpenAI, "/other/responses", responsesBody, 404},
		{OpenAI, "/p/responses", `{}`, 400},
		{OpenAI, "/p/responses", with(`"background":true`), 400},
		{OpenAI, "/p/chat/completions", with(`"n":100`), 400},
		{OpenAI, "/p/chat/completions", with(`"n":1`), 200},
		{Gemini, "/p" + geminiStream, `{"generationConfig":{"candidateCount":8}}`, 400},
		{Gemini, "/p" + geminiStream, `{"generationConfig":{"candidate_count":"8"}}`, 400},
		{OpenAI, "/p/responses", with(`"input":[{"content":[{"type":"input_file","file_id":"file-1"}]}]`), 403},
		{OpenAI, "/p/responses", with(`"tools":[{"type":"mcp"}]`), 403},
		{OpenAI, "/p/responses", with(`"input":[{"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]`), 403},
		{OpenAI, "/p/responses", with(`"tools":[{"type":"web_search","external_web_access":false},{"type":"function","parameters":{"image_url":"a"}}]`), 200},
		{OpenAI, "/p/responses", with(`"input":[{"content":[{"image_url":"https://example.test"}]}]`), 403},
		{OpenAI, "/p/chat/completions", with(`"messages":[{"content":[{"image_url":{"url":"https://example.test"}}]}]`), 403},
		{OpenAI, "/p/chat/completions", with(`"messages":[{"content":[{"image_url":{"url":"data:image/png,"}}]}]`), 200},
		{Gemini, "/p" + geminiStream, `{"tools":[{"url_context":{}}]}`, 403},
		{Gemini, "/p" + geminiStream, `{"contents":[{"parts":[{"file_data":{}}]}]}`, 403},
		{Gemini, "/p/v1internal:setCodeAssistGlobalUserSetting", `{}`, 404},
		{Gemini, "/p/v1internal:loadCodeAssist", `{}`, 200},
	} {
		p := &provider{answer: "{}", contentType: "application/json"}
		a := openService(t, Service{API: c.api}, p, 0)
		if status, text := post(a, c.path, c.body); status != c.want || (p.requests == 1) != (c.want == 200) {
			t.Errorf("%s %s: %d %s", c.path, c.body, status, text)
		}
		if status, _ := post(a, c.path, c.body, "Authorization", "Bearer other"); status != http.StatusUnauthorized {
			t.Errorf("%s with another key: %d", c.path, status)
		}
	}
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	for renewed, want := range map[string]int{"fresh": http.StatusOK, "ended too": http.StatusUnauthorized} {
		login := func(_ context.Context, _ *http.Client, refused string) (Login, error) {
			return Login{Secret: map[string]string{"": "ended", "ended": renewed}[refused], Subscription: true}, nil
		}
		p := &provider{answer: "{}", contentType: "application/json"}
		if status, _ := post(openService(t, Service{API: OpenAI, Login: login}, p, 0), "/p/responses", responsesBody); status != want || p.requests != 2 {
			t.Errorf("with a token that is %s: %d after %d requests", renewed, status, p.requests)
		}
	}
}
