//go:build linux

package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
)

// wantPrinted runs a script that must print exactly want.
func (f *fixture) wantPrinted(script, want string) {
	f.Helper()
	if out := f.remit("run", "-c", script); out.stdout != want {
		f.Fatalf("%s\nprinted %q, want %q; status %d\n%s", script, out.stdout, want, out.status, out.stderr)
	}
}

// A liveRun is a remit whose command has printed "ready".
type liveRun struct {
	*exec.Cmd
	f      *fixture
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

func (f *fixture) startLive(args ...string) *liveRun {
	f.Helper()
	cmd := f.command(args...)
	stdin, err := cmd.StdinPipe()
	f.check(err)
	r, w, err := os.Pipe()
	f.check(err)
	f.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	f.check(cmd.Start())
	w.Close()
	run := &liveRun{cmd, f, stdin, bufio.NewReader(r)}
	run.wantLine("ready")
	return run
}

func (r *liveRun) wantLine(want string) {
	r.f.Helper()
	if line, err := r.stdout.ReadString('\n'); strings.TrimSpace(line) != want {
		r.f.Fatalf("the command printed %q (%v), want %q", line, err, want)
	}
}

// wantEnd also waits for every process that holds the command's output.
func (r *liveRun) wantEnd(status int) {
	r.f.Helper()
	err := r.Wait()
	if r.ProcessState.ExitCode() != status {
		r.f.Fatalf("remit ended with %v, want status %d", err, status)
	}
	if rest, err := io.ReadAll(r.stdout); len(rest) > 0 || err != nil {
		r.f.Fatalf("the command went on to print %q (%v)", rest, err)
	}
}
