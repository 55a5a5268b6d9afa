//go:build linux

package sandbox

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// The person, or a subagent's parent, adds and removes worktrees while commands start.
func TestWorktreesComeAndGo(t *testing.T) {
	f := e2e.NewFixture(t)
	f.Unconfined("git init -q && git commit -q --allow-empty -m first")
	churn := exec.CommandContext(t.Context(), "sh", "-ec", `until [ -e "$1/stop" ]; do
		git worktree add -q --detach "$1/tree"; git -C "$1/tree" rev-parse HEAD >/dev/null; git worktree remove "$1/tree"
	done`, "sh", f.Outside)
	var said strings.Builder
	churn.Dir, churn.Env, churn.Stderr = f.Workspace, f.Env, &said
	f.Check(churn.Start())
	for range 25 {
		f.Succeed("run", "-c", "touch made; rm made")
	}
	f.Write(f.Outside+"/stop", "")
	if err := churn.Wait(); err != nil {
		t.Errorf("git outside the sandbox: %v: %s", err, &said)
	}
}
