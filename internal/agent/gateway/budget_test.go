package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/remit/remit/internal/base/scripted"
)

const streamed = `,"stream":true`

func TestMetering(t *testing.T) {
	model := scripted.New(scripted.Script{"busy": {{Status: 529}}, "hi": {{Usage: scripted.Usage{
		InputTokens: 1000, OutputTokens: 1001, CacheReadTokens: 1000, CacheWriteTokens: 2000,
		CacheCreation: scripted.CacheCreation{FiveMinutes: 1000, OneHour: 1000},
		ServerToolUse: scripted.ServerToolUse{WebSearches: 1},
	}}}})
	g := start(t, apiKey, model)
	for _, extra := range []string{"", streamed} {
		calls := make(chan Call, 2)
		root := g.Open(nil, 0, Options{})
		a := g.Open(root, 0, Options{Metered: func(c Call) { calls <- c }})
		post(a, messagesPath, body("hi", extra))
		c := <-calls
		if want := (Usage{1, 1000, 1001, 1000, 2000, c.Usage.CostUSD}); c.Usage != want || !near(want.CostUSD, 0.04722) ||
			c.ResponseID == "" || a.Own() != want || root.Tree() != want || root.Own() != (Usage{}) {
			t.Errorf("call %+v, tree %+v", c, root.Tree())
		}
		post(a, messagesPath, body("busy", extra))
		if c := <-calls; c.Status != 529 || c.Usage != (Usage{Requests: 1}) {
			t.Errorf("an error was charged: %+v", c)
		}
	}
}

func TestSmallBudgetBuysTurnsThenEnds(t *testing.T) {
	model := scripted.New(scripted.Script{"hi": {{Usage: scripted.Usage{OutputTokens: 2000}}}})
	a := start(t, apiKey, model).Open(nil, 0.25, Options{})
	request := body(strings.Repeat("hi ", 20000), `,"cache_control":{},"thinking":{"type":"enabled","budget_tokens":31999}`)
	for range 6 {
		if status, text := post(a, messagesPath, request); status != 200 || a.Spent() != "" {
			t.Fatal(status, text)
		}
	}
	if status, text := post(a, messagesPath, request); status != 402 || !strings.Contains(text, "billing_error") || a.Spent() == "" {
		t.Error(status, text)
	}
	for _, sent := range model.Requests() {
		r, err := parseRequest(sent.Body, true)
		if err != nil || r.maxTokens > 10500 || r.thinkingBudget < leastThinking || r.thinkingBudget >= r.maxTokens {
			t.Errorf("max_tokens %d: %v", sent.MaxTokens, err)
		}
	}
}

func TestOnlyRepeatedTextIsEstimatedByItsCount(t *testing.T) {
	model := scripted.New(scripted.Script{"hi": {{Usage: scripted.Usage{InputTokens: 5000}}}})
	a := start(t, apiKey, model).Open(nil, 0.07, Options{})
	text := strings.Repeat("hi ", 20000) // $0.06 by its size, and $0.02 as counted
	for i, c := range []struct {
		text   string
		status int
	}{{text, 200}, {strings.Repeat("ho ", 20000), 402}, {text + text, 402}, {text + "more", 200}} {
		if status, answer := post(a, messagesPath, body(c.text, "")); status != c.status {
			t.Errorf("request %d: %d %s", i, status, answer)
		}
	}
}

func TestSiblingsRunAtOnce(t *testing.T) {
	const n = 6
	var arrived, done sync.WaitGroup
	arrived.Add(n)
	g := start(t, apiKey, scripted.New(scripted.Script{"hi": {{Before: func(scripted.Request) {
		arrived.Done()
		arrived.Wait()
	}}}}))
	root := g.Open(nil, 2, Options{})
	for range n {
		done.Go(func() { post(g.Open(root, 0, Options{}), messagesPath, body(strings.Repeat("hi ", 20000), "")) })
	}
	done.Wait()
	if got := root.Tree(); got.Requests != n {
		t.Errorf("%+v", got)
	}
}

func TestParallelRequestsShareOneBudget(t *testing.T) {
	for _, c := range []struct{ output, passing int }{{10, 12}, {128000, 3}} {
		g := start(t, apiKey, scripted.New(scripted.Script{"hi": {{Usage: scripted.Usage{InputTokens: 10, OutputTokens: c.output}}}}))
		root := g.Open(nil, 0.2, Options{})
		var done sync.WaitGroup
		for range 12 {
			done.Go(func() { post(g.Open(root, 5, Options{}), messagesPath, body("hi", streamed)) })
		}
		done.Wait()
		if got := root.Tree(); got.Requests != c.passing || got.CostUSD > 0.2 {
			t.Errorf("%d tokens each: %+v", c.output, got)
		}
	}
}

func TestWorstOvershoot(t *testing.T) {
	request := body(strings.Repeat("hi ", 20000), "")
	worst := scripted.Usage{InputTokens: len(request), OutputTokens: 128000}
	a := start(t, apiKey, scripted.New(scripted.Script{"hi": {{Usage: worst}}})).Open(nil, 0.25, Options{})
	post(a, messagesPath, request)
	estimate := float64(len(request)) / 4 * 4e-6
	if over := a.Own().CostUSD - 0.25; over < 2.9*estimate || over > 3*estimate+4e-6 {
		t.Errorf("overshoot %v with an estimate of %v", over, estimate)
	}
	if status, _ := post(a, messagesPath, body("hi", "")); status != 402 {
		t.Errorf("status %d after the overshoot", status)
	}
}

func TestUnfinishedStreamIsCharged(t *testing.T) {
	for _, end := range []string{"close", "hang up", "break"} {
		seen, calls := make(chan struct{}), make(chan Call, 1)
		g := start(t, apiKey, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"type":"message_start","message":{"usage":{"input_tokens":500}}}`+"\n\n")
			fmt.Fprintf(w, `data: {"type":"content_block_delta","delta":{"text":%q}}`+"\n\n", strings.Repeat("a", 1000))
			w.(http.Flusher).Flush()
			if <-seen; end == "break" {
				panic(http.ErrAbortHandler)
			}
			<-r.Context().Done()
		}))
		root := g.Open(nil, 10, Options{})
		resp, err := do(g.Open(root, 0, Options{Metered: func(c Call) { calls <- c }}), messagesPath, body("", streamed))
		if err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(resp.Body)
		for range 4 {
			lines.Scan()
		}
		close(seen)
		switch end {
		case "close":
			root.Close()
		case "hang up":
			resp.Body.Close()
			<-calls
		case "break":
			if lines.Scan() || lines.Err() == nil {
				t.Error("a broken stream looks whole")
			}
		}
		if got := root.Tree(); got.InputTokens != 500 || got.OutputTokens < 1256 || got.CostUSD > 1 {
			t.Errorf("%s: %+v", end, got)
		}
		resp.Body.Close()
	}
}
