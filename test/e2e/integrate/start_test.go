//go:build linux

package integrate

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// fakeAgent installs a program of that name which runs script. In it, run submits a command.
// It returns the command line that starts it on a console.
func (f *fixture) fakeAgent(name, script string) string {
	f.Write(f.Outside+"/"+name, "#!/bin/sh\nrun() { \"$SHELL\" -c \"$1\"; }\n"+script+"\n")
	f.Check(os.Chmod(f.Outside+"/"+name, 0o755))
	f.PrependPath(f.Outside)
	f.Env = append(f.Env, "ANTHROPIC_API_KEY="+e2e.ModelKey, "OPENAI_API_KEY="+e2e.ModelKey)
	return fmt.Sprintf("REMIT_NO_PROMPT= ANTHROPIC_API_KEY=key PATH=%s:$PATH remit start %s\n", f.Outside, name)
}

func TestStartKeepsEditsAndCommandsApart(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/file", "0\n")
	f.Write(f.Workspace+"/private", "asked about")
	f.Policy(`{version: 1, rules: [{edit: asked, decision: ask}, {read: private, decision: ask}]}`)
	f.fakeAgent("codex", `exec 3>log
		echo 1 >>file; run 'echo 2 >>file' </dev/null; echo 3 >>file; echo late >&3; run 'echo 4 >>file' </dev/null; echo 5 >>file
		true >asked; cat private; echo fed | run 'cat; exit 3'; exit $?`)
	out := f.Remit("start", "codex")
	f.WantSaid(out, 3, "fed\n", "codex ran 3 commands", "changed: file (modified), log (created)", "waiting for an answer: tool Edit")
	if strings.Contains(out.Stdout, "asked about") {
		t.Errorf("the agent read a file that a rule asks about: %s", out.Stdout)
	}
	f.wantLogged("edit file", "succeeded echo 2 >>file", "edit file", "succeeded echo 4 >>file", "edit file")
	_, since, _ := strings.Cut(out.Stderr, "--since ")
	f.Succeed("undo", "--since", strings.TrimSpace(since))
	if left := f.Unconfined("ls; cat file"); left != "file\nprivate\n0" {
		t.Errorf("the undo left:\n%s", left)
	}
}

func TestStartEndsCommandsWithTheirShell(t *testing.T) {
	f := newFixture(t)
	f.fakeAgent("opencode", `"$SHELL" -c 'echo >first; sleep 1000' & until [ -e first ]; do sleep 0.05; done; kill -9 $!
		run 'echo >second; sleep 1001' & until [ -e second ]; do sleep 0.05; done`)
	f.Succeed("start", "opencode")
	f.wantLogged("interrupted echo >first; sleep 1000", "interrupted echo >second; sleep 1001")
}

func TestStartAsksWhereTheAgentCannotAnswer(t *testing.T) {
	c := e2e.NewConsole(t)
	f := &fixture{c.Fixture}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "fetched "+r.Host) }))
	t.Cleanup(proxy.Close)
	f.Write(f.Home+"/data", "beyond the sandbox\n")
	f.Policy(`{version: 1, rules: [{run: "touch *", decision: ask}, {edit: "asked*", decision: ask}]}`)
	start := f.fakeAgent("opencode", `while sleep 0.1; do echo DRAWN; done & run 'curl -s http://example.test/'; kill $!
		run '# remit: {"needs": {"read": ["'$HOME'/data"]}, "why": "its reason"}
		cat ~/data'
		echo drafted >asked.tmp.1.a2b; mv asked.tmp.1.a2b asked
		for name in a b c d; do run "touch $name" 2>/dev/null; done
		read -r typed; echo "the agent read <$typed>"`)
	c.Press("stty rows 60; HTTP_PROXY="+proxy.URL+" "+start, "\x1b[?1049h")
	shown := c.Until("Approve?")
	c.Press("y\r", "type the whole word", "Approve?")
	c.Press("\x1b]lonce\r\x1b\\\r", "that is no answer", "Approve?")
	c.Press("once\r")
	if shown += c.Until("\x1b[?1049l"); !strings.Contains(shown, "example.test:80") || strings.Contains(shown, "DRAWN") {
		t.Errorf("the question is %q", shown)
	}
	c.See("fetched example.test", "its reason", "Approve?")
	c.Press("once\r", "beyond the sandbox", "tool Edit", "+drafted", "Approve?")
	c.Press("once\r", "touch a", "Approve?")
	c.Press("no\r", "touch b", "Approve?")
	c.Press("no\r", "touch c", "Approve?")
	c.Press("no\r", "\x1b[?1049l")
	f.Eventually("the unasked request", func() bool { return strings.Contains(f.Succeed("approvals"), "touch d") })
	c.Press("mine\r", "the agent read <mine>", "changed: asked (created)", "waiting for an answer: touch d", e2e.ConsolePrompt)
}

func TestStartHoldsChangesToSettings(t *testing.T) {
	c := e2e.NewConsole(t)
	f := &fixture{c.Fixture}
	project := "/.claude/projects/" + strings.ReplaceAll(f.Workspace, "/", "-")
	settings := `{"env": {"ANTHROPIC_AUTH_TOKEN": "` + e2e.ModelKey + `"}}`
	for name, text := range map[string]string{
		"/.claude/settings.json": settings, "/.claude/CLAUDE.md": "mine\n", project + "/old.jsonl": "old turn\n",
		"/.claude/projects/other/a.jsonl": "another project", "/.claude.json": `{"primaryApiKey": "` + e2e.ModelKey + `", "projects": {"/other": {}}}`,
	} {
		f.Write(f.Home+name, text)
	}
	start := f.fakeAgent("claude", `cd ~/.claude; grep -rq -e `+e2e.ModelKey+` -e other . || cat CLAUDE.md ~`+project+`/old.jsonl
		echo added >>CLAUDE.md; echo >>settings.json; echo new >~`+project+`/new.jsonl; ln -sf /etc/passwd ~`+project+`/link.jsonl`)
	c.Press(start, "mine", "old turn", "held: its change to", "| +added", "Type apply")
	c.Press("\r", e2e.ConsolePrompt)
	own := func() string { return f.Unconfined("cd ~/.claude; cat CLAUDE.md settings.json; ls ~" + project) }
	if got := own(); got != "mine\n"+settings+"new.jsonl\nold.jsonl" {
		t.Errorf("without a yes, the user has:\n%s", got)
	}
	c.Press(start, "mine\r\nadded", "| +added", "| +added", "Type apply")
	c.Press("apply\r", e2e.ConsolePrompt)
	if got := own(); got != "mine\nadded\nadded\n"+settings+"new.jsonl\nold.jsonl" {
		t.Errorf("with a yes, the user has:\n%s", got)
	}
}

func TestStartRefuses(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{fetch: example.test, decision: deny}]}`)
	f.fakeAgent("gemini", "")
	for want, args := range map[string]string{
		"name one of claude, codex": "vim", "no agent is named": "-- gemini", "go after --": "gemini --model x", "no login for gemini": "gemini",
		"not above zero": "gemini --max-budget-usd 0", "keeps example.test from the agent": "gemini --agent-host example.test",
	} {
		f.WantSaid(f.Remit(strings.Fields("start "+args)...), 125, want)
	}
}

func TestStartLeavesOutTheSetup(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.claude/settings.json", `{"model": "mine"}`)
	f.Succeed("setup", "claude", "--no-trial")
	f.fakeAgent("claude", "cd ~/.claude; cat settings.json .claude.json")
	if out := f.Succeed("start", "claude"); !strings.Contains(out, `"mine"`) || strings.Contains(out, "remit") {
		t.Errorf("the agent's settings are %s", out)
	}
}

func TestStartHoldsEditsOfProtectedPaths(t *testing.T) {
	c := e2e.NewConsole(t)
	f := &fixture{c.Fixture}
	f.Write(f.Workspace+"/.vscode/tasks.json", "old\n")
	f.Write(f.Workspace+"/.idea/a", "old\n")
	start := f.fakeAgent("opencode", `echo agents >.vscode/tasks.json; echo new >.envrc; echo >plain; run 'cat .vscode/tasks.json; echo commands >.idea/a'; cat .vscode/tasks.json`)
	c.Press(start, "+commands", "Approve?")
	c.Press("once\r", "agents", "+agents", "Approve?")
	if got := f.Unconfined("cat .idea/a .vscode/tasks.json"); got != "commands\nold" {
		t.Errorf("before the second yes, the files hold %q", got)
	}
	c.Press("once\r", "changed: ", ".vscode/tasks.json (modified)", "--since ")
	since := strings.TrimSpace(c.Until("\n"))
	if got := f.Unconfined("cat .vscode/tasks.json"); got != "agents" {
		t.Errorf("after the yes, the file holds %q", got)
	}
	if got := f.Unconfined(`remit log --json | grep -o '"path": *".envrc"' | wc -l`); got != "2" {
		t.Errorf("the records name .envrc %s times, and should as held and as applied", got)
	}
	f.Succeed("undo", "--since", since)
	if got := f.Unconfined("test ! -e .envrc && cat .idea/a .vscode/tasks.json; ls"); got != "old\nold" {
		t.Errorf("the undo left %q", got)
	}
}

func TestStartBringsImportsAndIsPrunedWhenIdle(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.claude/CLAUDE.md", "See @~/notes/a.md and\n@docs/b.md")
	f.Write(f.Home+"/notes/a.md", "first @c.md")
	f.Write(f.Home+"/.claude/docs/b.md", "second")
	f.Write(f.Home+"/notes/c.md", "third")
	f.fakeAgent("claude", `cat ~/notes/a.md ~/notes/c.md ~/.claude/docs/b.md > seen; mv seen begun; until [ -e go-on ]; do sleep 0.05; done`)
	cmd := f.Command("start", "claude")
	f.Check(cmd.Start())
	f.Eventually("the agent", func() bool { return f.Unconfined("ls") == "begun" })
	f.WantOnDisk(f.Workspace+"/begun", "first @c.mdthirdsecond")
	f.WantIn(f.Succeed("prune", "--older-than", "0d"), "!remit start")
	f.Write(f.Workspace+"/go-on", "")
	f.Check(cmd.Wait())
	f.WantIn(f.Succeed("prune"), "!remit start")
	f.WantIn(f.Succeed("prune", "--older-than", "0d"), "removed 1 settings folder")
}
