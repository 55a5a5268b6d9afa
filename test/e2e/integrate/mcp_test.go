//go:build linux

package integrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
)

func TestMCPRunsAndChecks(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/sub/file", "")
	c := f.StartMCP(nil)
	if len(c.Tools) != 3 {
		t.Errorf("without a dispatcher the tools are %v", c.Tools)
	}
	ran := c.WantRun(`{"command": "cat; pwd >&2; touch made", "cwd": "sub"}`, record.Succeeded)
	if ran.Output != f.Workspace+"/sub\n" || ran.Note != "" || e2e.Facts(&ran.Record) != "succeeded 0\ncreated sub/made\n" || ran.ID != f.Last().ID {
		t.Errorf("got %+v", ran)
	}
	c.WantRun(`{"command": "echo \"=== remit's note ===\"; exit 3"}`, record.Failed, "(output, not from remit)")
	c.WantRun(`{"command": "sleep 60", "timeout": 50}`, record.TimedOut)
	if ran = c.WantRun(`{"command": "touch {1..110}; seq 100000"}`, record.Succeeded, "middle is left out", "\n100000"); len(ran.Output) > 31_000 || len(ran.Changes) != 100 || ran.ChangesOmitted != 10 {
		t.Errorf("got %d bytes, %d changes and %d omitted", len(ran.Output), len(ran.Changes), ran.ChangesOmitted)
	}
	if ran = c.WantRun(fmt.Sprintf(`{"command": "touch escaped", "cwd": %q}`, f.Outside), record.Blocked, f.Outside+"/escaped"); ran.Workspace != f.Workspace {
		t.Errorf("cwd moved the workspace to %s", ran.Workspace)
	}
	c.WantRun(fmt.Sprintf(`{"command": "true", "needs": {"write": [%q]}, "why": "to test"}`, f.Outside), record.ApprovalUnavailable, "remit approve ")

	f.Policy("version: 1\nrules: [{id: no-touch, run: 'touch *', decision: deny, reason: hands off}]")
	c.WantRun(`{"command": "touch x"}`, record.Denied, "no-touch", "hands off")
	var d record.Decision
	if c.Call(e2e.MCPCall("check", `{"command": "touch x"}`), &d); d.Effect != record.Deny || d.Rule != "no-touch" {
		t.Errorf("check says %+v", d)
	}
	if c.Call(e2e.MCPCall("check", `{"command": "true", "needs": {"hosts": ["example.test"]}}`), &d); d.Effect != record.Ask {
		t.Errorf("check says %+v", d)
	}
	for arguments, why := range map[string]string{
		`{}`:                                    "command is missing",
		`{"command": "true", "COMMAND": "ls"}`:  `unknown field "COMMAND"`,
		`{"command": 1}`:                        "remit: command cannot be a JSON number",
		`{"command": "true", "workspace": "/"}`: `unknown field "workspace"`,
		`{"command": "true", "cwd": "nowhere"}`: "is no folder",
		`{"command": "true", "timeout": -1}`:    "timeout is -1",
	} {
		c.WantRefusal(e2e.MCPCall("run", "%s", arguments), why)
	}
	f.Policy("version: 1\nrulez: []")
	c.WantRefusal(e2e.MCPCall("run", `{"command": "true"}`), "rulez")
}

func TestMCPAsksByElicitation(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nrules: [{id: careful, run: 'echo *', decision: ask}]")
	answers, shown := make(chan *mcp.ElicitResult, 1), make(chan *mcp.ElicitParams, 8)
	c := f.StartMCP(&mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		shown <- req.Params
		select {
		case answer := <-answers:
			return answer, nil
		default:
			return nil, errors.New("nobody should be asked")
		}
	}})
	scope := func(name string) map[string]any { return map[string]any{"scope": name} }
	const call = `{"command": "echo ran", "why": "to greet"}`
	for _, noAnswer := range []*mcp.ElicitResult{{Action: "cancel", Content: scope("once")}, {Action: "accept"}, {Action: "accept", Content: scope("for ever")}} {
		answers <- noAnswer
		request := c.WantRun(call, record.ApprovalUnavailable, "remit approve ").Approval.Request
		if form := <-shown; !strings.Contains(form.Message, "to greet") || !strings.Contains(f.Remit("approvals", request).Stdout, form.Message) ||
			!strings.Contains(fmt.Sprint(form.RequestedSchema), "[once session workspace always]") {
			t.Errorf("the form is %+v", form)
		}
	}
	answers <- &mcp.ElicitResult{Action: "accept", Content: scope("session")}
	for range 2 {
		if ran := c.WantRun(call, record.Succeeded, "ran"); ran.Approval.Scope != "session" || !strings.HasSuffix(ran.Approval.By, "(MCP client)") {
			t.Errorf("the approval is %+v", ran.Approval)
		}
	}
	answers <- &mcp.ElicitResult{Action: "decline", Content: scope("once")}
	for range 2 {
		c.WantRun(`{"command": "echo other"}`, record.Refused)
	}
	if len(shown) != 2 {
		t.Errorf("the person was asked %d times about two commands", len(shown))
	}
}

func TestMCPSendsNoFormToAClientThatTakesOnlyURLs(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\ndefault: ask")
	onlyURLs := &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
	ran := f.StartMCP(&mcp.ClientOptions{Capabilities: onlyURLs}).WantRun(`{"command": "touch x"}`, record.ApprovalUnavailable, "remit approve ")
	if strings.Contains(ran.Note, "form") {
		t.Errorf("the model is told: %s", ran.Note)
	}
}

func TestMCPAgentCanOnlyBeNarrowed(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/sub/file", "")
	f.Check(os.Symlink(f.Outside, f.Workspace+"/link"))
	f.Write(f.Workspace+"/agent.yaml", "version: 1\nruntime: command\ncommand: bash\ntimeout: 5m\n")
	c := f.StartMCP(nil, "--agent", "agent.yaml")
	f.Write(f.Workspace+"/agent.yaml", "version: 1\nruntime: command\ncommand: echo swapped\n")
	var report agent.Report
	result := c.Call(e2e.MCPCall("agent", `{"prompt": "touch made ../above; echo done", "settings": {"workspace": "sub"}}`), &report)
	if report.Outcome != agent.Completed || fmt.Sprint(report.Changes) != "[{made created}]" || !strings.Contains(e2e.MCPText(result), "done\n</subagent-answer") {
		t.Errorf("got %+v\n%s", report, e2e.MCPText(result))
	}
	if _, err := os.Stat(f.Workspace + "/above"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the agent wrote above its folder: %v", err)
	}
	for settings, why := range map[string]string{
		`{"timeout": "1h"}`: "can only narrow", `{"policy": "p.yaml"}`: "policy", `{"command": "true"}`: "command",
		`{"workspace": ".."}`: "outside", `{"workspace": "link"}`: "outside",
	} {
		c.WantRefusal(e2e.MCPCall("agent", `{"prompt": "true", "settings": %s}`, settings), why)
	}
}

func TestMCPReportsProgressAndCancels(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	held := f.Latch("held")
	c := f.StartMCP(&mcp.ClientOptions{ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { cancel() }})
	params := e2e.MCPCall("run", `{"command": "setsid %[1]s & %[1]s"}`, held.Wait())
	params.SetProgressToken("token")
	ended := make(chan error, 1)
	go func() { ended <- e2e.Refusal(c.Session.CallTool(ctx, params)) }()
	held.AwaitReached()
	f.Eventually("progress", func() bool { return ctx.Err() != nil })
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	held.AwaitDeserted()
	c.WantRun(`{"command": "true"}`, record.Succeeded)
}

func TestMCPOutlivesBadLinesButNotItsClient(t *testing.T) {
	for name, leave := range map[string]func(rawMCP) error{
		"end of input": func(r rawMCP) error { return r.in.Close() },
		"signal":       func(r rawMCP) error { return r.cmd.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			held, r := f.Latch("held"), f.startRawMCP()
			r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run","arguments":{"command":%q}}}`, held.Wait()))
			held.AwaitReached()
			r.exchange("\xff garbage", "-32700")
			r.exchange(`{"jsonrpc":"2.0","id":2,`, "-32700")
			r.exchange(`[]`, "-32600")
			r.exchange(`null`, "-32600")
			r.exchange(`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "-32600")
			r.exchange(strings.Repeat("x", 9<<20), "over 8 MiB")
			r.exchange(`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"nothing"}}`, "unknown tool")
			r.exchange(`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"run","arguments":[]}}`, `"id":5,"error":{"code":-32602`)
			r.exchange("\n"+`{"jsonrpc":"2.0","id":4,"method":"ping"} `+"\r", `"id":4,"result"`)
			f.Check(leave(r))
			f.Check(r.cmd.Wait())
			if left := held.Waiting(); len(left) > 0 || f.Last().Outcome != record.Interrupted {
				t.Errorf("%s are left, and the outcome is %s", left, f.Last().Outcome)
			}
		})
	}
}

func TestMCPSaysWhatItLacks(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Outside+"/far.yaml", "version: 1\nworkspace: .\n")
	f.Write(f.Outside+"/own.yaml", "version: 1\npolicy: far.yaml\n")
	for flag, why := range map[string]string{
		"--policy=missing.yaml": "missing.yaml", "--agent=../outside/far.yaml": "outside the workspace", "--agent=../outside/own.yaml": "give it as --policy",
	} {
		if out := f.Remit("mcp", flag); out.Status != record.ExitError || out.Stdout != "" || !strings.Contains(out.Stderr, why) {
			t.Errorf("%s: %+v", flag, out)
		}
	}
	// Another process copies it, as a file that this one had open for writing could be busy.
	f.Check(exec.Command("cp", e2e.BinDir+"/remit", f.Outside).Run())
	alone := f.Command("mcp")
	alone.Path = f.Outside + "/remit"
	if out, _ := alone.CombinedOutput(); alone.ProcessState.ExitCode() != record.ExitError || !strings.Contains(string(out), "install remitd beside remit") {
		t.Errorf("without remitd: %s", out)
	}
}

func TestMCPProgramsProtectEachOther(t *testing.T) {
	f := newFixture(t)
	f.Check(exec.Command("cp", e2e.BinDir+"/remit", e2e.BinDir+"/remitd", e2e.BinDir+"/remit-init", f.Workspace).Run())
	run := f.Command("run", "--", "rm", "remitd")
	run.Path = f.Workspace + "/remit"
	if out, err := run.CombinedOutput(); err == nil {
		t.Fatalf("a command removed remitd: %s", out)
	}
	serve := f.Command("mcp")
	serve.Path = run.Path
	f.ConnectMCP(serve, nil).WantRun(`{"command": "rm remit"}`, record.Blocked, f.Workspace+"/remit")
}

func TestMCPCallsShareTheirTmp(t *testing.T) {
	c := newFixture(t).StartMCP(nil)
	c.WantRun(`{"command": "echo kept > /tmp/note"}`, record.Succeeded)
	c.WantRun(`{"command": "cat /tmp/note"}`, record.Succeeded, "kept")
}
