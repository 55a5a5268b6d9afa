package policy

import (
	"os"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
)

func TestALinkOnPATHHidesNoProgram(t *testing.T) {
	workspace := newWorkspace(t)
	check(t, os.Symlink("/usr/bin/env", workspace+"/sub/look"))
	p := mustParse(t, workspace, `default: ask
rules: [{run: ["look *", "ln *", "later *"], decision: allow}, {run: "env -0", decision: deny}]`)
	for script, want := range map[string]record.Effect{
		"look":     record.Ask,
		"look -0":  record.Deny,
		"later -0": record.Allow,
		"ln -s /usr/bin/env sub/later && later -0": record.Deny,
	} {
		d, err := p.Decide(action.FromScript(script), shell.Env{Path: workspace + "/sub:/usr/bin"})
		if err != nil || d.Effect != want {
			t.Errorf("%s: got %+v, %v; want %s", script, d, err, want)
		}
	}
}

func TestAGlobWithAnEscapeFollowsLinks(t *testing.T) {
	workspace := newWorkspace(t)
	check(t, os.Symlink("sub", workspace+"/a b"))
	p := mustParse(t, workspace, `rules: {edit: 'a\ b/*.key', decision: deny}`)
	if d := p.DecideAccess(Edit, "sub/x.key"); d.Effect != record.Deny {
		t.Errorf("got %+v", d)
	}
}
