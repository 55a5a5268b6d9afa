//go:build linux

package agent

import (
	"path/filepath"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func TestAgentsKeepTheirOwnTmpAndShareOutputs(t *testing.T) {
	f := newFixture(t)
	f.JustWorks("touch /tmp/users")
	model := f.ScriptModel(scripted.Script{
		"PARENT": {e2e.ShellCall("touch /tmp/parents"), e2e.Delegate("CHILD"), e2e.ShellCall("ls /tmp $REMIT_OUTPUT_DIR"), scripted.Say("done")},
		"CHILD":  {e2e.ShellCall("touch /tmp/childs $REMIT_OUTPUT_DIR/part; ls /tmp"), scripted.Say("made")},
	})
	f.Agent(agent.Completed, "--output=part", "--verify=test ! -e /tmp/parents", "PARENT")
	f.WantTexts("the child's", f.Told(model, "CHILD")[0].Text, "childs", "!parents", "!users")
	f.WantTexts("the parent's", f.Told(model, "PARENT")[2].Text, "parents", "part", "!childs", "!users")
	if left, _ := filepath.Glob(f.Home + "/.cache/remit/sessions-v1/*/tmp/*"); len(left) != 1 {
		t.Errorf("want only the user's file to be left, got %q", left)
	}
}
