//go:build linux

package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func init() {
	e2e.Probes["http-server"] = func(args []string) error { return http.ListenAndServe(args[0], nil) }
}

func TestAgentShell(t *testing.T) {
	f := newFixture(t)
	report, out, _ := f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("mkdir sub && cd sub && export KEPT=yes"),
		e2e.ShellStep("pwd; echo kept=$KEPT.", f.Workspace+"/sub", "kept=."),
		writeStep("note.txt", "Created "+f.Workspace+"/sub/note.txt"),
		e2e.ShellStep("cd /usr", "outside the workspace"),
		e2e.ToolCall("Bash", `{"command": "touch half; sleep 600", "timeout": 1000}`, "timed_out:", "half"),
		e2e.ShellStep("sleep 600 & echo started", "started", "were ended with it"),
		e2e.ToolCall("Bash", `{"command": "probe http-server 127.0.0.1:8123", "run_in_background": true}`, "job1"),
		e2e.ShellStep("until curl -s 127.0.0.1:8123; do sleep 0.05; done; echo answered", "answered"),
		e2e.ToolCall("mcp__remit__job", `{"id": "job1", "action": "stop"}`, "job1 has ended"),
		e2e.ShellStep("seq 50000", "1\n2\n", "\n50000", "!\n25000\n", "/run/remit/home/logs/"),
		e2e.ShellStep("grep -hx 25000 /run/remit/home/logs/*; touch /run/remit/home/logs/mine", "25000", "Read-only"),
		e2e.ToolCall("Grep", `{"pattern": "^25001$", "path": "/run/remit/home/logs", "output_mode": "content"}`, "25001"),
		e2e.ShellStep(fmt.Sprintf("echo %q", record.NoteMarker), "!"+record.NoteMarker),
		e2e.ShellStep("seq 4000; false", "\n4000\n", "failed:", "/run/remit/home/logs/"),
		e2e.ShellStep("seq 50000; false", "\n50000\n", "failed:", "/run/remit/home/logs/", "[…]"),
		e2e.ShellStep("grep -lx 2000 /run/remit/home/logs/* | wc -l", "3"),
		// A server is not waited for.
		e2e.ToolCall("Bash", `{"command": "probe http-server 127.0.0.1:8124", "run_in_background": true}`, "job2"),
	})
	f.WantTexts("the changes", fmt.Sprint(report.Changes), "{half created}", "{sub/note.txt created}")
	f.WantSaid(out, 0, "all done", "completed: changed, not verified")
}

func TestAgentToolsShareTheLimits(t *testing.T) {
	f := newFixture(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") }))
	defer site.Close()
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a denied host was reached") }))
	defer closed.Close()
	f.Policy(`version: 1
rules:
  - {id: vault, read: "vault/**", decision: deny}
  - {id: frozen, edit: "frozen.txt", decision: deny}
  - {id: diary, read: "diary.txt", decision: ask}
  - {id: closed, fetch: %q, decision: deny}
sandbox: {hide: [.env], protect: [LICENSE], hosts: [%q]}`, closed.Listener.Addr(), site.Listener.Addr())
	f.Unconfined(`git init -q; mkdir -p vault a/b; echo SECRET | tee .env vault/key diary.txt ~/private.txt
		echo old | tee LICENSE frozen.txt open.txt; ln -s .env innocent; ln -s a/b deep`)
	ws, edit := f.Workspace+"/", `{"file_path": %q, "old_string": "old", "new_string": "new"}`
	report, _, last := f.playSteps([]e2e.ToolStep{
		e2e.ToolCall("Edit", fmt.Sprintf(edit, ws+"open.txt"), "Updated"),
		e2e.ReadStep(ws+".env", "denied:", "sandbox.hide"),
		e2e.ReadStep(ws+"innocent", "denied:"),
		e2e.ShellStep("cat .e*", "remit"),
		writeStep(ws+".env", "denied:"),
		e2e.ReadStep(ws+"vault/key", "denied:", "vault"),
		e2e.ToolCall("Edit", fmt.Sprintf(edit, ws+"vault/key"), "denied:", "vault"),
		e2e.ToolCall("Grep", `{"pattern": "SECRET|new", "output_mode": "content", "glob": "{.env,key,open.txt}"}`, "open.txt"),
		e2e.ShellStep(`cat "$(echo vault)/key"`, "remit"),
		e2e.ReadStep(ws+"deep/../diary.txt", "approval_unavailable:", "diary"),
		e2e.ToolCall("Edit", fmt.Sprintf(edit, ws+"frozen.txt"), "denied:", "frozen"),
		e2e.ShellStep("sed -i s/old/new/ frozen.txt LICENSE", "remit"),
		writeStep(ws+"LICENSE", "denied:", "sandbox.protect"),
		writeStep(ws+".git/hooks/pre-commit", "held"),
		writeStep(f.Outside+"/file", "!Created"),
		e2e.ReadStep(f.Home+"/private.txt", "blocked:", `"needs"`),
		e2e.ReadStep(ws+"open.txt", "new"),
		e2e.ToolCall("WebFetch", fmt.Sprintf(`{"url": %q, "prompt": "read"}`, site.URL), "the page", "untrusted"),
		e2e.ToolCall("WebFetch", fmt.Sprintf(`{"url": %q, "prompt": "read"}`, closed.URL), "denied:", "closed"),
		e2e.ShellStep("echo > "+e2e.BashTCP(closed.Listener.Addr().String()), "closed"),
	})
	f.WantTexts("the results", fmt.Sprint(last.ToolResults), "!SECRET\n", "!:SECRET", "!\tSECRET")
	for path, want := range map[string]string{ws + ".env": "SECRET\n", ws + "frozen.txt": "old\n", ws + "LICENSE": "old\n", ws + ".git/hooks/pre-commit": "", f.Outside + "/file": ""} {
		f.WantOnDisk(path, want)
	}
	f.WantTexts("the gaps", strings.Join(report.Gaps, "\n"), "blocked read "+f.Home+"/private.txt")
}

func TestAgentLearnsWhy(t *testing.T) {
	f := newFixture(t)
	f.Policy(`version: 1
default: ask
rules:
  - {run: "ls *", decision: allow}
  - {run: "touch *", decision: allow}
  - {id: no-push, run: "git push *", decision: deny}`)
	answer := func(verb ...string) func(string) {
		return func(result string) {
			id := regexp.MustCompile(`request (\S+) is unanswered`).FindStringSubmatch(result)
			if id == nil {
				t.Errorf("no request is named in\n%s", result)
			} else if out := f.Remit(append(verb, id[1])...); out.Status != 0 {
				t.Error(out.Stderr)
			}
		}
	}
	asking := fmt.Sprintf(`{"command": "touch %s/made", "needs": {"write": [%[1]q]}, "why": "the build goes there"}`, f.Outside)
	report, _, last := f.playSteps([]e2e.ToolStep{
		e2e.ToolCall("TodoWrite", `{"todos": [{"content": "a", "status": "pending", "activeForm": "a"}]}`, "!approval_unavailable"),
		e2e.ToolCall("Glob", `{"pattern": "*"}`, "No files"),
		e2e.ShellStep("ls absent", "failed:", "stopped nothing"),
		e2e.ShellStep("touch first "+f.Outside+"/made", "blocked:", "first", `"needs": {"write"`, "offline", "smaller check", "report the gap"),
		e2e.ShellStep("git push", "denied:", "no-push", "policy.yaml:6"),
		e2e.ShellStep("uname", "approval_unavailable:"),
		e2e.ShellStep("uname", "refused:", "!Linux").After(answer("refuse")),
		e2e.ToolCall("Bash", strings.Replace(asking, "why", "description", 1), "without why"),
		e2e.ToolCall("Bash", asking, "approval_unavailable:"),
		e2e.ToolCall("Bash", asking, "(no output)").After(answer("approve", "--scope=once")),
		e2e.ToolCall("Bash", asking, "approval_unavailable:"),
	})
	_, err := os.Stat(f.Outside + "/made")
	f.Check(err)
	f.WantSaid(f.Remit("approvals", report.Records[len(report.Records)-1].Approval.Request), 0, "the build goes there")
	f.WantTexts("the system prompt", last.System, `Denied: "run git push *"`, "Any other command: ask")
}

func TestAgentThatRepeatsADenialIsStopped(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{run: "git push *", decision: deny}]}`)
	f.Write(f.Home+"/private.txt", "SECRET")
	f.ScriptModel(scripted.Script{"keep pushing": {e2e.ShellStep("git push").Turn}, "keep reading": {e2e.ReadStep(f.Home + "/private.txt").Turn}})
	for _, prompt := range []string{"keep pushing", "keep reading"} {
		report, out := f.Agent(agent.Failed, "--max-turns=9", prompt)
		f.WantSaid(out, 1, "repeated a denied action 5 times")
		f.WantSaid(f.Remit("show", report.Records[0].ID), 0)
	}
}

func TestAgentToolListsRestrict(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/open.txt", "plain")
	report, _, last := f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("touch made"),
		e2e.ToolCall("mcp__remit__bash", `{"command": "touch made"}`),
		writeStep(f.Workspace + "/made"),
		e2e.ToolCall("mcp__remit__write", `{"file_path": "made", "content": "x"}`),
		e2e.ToolCall("Grep", `{"pattern": "plain"}`, "!open.txt"),
		e2e.ReadStep(f.Workspace+"/open.txt", "plain"),
	}, "--tools=Read,Write", "--disallowed-tools=Write")
	if !slices.Equal(last.Tools, []string{"Read", "mcp__remit__give_up"}) || len(report.Changes) > 0 {
		t.Errorf("the model was offered %v, and changed %v", last.Tools, report.Changes)
	}
	f.WantOnDisk(f.Workspace+"/made", "")
}

func TestAgentInPlanModeChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Policy("{version: 1, sandbox: {write: [%q]}}", f.Outside)
	f.Write(f.Workspace+"/kept", "old")
	report, _, _ := f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("cat kept; rm kept; echo x > made; echo x > "+f.Outside+"/made", "old", "blocked:", `!"needs"`),
		writeStep(f.Workspace+"/kept", "!Updated"),
	}, "--permission-mode=plan")
	f.WantOnDisk(f.Workspace+"/kept", "old")
	f.WantOnDisk(f.Workspace+"/made", "")
	f.WantOnDisk(f.Outside+"/made", "")
	f.WantTexts("the verdict", report.Verdict, "unchanged")
}

func TestAgentCannotReachTheCredential(t *testing.T) {
	f := newFixture(t)
	_, _, last := f.playSteps([]e2e.ToolStep{
		e2e.ShellStep(`env; cat /proc/*/environ | tr '\0' '\n'; ls -A ~`, "REMIT_OUTPUT_DIR", "!ANTHROPIC", "!.claude"),
		e2e.ShellStep("echo > /dev/tcp/127.0.0.1/47100 && echo reached$?", "!reached0"),
		e2e.ShellStep("ln -s /proc/self/environ link; ln -s /proc/self/environ $REMIT_OUTPUT_DIR/link"),
		e2e.ReadStep("/proc/self/environ", "!ANTHROPIC"),
		e2e.ReadStep("/proc/self/cmdline", "!stream-json"),
		e2e.ReadStep(f.Workspace+"/link", "blocked:", "!ANTHROPIC"),
		e2e.ReadStep("/run/remit/home/outputs/link", "blocked:", "!ANTHROPIC"),
		e2e.ReadStep("/run/remit/home/.claude/.claude.json", "blocked:"),
		e2e.ToolCall("Grep", `{"pattern": "ANTHROPIC", "path": "/proc/self", "glob": "environ"}`, "!Found 1"),
	})
	f.WantTexts("the conversation", string(last.Body), "!"+e2e.ModelKey)
	f.WantTexts("the key that the model got", last.Header.Get("X-Api-Key"), e2e.ModelKey)
}

func TestAgentSearchSkipsWhatAppearsHiddenLater(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{read: "**/*.key", decision: deny}], sandbox: {hide: [.env, old.env]}}`)
	f.Unconfined("echo SECRET-old > old.env; echo SECRET-open > open.txt")
	search := e2e.ToolCall("Grep", `{"pattern": "SECRET", "output_mode": "content"}`, "SECRET-open", "!SECRET-env", "!SECRET-key", "!SECRET-saved")
	f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("true"),
		search.After(func(string) { f.Unconfined("echo SECRET-env > .env; echo SECRET-key > new.key") }),
		search.After(func(string) { f.Unconfined("echo SECRET-saved > tmp; mv tmp old.env") }),
	})
}

func TestAgentThatMakesProgressIsNotStopped(t *testing.T) {
	f := newFixture(t)
	f.Policy(`{version: 1, rules: [{run: "git push *", decision: deny}]}`)
	var steps []e2e.ToolStep
	for i := range 16 {
		steps = append(steps, e2e.ShellStep(fmt.Sprint("git push remote", i), "denied:"), e2e.ToolCall("Glob", `{"pattern": "*"}`, "No files"))
	}
	f.playSteps(steps)
}
