package gateway

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// FuzzEvents checks that the agent gets the start of the stream in whole
// events, however it arrives, and that only a refusal is free.
func FuzzEvents(f *testing.F) {
	f.Add(starts + says + counts + stops)
	f.Add(pings + errs)
	f.Add(starts + "data: {\r\ndata: }\r\n\r\ndata: {")
	f.Add(`data: {"type":"message_start","message":{"usage":{}}}` + "\n\n" + `data: {"type":"message_delta","usage":{}}` + "\n\n" + stops)
	f.Add(starts + `data: {"type":"message_delta","usage":{"output_tokens":1,"iterations":[{"input_tokens":9223372036854775807},{"input_tokens":9}]}}`)
	p, err := loadPrices("")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		m := &meter{request: &request{model: "claude-opus-5-6", prompt: 10, maxTokens: 1000}, status: 200, start: time.Now()}
		var sent string
		err := relayEvents(iotest.OneByteReader(strings.NewReader(stream)), m, func(event string) error {
			if sent += event; event != "\n" && !strings.HasSuffix(event, "\n\n") {
				t.Errorf("%q is no whole event", event)
			}
			return nil
		})
		if !strings.HasPrefix(strings.ReplaceAll(stream+"\n\n", "\r", ""), strings.ReplaceAll(sent, "\r", "")) {
			t.Errorf("the agent got %q", sent)
		}
		used := m.call(p).Usage
		if min(used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens) < 0 || math.IsInf(used.CostUSD, 0) {
			t.Errorf("it used %+v", used)
		}
		if refused := m.failure != "" && !m.started; !refused && !(used.CostUSD > 0) {
			t.Errorf("%+v is free", used)
		}
		if err != nil && !m.knowsOutput && used.OutputTokens < tokensInTransit {
			t.Errorf("%+v leaves out the tokens in transit", used)
		}
	})
}

// FuzzRequest checks that what is bought fits the money, and that lowering a
// request changes nothing else that the API would read.
func FuzzRequest(f *testing.F) {
	f.Add(body("hi", `,"thinking":{"type":"enabled","budget_tokens":31999},"cache_control":{"ttl":"1h"}`), uint16(100))
	f.Add(body("<&>", `,"tools":[{"type":"web_search_20250305","max_uses":2}],"system":[{"type":"image","source":{"data":"AA"}}]`), uint16(900))
	f.Add(`{"model":"m","max_tokens":0,"thinking":null}`, uint16(1))
	f.Add(`{"model":"m","max_tokens":9223372036854775807,"fallbacks":[{"model":"n"}]}`, uint16(65535))
	p, err := loadPrices("")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, mills uint16) {
		r, err := parseRequest([]byte(text), true)
		if err != nil {
			return
		}
		q, usd := p.quote(r), float64(mills)/1000
		n := q.buys(usd)
		if n < q.least {
			return
		}
		if n > r.maxTokens || q.input < 0 || q.cost(n) > usd+1e-9 {
			t.Fatalf("$%v buys %d tokens of %+v", usd, n, q)
		}
		fitted := r.thinkingBudget < r.maxTokens
		r.lower(n, 0)
		sent, err := parseRequest(r.body, true)
		if err != nil || sent.maxTokens != n || fitted && sent.thinkingBudget > 0 && sent.thinkingBudget >= n {
			t.Fatalf("lowered to %d, it is %s: %v", n, r.body, err)
		}
		rest := func(body string) (fields map[string]any) {
			d := json.NewDecoder(strings.NewReader(body))
			if d.UseNumber(); d.Decode(&fields) != nil {
				t.Fatalf("%q is not JSON", body)
			}
			thinking, _ := fields["thinking"].(map[string]any)
			delete(thinking, "budget_tokens")
			delete(fields, "max_tokens")
			return fields
		}
		if !reflect.DeepEqual(rest(text), rest(string(r.body))) {
			t.Errorf("it became %s", r.body)
		}
	})
}
