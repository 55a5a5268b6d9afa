//go:build linux

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	f.PrependPath(filepath.Dir(f.Peer("opencode")))
	play := func(runtime string) (out, reports string) {
		cmd := exec.CommandContext(t.Context(), program, "-remit", e2e.BinDir+"/remit", "-claude", f.Claude(), "-runtime", runtime)
		cmd.Dir, cmd.Env = f.Workspace, f.Env
		data, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", runtime, err, data)
		}
		summary := strings.Join(regexp.MustCompile(`(?m)^remit: .*`).FindAllString(string(data), -1), "\n")
		return string(data), regexp.MustCompile(`127.0.0.1:\d+|approve \w+|--since \w+|transcript is .*`).ReplaceAllString(summary, "…")
	}
	out, reports := play("claude")
	others := []string{"api", "acp"}
	if os.Getuid() == 0 {
		others = nil // The ordinary user compares them next.
	}
	for _, runtime := range others {
		if _, got := play(runtime); got != reports {
			t.Errorf("under %s the reports are\n%s\nand under claude\n%s", runtime, got, reports)
		}
	}
	rest := out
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
