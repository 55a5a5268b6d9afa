package shell

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// A bench holds stub programs that log how they were started.
type bench struct{ bin string }

func newBench(t testing.TB) bench {
	b := bench{t.TempDir()}
	for name, status := range map[string]string{"pa": "0", "pb": "0", "pf": "1"} {
		stub := "#!/bin/sh\nl=\"$PWD|${0##*/}\"; for a; do l=\"$l|$a\"; done; printf '%s\\0' \"$l\" >&9; exit " + status + "\n"
		if err := os.WriteFile(filepath.Join(b.bin, name), []byte(stub), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

// try runs a generated script, unless some of it is unknown. Each start and
// each new file must have been predicted.
func (b bench) try(t *testing.T, random *rand.Rand) (judged bool, starts, writes int) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.MkdirAll(filepath.Join(dir, "sub", "sub"), 0o755)); err != nil {
		t.Fatal(err)
	}
	env := Env{Dir: dir, Home: dir, Path: b.bin + ":/usr/bin:/bin"}
	script := "x=pa y='pb w'\n" + generate(random, 3) + "\n" + generate(random, 2) + "\npa \"$x\" $y"
	parts := analyzeScript(t, script, env)
	if hasUnknown(parts) {
		return false, 0, 0
	}
	log := startedBy(t.Context(), t, script, env)
	for _, line := range log {
		started := strings.Split(line, "|")
		if !slices.ContainsFunc(parts, func(p Part) bool {
			return p.Kind == Command && !p.Harmless && (p.Dir == "" || p.Dir == started[0]) && predicts(p.Argv, started[1:])
		}) {
			t.Errorf("script:\n%s\nstarted %q, but the analysis has only %s", script, started, summary(parts))
		}
	}
	files, _ := doublestar.FilepathGlob(dir+"/**", doublestar.WithFilesOnly())
	for _, file := range files {
		if !slices.ContainsFunc(parts, func(p Part) bool { return p.Kind == Write && (p.Path == "" || p.Path == file) }) {
			t.Errorf("script:\n%s\nwrote %q, but the analysis has only %s", script, file, summary(parts))
		}
	}
	return true, len(log), len(files)
}

func TestAgainstBash(t *testing.T) {
	const scripts = 400
	b, random := newBench(t), rand.New(rand.NewPCG(1, 2))
	var judged, starts, writes int
	for range scripts {
		if ok, started, wrote := b.try(t, random); ok {
			judged, starts, writes = judged+1, starts+started, writes+wrote
		}
	}
	if judged < scripts*2/3 || starts < 2*judged || writes < judged/4 {
		t.Errorf("only %d of %d scripts are fully known, with %d starts and %d writes", judged, scripts, starts, writes)
	}
}

// FuzzAgainstBash varies only the generator's seed, since the scripts really run.
func FuzzAgainstBash(f *testing.F) {
	b := newBench(f)
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { b.try(t, rand.New(rand.NewPCG(seed, 0))) })
}

// startedBy returns the log of the stubs. It comes through a pipe, which
// closes only when background commands have ended too.
func startedBy(ctx context.Context, t *testing.T, script string, env Env) []string {
	// A script that bash misreads may never end.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", bashArgv("exec 9>&1 >/dev/null\n" + script)[1:]...)
	cmd.Dir, cmd.Env = env.Dir, []string{"PATH=" + env.Path, "HOME=" + env.Home}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var out strings.Builder
	cmd.Stdout = &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()
	if err := cmd.Wait(); ctx.Err() != nil {
		t.Fatalf("script:\n%s\ndid not end: %v", script, err)
	}
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 })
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
