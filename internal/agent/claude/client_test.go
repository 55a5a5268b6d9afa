package claude

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/agent/toolserver"
)

func TestArgs(t *testing.T) {
	o := Options{Model: "--bare", SessionID: "id", MaxTurns: 3, Schema: json.RawMessage(`{}`)}
	got := Args(o)
	want := []string{"--tools", "", "--model=--bare", "--json-schema={}", "--session-id=id", "--max-turns=3"}
	if !slices.Equal(got[len(got)-len(want):], want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
	o.Resume = true
	if got := Args(o); !slices.Contains(got, "--resume=id") || slices.Contains(got, "--session-id=id") {
		t.Errorf("resuming with %q", got)
	}
}

func TestToolCalls(t *testing.T) {
	withPrompt(t, testOptions(), func(f *fakeCLI) {
		for _, step := range [][2]string{
			{tells("remit", `{"id":1,"method":"tools/list"}`), `"readOnlyHint":true},"inputSchema":{"type":"object"},"name":"agent"`},
			{tells("remit", `{"id":2,"method":"novelty"}`), `"id":2,"error":{"code":-32601`},
			{asks("a", "mcp__remit__bash", `{"x":1,"y":2}`), `"behavior":"allow"`},
			{calls("a", "remit", "bash", `{"y":2,"x":1}`), `"ran Bash a"}]}`},
			{asks("b", "mcp__remit__jobs", `"forbidden"`), `"deny","message":"no jobs (hosted true)"`},
			{asks("c", "Read", `"forbidden"`), `"deny","message":"no Read (hosted false)"`},
			{asks("d", "mcp__docs__find_page", `{}`), `"behavior":"allow"`},
			{calls("d", "docs", "find.page", `{}`), `"from docs: find.page"`},
			{asks("e", "mcp__remit__jobs", `{}`), `"behavior":"allow"`},
			{strings.Replace(calls("e", "remit", "jobs", `{}`), `"arguments":{},`, "", 1), `"ran jobs e"`},
			{tells("remit", `{"id":"p","method":"ping"}`), `"id":"p","result":{}`},
			{tells("docs", `{"method":"notifications/initialized"}`), `"result":{}`},
			{`{"type":"control_request","request_id":"x","request":{"subtype":"new"}}`, `"error","request_id":"x"`},
		} {
			f.say(step[0])
			f.hear(step[1])
		}
		f.say(gets("a", "ran", false), gets("b", "no", true), finished)
		if f.err != nil || f.result.Text != "done" {
			f.Fatalf("got %+v, %v", f.result, f.err)
		}
		f.ask(f.Context(), "again")
		f.say(strings.Replace(finished, "done", "done again", 1))
		if f.err != nil || f.result.Text != "done again" {
			f.Errorf("the follow-up got %+v, %v", f.result, f.err)
		}
	})
}

func TestCallsOverlapAndAreCancelledAlone(t *testing.T) {
	withPrompt(t, testOptions(), func(f *fakeCLI) {
		for _, id := range []string{"a", "b"} {
			f.say(asks(id, "mcp__remit__agent", `"hang"`), calls(id, "remit", "agent", `"hang"`))
			f.hear("allow")
		}
		f.say(asks("c", "Read", `"ponder"`), `{"type":"control_cancel_request","request_id":"ask-c"}`)
		f.hear(`"error","request_id":"ask-c"`)
		f.say(tells("remit", `{"method":"notifications/cancelled","params":{"requestId":"b"}}`))
		if both := <-f.heard + <-f.heard; !strings.Contains(both, "stopped b") || len(f.heard) > 0 {
			f.Errorf("after cancelling b the CLI got %s and %d more lines", both, len(f.heard))
		}
		f.client.Close()
		f.wantEnd("closed")
		f.say(uses("late", "Read"))
		if len(f.host.events) > 0 {
			f.Errorf("after Close the host saw %+v", f.host.events)
		}
	})
}

func TestCancellingAPromptEndsTheSession(t *testing.T) {
	withPrompt(t, testOptions(), func(f *fakeCLI) {
		f.say(finished)
		ctx, cancel := context.WithCancel(f.Context())
		f.ask(ctx, "again")
		cancel()
		f.wantEnd("context canceled")
	})
}

// The bubble's clock jumps over each sleep.
func TestOnlyAnIdleSilenceEndsTheSession(t *testing.T) {
	withPrompt(t, testOptions(), func(f *fakeCLI) {
		f.host.busy.Store(true)
		time.Sleep(2 * silenceLimit)
		f.host.busy.Store(false)
		f.say(asks("a", "Read", `"ponder"`))
		time.Sleep(2 * silenceLimit)
		f.say(`{"type":"control_cancel_request","request_id":"ask-a"}`)
		for range 3 {
			time.Sleep(silenceLimit - time.Second)
			f.say(`{"type":"novelty"}`)
		}
		f.say(finished)
		time.Sleep(2 * silenceLimit) // The host is checking the work.
		if f.hear("ask-a"); f.err != nil {
			f.Fatal(f.err)
		}
		f.ask(f.Context(), "again")
		time.Sleep(silenceLimit + time.Minute)
		f.wantEnd("wrote nothing for 10m0s")
	})
}

func TestEvents(t *testing.T) {
	lines := []string{
		`{"type":"system","subtype":"init","permissionMode":"default","tools":["Task","Read","mcp__remit__jobs","mcp__docs__find"]}`,
		`{"type":"assistant","message":{"content":[{"type":"thinking"},{"type":"text","text":"hm"},{"type":"tool_use","id":"a","name":"mcp__remit__bash","input":{}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"<tool_use_error>bad"}]}]}}`,
		`{"type":"system","subtype":"api_retry","attempt":2,"error_status":500}`,
		`{"type":"user","message":{"content":"a reminder"}}`,
		`{"type":"novelty"}`,
	}
	want := []Event{
		{Kind: Other, Raw: []byte(lines[0])},
		{Kind: Text, Text: "hm", Raw: []byte(lines[1])},
		{Kind: ToolUse, ID: "a", Tool: "Bash", Input: json.RawMessage(`{}`)},
		{Kind: ToolResult, ID: "a", Tool: "Bash", Text: "<tool_use_error>bad", IsError: true, Raw: []byte(lines[2])},
		{Kind: Retry, Text: "the model answered with status 500; retry 2", Raw: []byte(lines[3])},
		{Kind: Other, Raw: []byte(lines[4])},
		{Kind: Other, Raw: []byte(lines[5])},
	}
	withPrompt(t, testOptions(), func(f *fakeCLI) {
		f.say(lines...)
		if f.err != nil || !reflect.DeepEqual(f.host.events, want) {
			f.Errorf("got %+v, %v\nwant %+v", f.host.events, f.err, want)
		}
	})
}

func TestResults(t *testing.T) {
	o := testOptions()
	o.Schema = json.RawMessage(`{}`)
	for fields, want := range map[string]Result{
		`"success","terminal_reason":"completed","structured_output":{},"num_turns":2,"total_cost_usd":0.5`: {
			End: Completed, Output: json.RawMessage(`{}`), Turns: 2, CostUSD: 0.5,
		},
		`"success","terminal_reason":"completed"`:                        {End: InvalidOutput, Errors: []string{"the model gave no structured output"}},
		`"success","terminal_reason":"api_error","api_error_status":402`: {End: APIError},
		`"success","terminal_reason":"tool_deferred"`:                    {End: Failed, Errors: []string{`the Claude Code CLI stopped with the reason "tool_deferred"`}},
		`"error_max_turns"`:                        {End: OutOfTurns},
		`"error_max_structured_output_retries"`:    {End: InvalidOutput},
		`"error_during_execution","errors":["oh"]`: {End: Failed, Errors: []string{"oh"}},
	} {
		withPrompt(t, o, func(f *fakeCLI) {
			f.say(`{"type":"result","subtype":` + fields + `}`)
			if f.err != nil || !reflect.DeepEqual(f.result, want) {
				f.Errorf("%s: got %+v, %v, want %+v", fields, f.result, f.err, want)
			}
		})
	}
}

func TestConnectRefuses(t *testing.T) {
	const ask = `"permissions":{"ask":["*"]}`
	for cause, line := range map[string]string{
		"did not take effect":      settingsAre(`{"effective":{}}`),
		"error in its settings":    settingsAre(`{"effective":{` + ask + `},"errors":[{"message":"a\nb"}]}`),
		`loaded "projectSettings"`: settingsAre(`{"effective":{` + ask + `},"sources":[{"source":"projectSettings","settings":{"env":{}}}]}`),
		`add a "Stop" hook`:        settingsAre(`{"effective":{` + ask + `,"hooks":{"Stop":[{}]}}}`),
		`allow "Bash"`:             settingsAre(`{"effective":{"permissions":{"ask":["*"],"allow":["Bash"]}}}`),
		"RulesOnly":                settingsAre(`{"effective":{` + ask + `,"allowManagedPermissionRulesOnly":true}}`),
		"rejected get_settings":    `{"type":"control_response","response":{"subtype":"error","request_id":"get_settings"}}`,
		"when asked get_settings":  initialized,
		"not its control protocol": "\x1b[1mUsage: claude",
		"no prompt asked for":      finished,
		"No conversation found":    `{"type":"result","errors":["No conversation found"]}`,
	} {
		withCLI(t, testOptions(), func(f *fakeCLI) {
			f.say(initialized, line)
			f.wantEnd(cause)
		})
	}
	withCLI(t, testOptions(), func(f *fakeCLI) {
		time.Sleep(handshakeTimeout) // The bubble's clock jumps.
		f.wantEnd("no answer in 30s")
	})
	withCLI(t, testOptions(), func(f *fakeCLI) {
		_, _ = f.stdout.Write([]byte(`{"type":`))
		f.stdout.Close()
		f.wantEnd("exited early")
	})
	for _, name := range []string{"", "remit", "remit_", "a__b", "a.b"} {
		withCLI(t, Options{Servers: []Server{{name, toolserver.New(name, "", nil, fromDocs)}}}, func(f *fakeCLI) { f.wantEnd("cannot name an MCP server") })
	}
	withCLI(t, Options{Resume: true}, func(f *fakeCLI) { f.wantEnd("without its id") })
}

func TestGoingAroundTheHostEndsTheSession(t *testing.T) {
	allowed, run := asks("a", "mcp__remit__bash", `{}`), calls("a", "remit", "bash", `{}`)
	for name, c := range map[string]struct {
		cause string
		lines []string
	}{
		"unasked call":     {"without permission", []string{run}},
		"unasked relay":    {"without permission", []string{calls("a", "docs", "find", `{}`)}},
		"refused call":     {"without permission", []string{asks("a", "mcp__remit__bash", `"forbidden"`), calls("a", "remit", "bash", `"forbidden"`)}},
		"undecided call":   {"without permission", []string{asks("a", "mcp__remit__bash", `"ponder"`), calls("a", "remit", "bash", `"ponder"`)}},
		"repeated call":    {"without permission", []string{allowed, run, run}},
		"changed input":    {"without permission", []string{allowed, calls("a", "remit", "bash", `{"x":1}`)}},
		"changed tool":     {"without permission", []string{allowed, calls("a", "remit", "jobs", `{}`)}},
		"refused result":   {"without permission", []string{asks("a", "Read", `"forbidden"`), gets("a", "text", false)}},
		"unasked result":   {"without asking", []string{uses("a", "Read"), gets("a", "<tool_use_error>", false)}},
		"unasked failure":  {"without asking", []string{uses("a", "Bash"), gets("a", "Exit code 1", true)}},
		"result of no run": {"itself", []string{allowed, gets("a", "text", false)}},
		"ignored alias":    {"itself", []string{asks("a", "Bash", `{}`)}},
		"former name":      {"itself", []string{asks("a", "Task", `{}`)}},
		"unknown tool":     {"does not have", []string{asks("a", "Write", `{}`)}},
		"unknown server":   {"does not have", []string{tells("other", `{"method":"a"}`)}},
		"further tool":     {`"Write", which was not asked for`, []string{`{"type":"system","subtype":"init","permissionMode":"default","tools":["Write"]}`}},
		"other mode":       {"permission mode", []string{`{"type":"system","subtype":"init","permissionMode":"auto"}`}},
		"long line":        {"limit of 32 MiB", []string{strings.Repeat("x", maxLine+1)}},
	} {
		t.Run(name, func(t *testing.T) {
			withPrompt(t, testOptions(), func(f *fakeCLI) {
				f.say(c.lines...)
				f.wantEnd(c.cause)
			})
		})
	}
}
