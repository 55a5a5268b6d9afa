//go:build linux

package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func TestAgentOutputSchema(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(scripted.Script{
		"fitting": {scripted.Call("StructuredOutput", `{"count": 3}`), scripted.Say("done")},
		"wrong":   {scripted.Call("StructuredOutput", `{"count": "three"}`), scripted.Say("done")},
		"silent":  {scripted.Say(`{"count": 3}`)},
	})
	f.Policy("{version: 1, default: deny}") // Giving the answer is no action.
	const schema = `--output-schema={"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}}`
	_, out := f.Agent(agent.Completed, schema, "fitting")
	f.WantSaid(out, 0, `{"count":3}`)
	for _, prompt := range []string{"wrong", "silent"} {
		if report, out := f.Agent(agent.InvalidOutput, schema, prompt); out.Status != 1 || string(report.Output) != "null" {
			t.Errorf("%s: status %d, output %s", prompt, out.Status, report.Output)
		}
	}
}

func TestAgentEndsEarly(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"busy": {e2e.ShellStep("true").Turn}, "slow": {e2e.ShellStep("sleep 600").Turn}, "rejected": {{Status: 400}}})
	report, out := f.Agent(agent.TurnsExhausted, "--max-turns=2", "--verify=true", "busy")
	if n := len(model.Requests()); n != 2 || out.Status != 1 || report.Verification.Status != agent.NotRun {
		t.Errorf("%d requests, status %d, verification %+v", n, out.Status, report.Verification)
	}
	_, out = f.Agent(agent.TimedOut, "--timeout=1s", "slow")
	f.WantSaid(out, 1, "time limit of 1s")
	_, out = f.Agent(agent.Failed, "rejected")
	f.WantSaid(out, 1, "scripted error 400")
}

func TestAgentMendsWhatItsCheckFinds(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"the task": {
		scripted.Say("all tests pass"),
		e2e.ShellStep("echo summary > $REMIT_OUTPUT_DIR/summary.md").Turn, scripted.Say("now they do"),
		e2e.ShellStep("touch fixed").Turn, scripted.Say("really"),
	}})
	verify := "--verify=ln -sf /etc/passwd $REMIT_OUTPUT_DIR/summary.md 2>/dev/null; ls fixed"
	report, out := f.Agent(agent.Completed, "--output=summary.md", verify, "--max-attempts=3", "the task")
	f.WantSaid(out, 0, "completed: verified")
	f.WantTexts("the feedback", string(e2e.NewestRequest(model).Body), "no regular file summary.md", "cannot access")
	if report.Attempts != 3 || len(report.Outputs) != 1 {
		t.Fatalf("%d attempts gave %v", report.Attempts, report.Outputs)
	}
	f.WantOnDisk(report.Outputs[0], "summary\n")
}

func TestAgentAsACommand(t *testing.T) {
	f := newFixture(t)
	script := func(want agent.Outcome, script string, args ...string) (*agent.Report, e2e.Output) {
		return f.Agent(want, append(args, "--runtime=command", "--command="+script, "the prompt")...)
	}
	for verify, want := range map[string]agent.Status{"test -s made": agent.Passed, "false": agent.CheckFailed, "touch " + f.Outside + "/x": agent.CheckBlocked} {
		report, out := script(agent.Completed, "tee -a made", "--verify="+verify)
		if report.Verification.Status != want || (out.Status == 0) != (want == agent.Passed) || report.Result != "the prompt" || len(report.Changes) != 1 {
			t.Errorf("%s: status %d, %+v", verify, out.Status, report)
		}
	}
	_, out := script(agent.Failed, "echo it broke >&2; exit 3")
	f.WantSaid(out, 1, "status 3: it broke")
	script(agent.InvalidOutput, "ln -s /etc/passwd $REMIT_OUTPUT_DIR/a", "--output=a")
	script(agent.InvalidOutput, "echo []", `--output-schema={"type": "object"}`)
	script(agent.TimedOut, "sleep 600", "--timeout=200ms")

	model := f.ScriptModel(scripted.Script{"the prompt": {scripted.Say("from the model")}})
	report, _ := script(agent.Completed, `env; curl -sS $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
		-d '{"model": "claude-haiku-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "the prompt"}]}'`)
	f.WantTexts("the result", report.Result, "from the model", "!"+e2e.ModelKey)
	if report.CostUSD == 0 || len(model.Requests()) != 1 {
		t.Errorf("%d requests cost $%v", len(model.Requests()), report.CostUSD)
	}
}

func TestAgentResumesAndPrintsLines(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"the task": {e2e.ShellStep("echo remembered").Turn, scripted.Say("first"), scripted.Say("second")}})
	first, out := f.Agent(agent.Completed, "--json", "the task")
	var kinds []string
	for line := range strings.Lines(out.Stdout) {
		var event agent.Event
		f.Check(json.Unmarshal([]byte(line), &event))
		kinds = append(kinds, event.Kind)
	}
	if got, want := strings.Join(kinds, " "), "start notice prompt tool_use record tool_result text end report"; got != want || out.Stderr != "" {
		t.Errorf("the lines are %q, want %q\n%s", got, want, out.Stderr)
	}
	second, _ := f.Agent(agent.Completed, "--resume="+first.ID, "go on")
	f.WantTexts("the resumed run", fmt.Sprint(second.Result, e2e.NewestRequest(model).ToolResults), "second", "remembered")
	transcript, err := os.ReadFile(second.Transcript)
	f.Check(err)
	f.WantTexts("the transcript", string(transcript), "the task", "go on", "!"+e2e.ModelKey)
	f.WantSaid(f.Remit("agent", "--resume="+first.ID, "--workspace="+f.Outside, "go on"), 125, "resume it there")
}

func TestAgentLeavesNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFixture(t)
			f.Check(syscall.Mkfifo(f.Workspace+"/held", 0o600))
			f.ScriptModel(scripted.Script{"the task": {
				e2e.ToolCall("Bash", `{"command": "sleep 600", "run_in_background": true}`).Turn,
				e2e.ShellStep("exec 3> held; setsid sleep 600 & sleep 600").Turn,
			}})
			cmd := f.Command("agent", "--report", f.Root+"/report.json", "the task")
			f.Check(cmd.Start())
			held, err := os.Open(f.Workspace + "/held")
			f.Check(err)
			defer held.Close()
			if len(f.workspaceProcesses()) < 4 {
				t.Errorf("want remit, the CLI, the job and the command, got %q", f.workspaceProcesses())
			}
			f.Check(cmd.Process.Signal(signal))
			if err := cmd.Wait(); err == nil || signal == syscall.SIGINT && f.Report().Outcome != agent.Cancelled {
				t.Errorf("remit ended with %v, and no report of a cancellation", err)
			}
			_, err = io.Copy(io.Discard, held)
			f.Check(err)
			// Nothing signals the end of a process that is not a child.
			for deadline := time.Now().Add(time.Minute); len(f.workspaceProcesses()) > 0; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("still running: %q", f.workspaceProcesses())
				}
			}
		})
	}
}

// workspaceProcesses lists the processes whose directory is the workspace.
func (f *fixture) workspaceProcesses() (found []string) {
	links, err := filepath.Glob("/proc/[0-9]*/cwd")
	f.Check(err)
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == f.Workspace {
			found = append(found, filepath.Dir(link))
		}
	}
	return found
}
