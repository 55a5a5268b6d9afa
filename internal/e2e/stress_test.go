//go:build linux

package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// TestStress is make stress at a small size.
func TestStress(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"storm -runs 36 -parallel 8", "host -calls 12", "faults -room 2", "races -races 1 -rounds 2"} {
		args := strings.Fields(flags)
		t.Run(args[0], func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), binDir+"/stress", append([]string{"-bin", binDir, "-only"}, args...)...).CombinedOutput()
			if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
