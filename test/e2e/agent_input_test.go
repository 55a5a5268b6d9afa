//go:build linux

package e2e

import (
	"os"
	"slices"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

// The CLI would drop the second cd, as it believes that it is there already, and the spaces.
func TestAgentInputArrivesAsWritten(t *testing.T) {
	f := newFixture(t)
	model := f.scriptModel(scripted.Script{"WANDER": {
		scripted.Call("Bash", `{"command": "mkdir sub; cd sub"}`),
		scripted.Call("Bash", `{"command": "cd `+f.workspace+` && pwd"}`),
		scripted.Call("Write", `{"file_path": "`+f.workspace+`/a.txt", "content": "ends in spaces  \n"}`),
		scripted.Say("back"),
	}})
	first, _ := f.agent(agent.Completed, "WANDER")
	if data, _ := os.ReadFile(f.workspace + "/a.txt"); string(data) != "ends in spaces  \n" {
		t.Errorf("the file holds %q", data)
	}
	if again, _ := f.agent(agent.Completed, "--resume", first.ID, "go on"); len(first.Changes) != 2 || !slices.Equal(again.Changes, first.Changes) {
		t.Errorf("the changes were %v, and after a resume %v", first.Changes, again.Changes)
	}
	if got := model.Requests()[2].ToolResults[1].Text; got != f.workspace {
		t.Errorf("the shell is in %q", got)
	}
}

func TestAgentWritesItsOutputsUnasked(t *testing.T) {
	f := newFixture(t)
	f.policy("outside: ask\n")
	f.scriptModel(scripted.Script{"REPORT": {
		scripted.Call("Bash", `{"command": "echo done > \"$REMIT_OUTPUT_DIR/summary.md\""}`), scripted.Say("written"),
	}})
	if report, _ := f.agent(agent.Completed, "--output", "summary.md", "REPORT"); len(report.Outputs) != 1 {
		t.Errorf("the outputs are %v", report.Outputs)
	}
}
