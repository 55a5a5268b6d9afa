//go:build linux

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// The example checks its own reports. This checks what its reader sees.
func TestExampleRepairsThePreviewCache(t *testing.T) {
	f := newFixture(t)
	// The first run of the tests builds it, for the ordinary user of the second too.
	program := filepath.Dir(e2e.BinDir) + "/preview-cache"
	if _, err := os.Stat(program); err != nil {
		build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", program, "../../../examples/preview-cache")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), t.Output()
		f.Check(build.Run())
	}
	cmd := exec.CommandContext(t.Context(), program, "-remit", e2e.BinDir+"/remit", "-claude", f.Claude())
	cmd.Dir, cmd.Env = f.Workspace, f.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rest := string(out)
	for _, want := range []string{
		"The model is scripted",
		"completed: changed, not verified", "blocked network 127.0.0.1:",
		"$ remit approve", "completed: verified",
		"not ok", "each locale has its own preview",
		"The model is scripted",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order:\n%s", want, out)
		}
	}
}
