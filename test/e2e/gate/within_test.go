//go:build linux

package gate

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
	"github.com/remit/remit/test/e2e"
)

// newSplitWorkspace makes a repository that keeps a secret and its hooks in the folder app.
func newSplitWorkspace(t *testing.T) *fixture {
	f := newFixture(t)
	for _, name := range []string{"top", "app/secret", "app/fixed", "app/hooks/pre-commit", "lib/a", "vault/in/a", "vendor/a", "gen/a", ".claude/in/a"} {
		f.Write(f.Workspace+"/"+name, name+"\n")
	}
	f.Write(f.Workspace+"/remit.yaml", "sandbox: {hide: [app/secret, vault], protect: [app/fixed, vendor]}\nrules: [{edit: gen/**, decision: deny}]\n")
	git := exec.CommandContext(t.Context(), "sh", "-c", "git init -q && git config core.hooksPath app/hooks && mkdir -p .git/hooks")
	git.Dir, git.Env = f.Workspace, f.Env
	f.Check(git.Run())
	return f
}

func (f *fixture) gateWithin(dir string) *gate.Gate {
	f.Helper()
	g, err := f.OpenGate().Within(dir)
	f.Check(err)
	return g
}

func TestNarrowingOnlyTakesAway(t *testing.T) {
	for _, write := range []string{"", "lib", ".", ".."} {
		t.Run("write="+write, func(t *testing.T) {
			f := newSplitWorkspace(t)
			f.Env = append(f.Env, "REMIT_TOKEN=secret")
			f.Policy("sandbox: {env: [REMIT_*], write: [%s]}", write)
			rec, out := f.RunThrough(t.Context(), f.gateWithin("app"), `exec 2>/dev/null; pwd; cat ../top secret; git rev-parse --show-prefix
				for p in new fixed hooks/pre-commit .envrc ../top ../lib/a ../.git/new; do echo x >>$p && echo wrote $p; done
				mv ../app ../moved; echo "[$REMIT_TOKEN$REMIT_DATABASE]"`, gate.Setup{Env: []string{"REMIT_DATABASE=secret"}})
			if want := f.Workspace + "/app\ntop\napp/\nwrote new\nwrote hooks/pre-commit\nwrote .envrc\n[]\n"; out != want {
				t.Errorf("printed %q, want %q; %s", out, want, rec.Error)
			}
			if rec.Workspace != f.Workspace+"/app" || len(rec.Changes) != 1 || rec.Changes[0].Path != "new" || len(rec.Held) != 2 {
				t.Errorf("in %s: %s", rec.Workspace, e2e.Facts(rec))
			}
		})
	}
}

func TestNarrowingRefusesGuardedFolders(t *testing.T) {
	f := newSplitWorkspace(t)
	f.Check(errors.Join(os.Symlink(f.Outside, f.Workspace+"/away"), os.Symlink("vault", f.Workspace+"/link")))
	g := f.OpenGate()
	for dir, why := range map[string]string{
		"..": "outside", "away": "outside", "absent": "no such", "top": "not a directory", ".git": "git", ".git/hooks": "git", ".git/objects": "git",
		"app/hooks": "hooks", ".claude/in": "settings", "vault/in": "sandbox.hide", "link": "sandbox.hide", "vendor": "sandbox.protect", "gen": "edit rule",
	} {
		if _, err := g.Within(dir); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", dir, err, why)
		}
	}
	if same, err := g.Within(f.Workspace + "/app/.."); same != g {
		t.Errorf("the workspace itself gives another gate, %v", err)
	}
	app := f.gateWithin("app")
	if _, err := app.Within(f.Workspace); err == nil {
		t.Error("a narrowed gate was widened again")
	}
	if d, err := app.Check(action.Action{Argv: []string{"true"}, Needs: action.Needs{Write: []string{f.Workspace + "/lib"}}}); d.Effect != record.Deny {
		t.Errorf("a need in the rest of the workspace gives %+v, %v", d, err)
	}
}

func TestNarrowingOutlastsAnApproval(t *testing.T) {
	f := newSplitWorkspace(t)
	f.Policy("default: ask")
	out, err := os.Create(f.Root + "/out")
	f.Check(err)
	defer out.Close()
	store := approval.OpenStore(f.Outside, nil)
	asking := gate.Asking{Store: store, Wait: time.Minute, Waiting: func(req *approval.Request) {
		if _, err := store.Answer(req.ID, approval.Answer{Scope: approval.Once}); err != nil || slices.Contains(req.Scopes, approval.Always) {
			t.Errorf("the request offers %v; %v", req.Scopes, err)
		}
	}}
	rec, err := f.gateWithin("app").Run(t.Context(), action.Action{Argv: []string{"tee", "new", "fixed", "../top"}}, gate.Streams{Stdin: out, Stdout: out, Stderr: out, Asking: asking})
	f.Check(err)
	if got, want := e2e.Facts(rec), "blocked 1\nwrite "+f.Workspace+"/app/fixed\nwrite "+f.Workspace+"/top\ncreated new\n"; got != want || rec.Approval == nil {
		t.Errorf("the record says\n%swant\n%s%s", got, want, rec.Error)
	}
	if out := f.Remit("approvals", "--all"); out.Status != 0 || strings.Contains(out.Stdout, "tee") {
		t.Errorf("the user's own requests are %+v", out)
	}
}
