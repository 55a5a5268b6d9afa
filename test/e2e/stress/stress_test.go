//go:build linux

package stress

import (
	"os"
	"os/exec"
	"path/filepath"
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

func TestKillWhileSavingACacheLeavesNothing(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.npm/_cacache/own", "")
	f.Succeed("run", "-c", "echo a > ~/.npm/_cacache/a")
	caches, err := filepath.Glob(f.Home + "/.cache/remit/homes/*/npm")
	f.Check(err)
	f.Write(caches[0]+"/.remit-saving/half", "")
	f.Succeed("run", "--", "true")
	if left, err := os.ReadDir(caches[0]); err != nil || len(left) != 1 || left[0].Name() != "a" {
		t.Errorf("the cache holds %v (%v)", left, err)
	}
}
