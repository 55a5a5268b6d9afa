package policy

import (
	"slices"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
)

func TestARuleCalledDefaultIsARule(t *testing.T) {
	workspace := newWorkspace(t)
	p := mustParse(t, workspace, `rules: [{id: default, tool: "*", decision: deny}]`)
	for _, tool := range []action.Tool{{Name: "Bash"}, {Name: "Write", Kind: "edit", Subject: workspace + "/a"}} {
		d, err := p.Decide(action.Action{Tool: &tool}, shell.Env{})
		if err != nil || d.Effect != record.Deny {
			t.Errorf("%s gets %+v, %v", tool.Name, d, err)
		}
	}
}

func TestAGrantLeavesASecretAmongTheHiddenPaths(t *testing.T) {
	p := mustParse(t, newWorkspace(t), `sandbox: {http: [{host: a.example.test, secret: {file: /srv/token}}]}`)
	p = p.WithGrants([]AccessGrant{{Access: action.Access{Sign: true}, ID: "g", Scope: "session"}})
	if !p.Sandbox.Sign || !slices.Equal(Values(p.Sandbox.Hide), []string{"/srv/token"}) {
		t.Errorf("got %+v", p.Sandbox)
	}
}
