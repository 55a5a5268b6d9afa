//go:build linux

package e2e

import (
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/scripted"
)

// The CLI would drop the second cd, as it believes that it is there already.
func TestAgentReturnsToTheWorkspace(t *testing.T) {
	f := newFixture(t)
	model := f.scriptModel(scripted.Script{"WANDER": {
		scripted.Call("Bash", `{"command": "mkdir sub; cd sub"}`),
		scripted.Call("Bash", `{"command": "cd `+f.workspace+` && pwd"}`),
		scripted.Say("back"),
	}})
	f.agent(agent.Completed, "WANDER")
	if got := model.Requests()[2].ToolResults[1].Text; got != f.workspace {
		t.Errorf("the shell is in %q", got)
	}
}
