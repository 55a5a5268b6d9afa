//go:build linux

package agent

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

// A streamFault is what a model does once it has begun a call of Bash.
type streamFault struct {
	writes string
	resets bool
	// cause is what the report says of it.
	cause string
}

const begunAnswer = `event: message_start
data: {"type":"message_start","message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":1000,"output_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"t","name":"Bash","input":{}}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"command\":\"touch unfinished\"}"}}

`

func streamFaults() []streamFault {
	return []streamFault{
		{resets: true, cause: "broke off: unexpected EOF"},
		{writes: "event: content_block_stop\ndata: {\"type\":", cause: "cut short"},
		{writes: "data: {oops\n\n", cause: "not JSON"},
		{writes: "event: error\ndata: " + `{"type":"error","error":{"type":"api_error","message":"oh"}}` + "\n\n", cause: "error event"},
	}
}

func (fault streamFault) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, begunAnswer+fault.writes)
	if w.(http.Flusher).Flush(); fault.resets {
		panic(http.ErrAbortHandler)
	}
}

// wantCleanEnd wants an end that the user was told of, with nothing run and nothing left.
func (f *fixture) wantCleanEnd(report *agent.Report, stderr string, causes ...string) {
	f.Helper()
	f.WantTexts("the report's error", report.Error, causes...)
	f.WantTexts("standard error", stderr, append(causes, "!\033")...)
	f.WantOnDisk(f.Workspace+"/unfinished", "")
	if left := f.workspaceProcesses(); len(left) > 0 || report.Verification.Status != agent.NotRun {
		f.Errorf("the processes %q are left, and the check is %s", left, report.Verification.Status)
	}
}

// brokenAnswerCost is the least that one of [streamFaults] costs with claude-haiku-4-5.
const brokenAnswerCost = 1000*1e-6 + 256*5e-6

const askModel = `curl -sS $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "claude-haiku-4-5", "max_tokens": 9000, "stream": true}'`

func TestAgentFaultInAStreamIsNamedAndPaidFor(t *testing.T) {
	f := newFixture(t)
	for _, fault := range append(streamFaults(), streamFault{writes: "data: " + strings.Repeat("a", 32<<20), cause: "over 32 MiB"}) {
		f.ServeModel(fault)
		report, out := f.Agent(agent.Failed, "--runtime=command", "--command="+askModel+" | grep message_stop", "--verify=true", "hello")
		f.wantCleanEnd(report, out.Stderr, fault.cause)
		if out.Status != 1 || report.CostUSD < brokenAnswerCost {
			t.Errorf("%s: status %d, for $%v", fault.cause, out.Status, report.CostUSD)
		}
	}
}

// The CLI gets over each fault once, and then meets one that lasts.
func TestAgentFaultRunsNoUnfinishedCall(t *testing.T) {
	f := newFixture(t)
	model, faults := scripted.New(scripted.Script{"the task": {e2e.ShellStep("echo >> whole").Turn}}), streamFaults()
	var requests atomic.Int32
	f.ServeModel(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := int(requests.Add(1)) - 1; {
		case n >= 2*len(faults):
			faults[2].ServeHTTP(w, r)
		case n%2 == 0:
			faults[n/2].ServeHTTP(w, r)
		default:
			model.ServeHTTP(w, r)
		}
	}))
	report, out := f.Agent(agent.Failed, "--model=claude-haiku-4-5", "--verify=true", "the task")
	f.wantCleanEnd(report, out.Stderr, faults[2].cause)
	f.WantOnDisk(f.Workspace+"/whole", strings.Repeat("\n", len(faults)))
	broken := int(requests.Load()) - len(faults)
	if len(report.Records) != len(faults) || report.Usage.Requests != int(requests.Load()) || report.CostUSD < float64(broken)*brokenAnswerCost {
		t.Errorf("%d broken answers left %d records, and %+v", broken, len(report.Records), report.Usage)
	}
}

// The gateway's own tests wait for a stall to end by itself, under a shorter limit.
func TestAgentFaultStallCanBeInterrupted(t *testing.T) {
	f := newFixture(t)
	for _, midway := range []bool{false, true} {
		stalled := make(chan struct{})
		f.ServeModel(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.Copy(io.Discard, r.Body); midway {
				streamFault{}.ServeHTTP(w, r)
			}
			close(stalled)
			<-r.Context().Done()
		}))
		var stderr strings.Builder
		cmd := f.Command("agent", "--report", f.Root+"/report.json", "--runtime=command", "--command="+askModel, "hello")
		cmd.Stderr = &stderr
		f.Check(cmd.Start())
		<-stalled
		f.Check(cmd.Process.Signal(os.Interrupt))
		err, report := cmd.Wait(), f.Report()
		if f.wantCleanEnd(report, stderr.String(), "cancelled"); err == nil || report.Outcome != agent.Cancelled || report.CostUSD == 0 {
			t.Errorf("midway %t: %v, %s for $%v", midway, err, report.Outcome, report.CostUSD)
		}
	}
}

func TestAgentFaultInTheCLI(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(nil)
	f.Check(syscall.Mkfifo(f.Workspace+"/running", 0o600))
	// This CLI passes the handshake, takes its prompt, leaves a child, and spends some money.
	const (
		opening = `#!/bin/sh
answer() { read -r _; echo '{"type":"control_response","response":{"subtype":"success","request_id":"'$1'","response":'$2'}}'; }
request() { echo '{"type":"control_request","request_id":"r","request":'"$1"'}'; }
answer initialize {}; answer get_settings '{"effective":{"permissions":{"ask":["*"]}}}'; read -r _
request '{"subtype":"mcp_message","server_name":"remit","message":{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}}'; read -r _
setsid sleep 600 &
touch unfinished 2>/dev/null
` + askModel + " >/dev/null\n"
		asks  = `request '{"subtype":"can_use_tool","tool_use_id":"t","tool_name":"mcp__remit__bash","input":{"command":"%[1]s"}}'; read -r _; `
		calls = `request '{"subtype":"mcp_message","server_name":"remit","message":{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"bash",` +
			`"arguments":{"command":"%[1]s"},"_meta":{"claudecode/toolUseId":"t"}}}}'; `
	)
	for _, c := range []struct {
		script, cause string
		records       int
	}{
		{`printf '\033[2Jgarbage\n'; sleep 600`, "not its control protocol", 0},
		{`head -c 34000000 /dev/zero; sleep 600`, "over the limit of 32 MiB", 0},
		{`printf '{"type":'`, "exited with status 0", 0},
		{fmt.Sprintf(calls+"sleep 600", "touch unfinished"), "without permission", 0},
		{fmt.Sprintf(asks+calls+"cat running >&2; kill -9 $$", "touch begun; echo > running; sleep 600; touch unfinished"), "status 137", 1},
	} {
		// A shell writes it, as a file that this process has open could be busy.
		f.Write(f.Root+"/script", opening+c.script+"\n")
		f.Unconfined("install -m 755 ../script ../outside/claude")
		report, out := f.Agent(agent.Failed, "--claude="+f.Outside+"/claude", "--verify=true", "hello")
		f.wantCleanEnd(report, out.Stderr, c.cause)
		if out.Status != 1 || report.CostUSD == 0 || len(report.Records) != c.records || len(report.Changes) != c.records {
			t.Fatalf("%s: status %d, %+v", c.script, out.Status, report)
		}
		if c.records > 0 && report.Records[0].Outcome != record.Interrupted {
			t.Errorf("the command that was running is %s", report.Records[0].Outcome)
		}
	}
}
