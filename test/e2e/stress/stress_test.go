//go:build linux

package stress

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// TestStress is make stress at a small size.
func TestStress(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"storm -runs 36 -parallel 8", "host -calls 12", "faults -room 2", "races -races 1 -rounds 2"} {
		args := strings.Fields(flags)
		t.Run(args[0], func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), e2e.BinDir+"/stress", append([]string{"-bin", e2e.BinDir, "-only"}, args...)...).CombinedOutput()
			if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestAKilledRunLeavesNothingInACache(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.npm/_cacache/own", "")
	f.Succeed("run", "-c", "echo >~/.npm/_cacache/whole")
	killed := f.StartLive("run", "-c", "echo >~/.npm/_cacache/half; echo ready; read")
	running := e2e.ProcessesUnder(killed.Process.Pid)
	f.Check(killed.Process.Kill())
	killed.WantEnd(-1)
	f.AwaitGone(running)
	const find = "find ~/.cache/remit -name work -prune -o -name half -print"
	if f.Unconfined(find) == "" {
		t.Fatal("the killed run has left nothing to clear")
	}
	f.WantPrinted("ls ~/.npm/_cacache", "own\nwhole\n")
	if left := f.Unconfined(find); left != "" {
		t.Errorf("the next run has left %s", left)
	}
}
