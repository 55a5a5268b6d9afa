//go:build linux

package agent

import (
	"os"
	"slices"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
)

// The CLI would drop the second cd, as it believes that it is there already, and the spaces.
func TestAgentInputArrivesAsWritten(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"WANDER": {
		scripted.Call("Bash", `{"command": "mkdir sub; cd sub"}`),
		scripted.Call("Bash", `{"command": "cd `+f.Workspace+` && pwd"}`),
		scripted.Call("Write", `{"file_path": "`+f.Workspace+`/a.txt", "content": "ends in spaces  \n"}`),
		scripted.Say("back"),
	}})
	first, _ := f.Agent(agent.Completed, "WANDER")
	if data, _ := os.ReadFile(f.Workspace + "/a.txt"); string(data) != "ends in spaces  \n" {
		t.Errorf("the file holds %q", data)
	}
	if again, _ := f.Agent(agent.Completed, "--resume", first.ID, "go on"); len(first.Changes) != 2 || !slices.Equal(again.Changes, first.Changes) {
		t.Errorf("the changes were %v, and after a resume %v", first.Changes, again.Changes)
	}
	if got := model.Requests()[2].ToolResults[1].Text; got != f.Workspace {
		t.Errorf("the shell is in %q", got)
	}
}

func TestAgentWritesItsOutputsUnasked(t *testing.T) {
	f := newFixture(t)
	f.Policy("outside: ask\n")
	f.ScriptModel(scripted.Script{"REPORT": {
		scripted.Call("Bash", `{"command": "echo done > \"$REMIT_OUTPUT_DIR/summary.md\""}`), scripted.Say("written"),
	}})
	if report, _ := f.Agent(agent.Completed, "--output", "summary.md", "REPORT"); len(report.Outputs) != 1 {
		t.Errorf("the outputs are %v", report.Outputs)
	}
}
