//go:build linux

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

// newSplitWorkspace makes a repository that keeps a secret and its hooks in the folder app.
func newSplitWorkspace(t *testing.T) *fixture {
	f := newFixture(t)
	for _, name := range []string{"top", "app/secret", "app/fixed", "app/hooks/pre-commit", "lib/a", "vault/in/a", "vendor/a", "gen/a", ".claude/in/a"} {
		f.write(f.workspace+"/"+name, name+"\n")
	}
	f.write(f.workspace+"/remit.yaml", "sandbox: {hide: [app/secret, vault], protect: [app/fixed, vendor]}\nrules: [{edit: gen/**, decision: deny}]\n")
	git := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git config core.hooksPath app/hooks && mkdir -p .git/hooks")
	git.Dir, git.Env = f.workspace, f.env
	f.check(git.Run())
	return f
}

func (f *fixture) gateWithin(dir string) *gate.Gate {
	f.Helper()
	g, err := f.openGate().Within(dir)
	f.check(err)
	return g
}

func TestNarrowingOnlyTakesAway(t *testing.T) {
	for _, write := range []string{"", "lib", ".", ".."} {
		t.Run("write="+write, func(t *testing.T) {
			f := newSplitWorkspace(t)
			f.env = append(f.env, "REMIT_TOKEN=secret")
			f.policy("sandbox: {env: [REMIT_*], write: [%s]}", write)
			rec, out := f.runThrough(t.Context(), f.gateWithin("app"), `exec 2>/dev/null; pwd; cat ../top secret; git rev-parse --show-prefix
				for p in new fixed hooks/pre-commit .envrc ../top ../lib/a ../.git/new; do echo x >>$p && echo wrote $p; done
				mv hooks moved; mv ../app ../moved; echo "[$REMIT_TOKEN$REMIT_DATABASE]"`, gate.Setup{Env: []string{"REMIT_DATABASE=secret"}})
			if want := f.workspace + "/app\ntop\napp/\nwrote new\n[]\n"; out != want {
				t.Errorf("printed %q, want %q; %s", out, want, rec.Error)
			}
			if rec.Workspace != f.workspace+"/app" || len(rec.Changes) != 1 || rec.Changes[0].Path != "new" {
				t.Errorf("in %s: %s", rec.Workspace, facts(rec))
			}
		})
	}
}

func TestNarrowingRefusesGuardedFolders(t *testing.T) {
	f := newSplitWorkspace(t)
	f.check(errors.Join(os.Symlink(f.outside, f.workspace+"/away"), os.Symlink("vault", f.workspace+"/link")))
	g := f.openGate()
	for dir, why := range map[string]string{
		"..": "outside", "away": "outside", "absent": "no such", "top": "not a directory", ".git": "git", ".git/hooks": "git", ".git/objects": "git",
		"app/hooks": "hooks", ".claude/in": "settings", "vault/in": "sandbox.hide", "link": "sandbox.hide", "vendor": "sandbox.protect", "gen": "edit rule",
	} {
		if _, err := g.Within(dir); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", dir, err, why)
		}
	}
	if same, err := g.Within(f.workspace + "/app/.."); same != g {
		t.Errorf("the workspace itself gives another gate, %v", err)
	}
	app := f.gateWithin("app")
	if _, err := app.Within(f.workspace); err == nil {
		t.Error("a narrowed gate was widened again")
	}
	if d, err := app.Check(action.Action{Argv: []string{"true"}, Needs: action.Needs{Write: []string{f.workspace + "/lib"}}}); d.Effect != record.Deny {
		t.Errorf("a need in the rest of the workspace gives %+v, %v", d, err)
	}
}

func TestNarrowingOutlastsAnApproval(t *testing.T) {
	f := newSplitWorkspace(t)
	f.policy("default: ask")
	out, err := os.Create(f.root + "/out")
	f.check(err)
	defer out.Close()
	keeper := approval.OpenStore(f.outside, nil)
	asking := gate.Asking{Keeper: keeper, Wait: time.Minute, Waiting: func(req *approval.Request) {
		if _, err := keeper.Answer(req.ID, approval.Answer{Scope: approval.Once}); err != nil || slices.Contains(req.Scopes, approval.Always) {
			t.Errorf("the request offers %v; %v", req.Scopes, err)
		}
	}}
	rec, err := f.gateWithin("app").Run(t.Context(), action.Action{Argv: []string{"tee", "new", "fixed", "../top"}}, gate.Streams{Stdin: out, Stdout: out, Stderr: out, Asking: asking})
	f.check(err)
	if got, want := facts(rec), "blocked 1\nwrite "+f.workspace+"/app/fixed\nwrite "+f.workspace+"/top\ncreated new\n"; got != want || rec.Approval == nil {
		t.Errorf("the record says\n%swant\n%s%s", got, want, rec.Error)
	}
	if out := f.remit("approvals", "--all"); out.status != 0 || strings.Contains(out.stdout, "tee") {
		t.Errorf("the user's own requests are %+v", out)
	}
}
