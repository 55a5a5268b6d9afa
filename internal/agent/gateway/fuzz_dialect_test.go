package gateway

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// dialects holds a parser for each, the paths in a body that can limit the answer, and the key beside them that multiplies it.
var dialects = []struct {
	parse   parser
	limits  []string
	answers string
}{
	{openAIParser("/responses", false), []string{"max_output_tokens"}, ""},
	{openAIParser("/chat/completions", false), []string{"max_tokens", "max_completion_tokens"}, "n"},
	{geminiParser("/v1beta/models/gemini-2.5-pro:generateContent"), []string{"generationConfig.maxOutputTokens"}, "candidateCount"},
	{geminiParser("/v1internal:streamGenerateContent"), []string{"request.generationConfig.maxOutputTokens"}, "candidateCount"},
}

// FuzzDialectRequest checks that a lowered request asks for one answer, within the limit under any of its names.
func FuzzDialectRequest(f *testing.F) {
	f.Add(uint8(0), `{"model":"gpt-5","max_output_tokens":1e9,"tools":[{"type":"web_search"}],"input":[{"image_url":"data:,"}]}`)
	f.Add(uint8(1), `{"model":"m","stream":true,"stream_options":1,"max_tokens":500,"max_completion_tokens":900}`)
	f.Add(uint8(1), `{"model":"m","n":128}`)
	f.Add(uint8(2), `{"generationConfig":{"maxOutputTokens":"900","candidateCount":8},"tools":[{"url_context":{}}]}`)
	f.Add(uint8(3), `{"model":"m","request":{"generationConfig":null,"contents":[{"inlineData":{"data":"AA"}}]}}`)
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		const most = 100
		d := dialects[int(which)%len(dialects)]
		r, err := d.parse([]byte(body))
		if err != nil {
			return
		}
		r.lower(most, 0)
		sent, err := d.parse(r.body)
		if err != nil || sent.maxTokens > most || sent.model != r.model || len(sent.serverTools) != len(r.serverTools) || sent.prompt < 0 {
			t.Fatalf("lowered, it is %s: %v", r.body, err)
		}
		for _, path := range d.limits {
			at, keys := sent.dialect.tree, strings.Split(path, ".")
			for _, key := range keys[:len(keys)-1] {
				at = at.object(key)
			}
			if key := keys[len(keys)-1]; at[key] != nil && at.count(key) > most {
				t.Errorf("%s passes the limit in %s", key, r.body)
			}
			if n := at[d.answers]; d.answers != "" && n != nil && n != json.Number("1") {
				t.Errorf("%s asks for several answers", r.body)
			}
		}
	})
}

// FuzzDialectEvents checks that no count is negative, and that an answer is charged at least for its prompt.
func FuzzDialectEvents(f *testing.F) {
	f.Add(uint8(0), `{"type":"x","delta":"a"}`+"\n"+`{"type":"response.completed","response":{"usage":{"input_tokens":5,"input_tokens_details":{"cached_tokens":9}}}}`)
	f.Add(uint8(1), `{"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n"+`{"usage":{"prompt_tokens":-1},"error":{}}`+"\n[DONE]")
	f.Add(uint8(2), `{"candidates":[{"content":{},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":4294967295,"toolUsePromptTokenCount":1}}`)
	f.Add(uint8(3), `{"response":{"promptFeedback":{"blockReason":"x"}}}`)
	p, err := loadPrices("")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, which uint8, events string) {
		r, err := dialects[int(which)%len(dialects)].parse([]byte(`{"model":"gpt-5","input":"a prompt"}`))
		if err != nil {
			t.Fatal(err)
		}
		m := &meter{request: r, status: 200, start: time.Now()}
		stream := "data: " + strings.ReplaceAll(events, "\n", "\n\ndata: ")
		_ = relayEvents(strings.NewReader(stream), m, func(string) error { return nil }) // A broken answer is charged too.
		used := m.call(p).Usage
		refused := m.failure != "" && !m.started
		if min(used.InputTokens, used.OutputTokens, used.CacheReadTokens) < 0 || !refused && !(used.CostUSD > 0) {
			t.Errorf("it used %+v", used)
		}
	})
}
