//go:build linux

package e2e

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
	"github.com/remit/remit/test/scripted"
)

func TestAgentShell(t *testing.T) {
	f := newFixture(t)
	report, out, _ := f.playSteps([]toolStep{
		shellStep("mkdir sub && cd sub && export KEPT=yes"),
		shellStep("pwd; echo kept=$KEPT.", f.workspace+"/sub", "kept=."),
		writeStep("note.txt", "Created "+f.workspace+"/sub/note.txt"),
		shellStep("cd /usr", "outside the workspace"),
		toolCall("Bash", `{"command": "touch half; sleep 600", "timeout": 1000}`, "timed_out:", "half"),
		shellStep("sleep 600 & echo started", "started", "were ended with it"),
		toolCall("Bash", `{"command": "sleep 600 | probe echo-server tcp 127.0.0.1:8123 > up", "run_in_background": true}`, "job1"),
		shellStep("until probe talk tcp 127.0.0.1:8123 1; do sleep 0.05; done; echo answered", "answered"),
		toolCall("mcp__remit__job", `{"id": "job1", "action": "stop"}`, "job1 has ended"),
		shellStep("seq 50000", "1\n2\n", "\n50000", "!\n25000\n", "/run/remit/home/logs/"),
		shellStep("grep -hx 25000 ~/logs/*; touch ~/logs/mine", "25000", "Read-only"),
		toolCall("Grep", `{"pattern": "^25001$", "path": "/run/remit/home/logs", "output_mode": "content"}`, "25001"),
		shellStep(fmt.Sprintf("echo %q", record.NoteMarker), "!"+record.NoteMarker),
		shellStep("seq 4000; false", "\n4000\n", "failed:", "/run/remit/home/logs/"),
		shellStep("seq 50000; false", "\n50000\n", "failed:", "/run/remit/home/logs/", "[…]"),
		shellStep("grep -lx 2000 ~/logs/* | wc -l", "3"),
		toolCall("Bash", `{"command": "sleep 600", "run_in_background": true}`, "job2"),
	})
	f.wantTexts("the changes", fmt.Sprint(report.Changes), "{half created}", "{sub/note.txt created}")
	f.wantSaid(out, 0, "all done", "completed: changed, not verified")
}

func TestAgentToolsShareTheLimits(t *testing.T) {
	f := newFixture(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") }))
	defer site.Close()
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a denied host was reached") }))
	defer closed.Close()
	f.policy(`version: 1
rules:
  - {id: vault, read: "vault/**", decision: deny}
  - {id: frozen, edit: "frozen.txt", decision: deny}
  - {id: diary, read: "diary.txt", decision: ask}
  - {id: closed, fetch: %q, decision: deny}
sandbox: {hide: [.env], protect: [LICENSE], hosts: [%q]}`, closed.Listener.Addr(), site.Listener.Addr())
	f.unconfined(`git init -q; mkdir -p vault a/b; echo SECRET | tee .env vault/key diary.txt ~/private.txt
		echo old | tee LICENSE frozen.txt open.txt; ln -s .env innocent; ln -s a/b deep`)
	ws, edit := f.workspace+"/", `{"file_path": %q, "old_string": "old", "new_string": "new"}`
	report, _, last := f.playSteps([]toolStep{
		toolCall("Edit", fmt.Sprintf(edit, ws+"open.txt"), "Updated"),
		readStep(ws+".env", "denied:", "sandbox.hide"),
		readStep(ws+"innocent", "denied:"),
		shellStep("cat .e*", "remit"),
		writeStep(ws+".env", "denied:"),
		readStep(ws+"vault/key", "denied:", "vault"),
		toolCall("Edit", fmt.Sprintf(edit, ws+"vault/key"), "denied:", "vault"),
		toolCall("Grep", `{"pattern": "SECRET|new", "output_mode": "content", "glob": "{.env,key,open.txt}"}`, "open.txt"),
		shellStep(`cat "$(echo vault)/key"`, "remit"),
		readStep(ws+"deep/../diary.txt", "approval_unavailable:", "diary"),
		toolCall("Edit", fmt.Sprintf(edit, ws+"frozen.txt"), "denied:", "frozen"),
		shellStep("sed -i s/old/new/ frozen.txt LICENSE", "remit"),
		writeStep(ws+"LICENSE", "denied:", "sandbox.protect"),
		writeStep(ws+".git/hooks/pre-commit", "!Created"),
		writeStep(f.outside+"/file", "!Created"),
		readStep(f.home+"/private.txt", "blocked:", `"needs"`),
		readStep(ws+"open.txt", "new"),
		toolCall("WebFetch", fmt.Sprintf(`{"url": %q, "prompt": "read"}`, site.URL), "the page", "untrusted"),
		toolCall("WebFetch", fmt.Sprintf(`{"url": %q, "prompt": "read"}`, closed.URL), "denied:", "closed"),
		shellStep("echo > "+bashTCP(closed.Listener.Addr().String()), "closed"),
	})
	f.wantTexts("the results", fmt.Sprint(last.ToolResults), "!SECRET\n", "!:SECRET", "!\tSECRET")
	for path, want := range map[string]string{ws + ".env": "SECRET\n", ws + "frozen.txt": "old\n", ws + "LICENSE": "old\n", ws + ".git/hooks/pre-commit": "", f.outside + "/file": ""} {
		f.wantOnDisk(path, want)
	}
	f.wantTexts("the gaps", strings.Join(report.Gaps, "\n"), "blocked read "+f.home+"/private.txt")
}

func TestAgentLearnsWhy(t *testing.T) {
	f := newFixture(t)
	f.policy(`version: 1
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
			} else if out := f.remit(append(verb, id[1])...); out.status != 0 {
				t.Error(out.stderr)
			}
		}
	}
	asking := fmt.Sprintf(`{"command": "touch %s/made", "needs": {"write": [%[1]q]}, "why": "the build goes there"}`, f.outside)
	report, _, last := f.playSteps([]toolStep{
		toolCall("TodoWrite", `{"todos": [{"content": "a", "status": "pending", "activeForm": "a"}]}`, "!approval_unavailable"),
		toolCall("Glob", `{"pattern": "*"}`, "No files"),
		shellStep("ls absent", "failed:", "stopped nothing"),
		shellStep("touch first "+f.outside+"/made", "blocked:", "first", `"needs": {"write"`, "offline", "smaller check", "report the gap"),
		shellStep("git push", "denied:", "no-push", "policy.yaml:6"),
		shellStep("uname", "approval_unavailable:"),
		shellStep("uname", "refused:", "!Linux").after(answer("refuse")),
		toolCall("Bash", strings.Replace(asking, "why", "description", 1), "without why"),
		toolCall("Bash", asking, "approval_unavailable:"),
		toolCall("Bash", asking, "(no output)").after(answer("approve", "--scope=once")),
		toolCall("Bash", asking, "approval_unavailable:"),
	})
	_, err := os.Stat(f.outside + "/made")
	f.check(err)
	f.wantSaid(f.remit("approvals", report.Records[len(report.Records)-1].Approval.Request), 0, "the build goes there")
	f.wantTexts("the system prompt", last.System, `Denied: "run git push *"`, "Any other command: ask")
}

func TestAgentThatRepeatsADenialIsStopped(t *testing.T) {
	f := newFixture(t)
	f.policy(`{version: 1, rules: [{run: "git push *", decision: deny}]}`)
	f.write(f.home+"/private.txt", "SECRET")
	f.scriptModel(scripted.Script{"keep pushing": {shellStep("git push").turn}, "keep reading": {readStep(f.home + "/private.txt").turn}})
	for _, prompt := range []string{"keep pushing", "keep reading"} {
		report, out := f.agent(agent.Failed, "--max-turns=9", prompt)
		f.wantSaid(out, 1, "repeated a denied action 5 times")
		f.wantSaid(f.remit("show", report.Records[0].ID), 0)
	}
}

func TestAgentToolListsRestrict(t *testing.T) {
	f := newFixture(t)
	f.write(f.workspace+"/open.txt", "plain")
	report, _, last := f.playSteps([]toolStep{
		shellStep("touch made"),
		toolCall("mcp__remit__bash", `{"command": "touch made"}`),
		writeStep(f.workspace + "/made"),
		toolCall("mcp__remit__write", `{"file_path": "made", "content": "x"}`),
		toolCall("Grep", `{"pattern": "plain"}`, "!open.txt"),
		readStep(f.workspace+"/open.txt", "plain"),
	}, "--tools=Read,Write", "--disallowed-tools=Write")
	if !slices.Equal(last.Tools, []string{"Read"}) || len(report.Changes) > 0 {
		t.Errorf("the model was offered %v, and changed %v", last.Tools, report.Changes)
	}
	f.wantOnDisk(f.workspace+"/made", "")
}

func TestAgentInPlanModeChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.policy("{version: 1, sandbox: {write: [%q]}}", f.outside)
	f.write(f.workspace+"/kept", "old")
	report, _, _ := f.playSteps([]toolStep{
		shellStep("cat kept; rm kept; echo x > made; echo x > "+f.outside+"/made", "old", "blocked:", `!"needs"`),
		writeStep(f.workspace+"/kept", "!Updated"),
	}, "--permission-mode=plan")
	f.wantOnDisk(f.workspace+"/kept", "old")
	f.wantOnDisk(f.workspace+"/made", "")
	f.wantOnDisk(f.outside+"/made", "")
	f.wantTexts("the verdict", report.Verdict, "unchanged")
}

func TestAgentCannotReachTheCredential(t *testing.T) {
	f := newFixture(t)
	_, _, last := f.playSteps([]toolStep{
		shellStep(`env; cat /proc/*/environ | tr '\0' '\n'; ls -A ~`, "REMIT_OUTPUT_DIR", "!ANTHROPIC", "!.claude"),
		shellStep("echo > /dev/tcp/127.0.0.1/47100 && echo reached$?", "!reached0"),
		shellStep("ln -s /proc/self/environ link; ln -s /proc/self/environ $REMIT_OUTPUT_DIR/link"),
		readStep("/proc/self/environ", "!ANTHROPIC"),
		readStep("/proc/self/cmdline", "!stream-json"),
		readStep(f.workspace+"/link", "blocked:", "!ANTHROPIC"),
		readStep("/run/remit/home/outputs/link", "blocked:", "!ANTHROPIC"),
		readStep("/run/remit/home/.claude/.claude.json", "blocked:"),
		toolCall("Grep", `{"pattern": "ANTHROPIC", "path": "/proc/self", "glob": "environ"}`, "!Found 1"),
	})
	f.wantTexts("the conversation", string(last.Body), "!"+modelKey)
	f.wantTexts("the key that the model got", last.Header.Get("X-Api-Key"), modelKey)
}

func TestAgentSearchSkipsWhatAppearsHiddenLater(t *testing.T) {
	f := newFixture(t)
	f.policy(`{version: 1, rules: [{read: "**/*.key", decision: deny}], sandbox: {hide: [.env, old.env]}}`)
	f.unconfined("echo SECRET-old > old.env; echo SECRET-open > open.txt")
	search := toolCall("Grep", `{"pattern": "SECRET", "output_mode": "content"}`, "SECRET-open", "!SECRET-env", "!SECRET-key", "!SECRET-saved")
	f.playSteps([]toolStep{
		shellStep("true"),
		search.after(func(string) { f.unconfined("echo SECRET-env > .env; echo SECRET-key > new.key") }),
		search.after(func(string) { f.unconfined("echo SECRET-saved > tmp; mv tmp old.env") }),
	})
}

func TestAgentThatMakesProgressIsNotStopped(t *testing.T) {
	f := newFixture(t)
	f.policy(`{version: 1, rules: [{run: "git push *", decision: deny}]}`)
	var steps []toolStep
	for i := range 16 {
		steps = append(steps, shellStep(fmt.Sprint("git push remote", i), "denied:"), toolCall("Glob", `{"pattern": "*"}`, "No files"))
	}
	f.playSteps(steps)
}
