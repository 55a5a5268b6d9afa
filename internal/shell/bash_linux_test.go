package shell

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestAgainstBash runs generated scripts with stand-in programs that log how
// they were started. Each start must have been predicted.
func TestAgainstBash(t *testing.T) {
	const scripts = 400
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	bin, dir := filepath.Join(root, "bin"), filepath.Join(root, "ws")
	for _, d := range []string{bin, filepath.Join(dir, "sub", "sub")} {
		if err := os.MkdirAll(d, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for name, status := range map[string]string{"pa": "0", "pb": "0", "pf": "1"} {
		standIn := "#!/bin/sh\nl=\"$PWD|${0##*/}\"; for a; do l=\"$l|$a\"; done; printf '%s\\0' \"$l\" >&9; exit " + status + "\n"
		if err := os.WriteFile(filepath.Join(bin, name), []byte(standIn), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	env := Env{Dir: dir, Home: dir, Path: bin + ":/usr/bin:/bin"}
	random := rand.New(rand.NewPCG(1, 2))
	judged, starts := 0, 0
	for range scripts {
		script := "x=pa y='pb w'\n" + generate(random, 3) + "\n" + generate(random, 2) + "\npa \"$x\" $y"
		parts := analyzeScript(t, script, env)
		if hasUnknown(parts) {
			continue
		}
		judged++
		for _, line := range startedBy(t.Context(), t, script, env) {
			starts++
			started := strings.Split(line, "|")
			if !slices.ContainsFunc(parts, func(p Part) bool {
				return p.Kind == Command && !p.Harmless && (p.Dir == "" || p.Dir == started[0]) && predicts(p.Argv, started[1:])
			}) {
				t.Errorf("script:\n%s\nstarted %q, but the analysis has only %s", script, started, summary(parts))
			}
		}
	}
	if judged < scripts*2/3 || starts < 2*judged {
		t.Errorf("only %d of %d scripts are fully known, with %d starts", judged, scripts, starts)
	}
}

// startedBy returns the log of the stand-ins. It comes through a pipe, which
// closes only when background commands have ended too.
func startedBy(ctx context.Context, t *testing.T, script string, env Env) []string {
	cmd := exec.CommandContext(ctx, "bash", bashArgv("exec 9>&1 >/dev/null\n" + script)[1:]...)
	cmd.Dir, cmd.Env = env.Dir, []string{"PATH=" + env.Path, "HOME=" + env.Home}
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

func predicts(argv []Word, args []string) bool {
	if len(argv) == 0 {
		return len(args) == 0
	}
	w := argv[0]
	fits := len(args) > 0 && (args[0] == w.Text || w.Open && strings.HasPrefix(args[0], w.Text))
	if !w.Many {
		return fits && predicts(argv[1:], args[1:])
	}
	for n := range len(args) + 1 {
		if (n == 0 || fits) && predicts(argv[1:], args[n:]) {
			return true
		}
	}
	return false
}
