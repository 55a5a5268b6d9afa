package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	starts = `data: {"type":"message_start","message":{"usage":{"input_tokens":500,"output_tokens":1}}}` + "\n\n"
	says   = `event: content_block_delta` + "\n" + `data: {"type":"content_block_delta","delta":{"text":"half"}}` + "\n\n"
	counts = `data: {"type":"message_delta","usage":{"output_tokens":7}}` + "\n\n"
	stops  = `data: {"type":"message_stop"}` + "\n\n"
	errs   = `data: {"type":"error","error":{"type":"overloaded_error","message":"later"}}` + "\n\n"
	pings  = `data: {"type":"ping"}` + "\n\n"
)

// streaming answers with text, and then does as it is told.
func streaming(text string, then func(http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if w.Header().Set("Content-Type", "text/event-stream"); text != "" {
			fmt.Fprint(w, text)
			w.(http.Flusher).Flush()
		}
		if then != nil {
			then(w, r)
		}
	}
}

func reset(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }
func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestWholeStreams(t *testing.T) {
	const passes = `data: {"type":"message_delta","usage":{"output_tokens":7,"iterations":[` +
		`{"input_tokens":9000,"output_tokens":93,"model":"claude-fable-5"},{"input_tokens":500,"output_tokens":7}]}}` + "\n\n"
	plain := Usage{Requests: 1, InputTokens: 500, OutputTokens: 7, CostUSD: 0.00214}
	for name, c := range map[string]struct {
		upstream http.Handler
		want     Usage
	}{
		"running totals":   {streaming(starts+strings.Replace(counts, "7", "3", 1)+pings+counts+stops, nil), plain},
		"CRLF":             {streaming(strings.ReplaceAll(starts+says+counts+stops, "\n", "\r\n"), nil), plain},
		"data over lines":  {streaming(": a comment\n\n"+strings.ReplaceAll(starts+counts+stops, ",", ",\ndata:"), nil), plain},
		"no message_stop":  {streaming(strings.TrimSpace(starts+says+counts), nil), plain},
		"garbage after it": {streaming(starts+counts+stops+"data: [DONE]\n\n", nil), plain},
		"a proxy's end":    {streaming(starts+counts+"data: [DONE]\n\n", nil), plain},
		"a proxy's ping":   {streaming(starts+"event: ping\ndata: ping\n\n"+counts+stops, nil), plain},
		"reset after it":   {streaming(starts+counts+stops, reset), plain},
		"open after it":    {streaming(starts+counts+stops, stall), plain},
		"several passes":   {streaming(starts+passes+stops, nil), Usage{Requests: 1, InputTokens: 9500, OutputTokens: 100, CostUSD: 0.09679}},
	} {
		a := start(t, apiKey, c.upstream).Open(nil, 0, Options{})
		status, text := post(a, messagesPath, body("hi", streamed))
		got := a.Own()
		if near(got.CostUSD, c.want.CostUSD) {
			got.CostUSD = c.want.CostUSD
		}
		if status != 200 || !strings.HasSuffix(text, "\n\n<nil>") || got != c.want || a.Failure() != "" {
			t.Errorf("%s: %+v, %q for %d %s", name, got, a.Failure(), status, text)
		}
	}
}

func TestBrokenStreams(t *testing.T) {
	const dropped, half = "\n\nunexpected EOF", starts + says
	for name, c := range map[string]struct {
		upstream      http.Handler
		status        int
		ends, failure string
		free          bool
	}{
		"reset at once":   {streaming("", reset), 502, "}}<nil>", "no answer from the model", false},
		"reset":           {streaming(half+`data: {"type":`, reset), 200, dropped, "broke off: unexpected EOF", false},
		"cut event":       {streaming(half+`data: {"type":`, nil), 200, dropped, "cut short", false},
		"malformed event": {streaming(half+"data: {oops\n\n"+counts+stops, nil), 200, dropped, "not JSON", false},
		"early end":       {streaming(half, nil), 200, dropped, "ended before its message did", false},
		"empty":           {streaming("", nil), 502, "}}<nil>", "ended before its message did", false},
		"error event":     {streaming(half+errs, nil), 200, errs + "<nil>", "error event", false},
		"error at once":   {streaming(pings+errs, nil), 200, errs + "<nil>", "error event", true},
		"no usable count": {streaming(half+strings.Replace(counts, "7", "-7", 1)+stops, nil), 200, stops + "<nil>", "", false},
	} {
		a := start(t, apiKey, c.upstream).Open(nil, 1, Options{})
		status, text := post(a, messagesPath, body("hi", streamed))
		if status != c.status || !strings.HasSuffix(text, c.ends) || !strings.Contains(a.Failure(), c.failure) {
			t.Errorf("%s: %q for %d %s", name, a.Failure(), status, text)
		}
		if used := a.Own(); (used.CostUSD == 0) != c.free || !c.free && used.OutputTokens < tokensInTransit || a.reserved != 0 {
			t.Errorf("%s: %+v, and $%v reserved", name, used, a.reserved)
		}
	}
}

func TestStallsEndByThemselves(t *testing.T) {
	keepAlive := func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprint(w, pings)
		}
	}
	const short = 100 * time.Millisecond
	for name, c := range map[string]struct {
		upstream      http.Handler
		stall, answer time.Duration
		want          string
	}{
		"before the headers": {streaming("", stall), short, time.Hour, "sent nothing for 100ms"},
		"midway":             {streaming(starts+says, stall), short, time.Hour, "sent nothing for 100ms"},
		"only pings":         {streaming(starts, keepAlive), time.Hour, short, "did not finish its answer in 100ms"},
	} {
		g := start(t, apiKey, c.upstream)
		g.stallLimit, g.answerLimit = c.stall, c.answer
		a := g.Open(nil, 1, Options{})
		status, text := post(a, messagesPath, body("hi", streamed))
		if timedOut := status == 504 && strings.Contains(text, "timeout_error"); !timedOut && strings.HasSuffix(text, "<nil>") {
			t.Errorf("%s: the agent got %d %.200s", name, status, text)
		}
		if a.Close(); !strings.Contains(a.Failure(), c.want) || a.reserved != 0 || a.Busy() {
			t.Errorf("%s: %q, and $%v reserved", name, a.Failure(), a.reserved)
		}
	}
}

func TestEventOfManyLinesIsBounded(t *testing.T) {
	line := strings.Repeat("a", maxBody/4) + "\n"
	err := relayEvents(strings.NewReader(strings.Repeat(line, 5)), &meter{}, nil)
	if err == nil || !strings.Contains(err.Error(), "over 32 MiB") {
		t.Error(err)
	}
}
