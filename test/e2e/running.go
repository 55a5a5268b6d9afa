//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
)

// A PausedRun is a script that waits in its function pause while the test plays the person.
type PausedRun struct {
	f     *Fixture
	Cmd   *exec.Cmd
	stdin io.Closer
}

// untilCovered waits until the sandbox has mounted over a path in the workspace.
const untilCovered = `covered() { until grep -q " $PWD/$1 " /proc/self/mountinfo; do :; done; }; `

func Pausing(script string) string { return untilCovered + "pause() { echo paused; read; }; " + script }

func (f *Fixture) RunToPause(script string) PausedRun {
	f.Helper()
	cmd := f.Command("run", "-c", Pausing(script))
	stdin, err := cmd.StdinPipe()
	f.Check(err)
	stdout, err := cmd.StdoutPipe()
	f.Check(errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	f.Check(err)
	return PausedRun{f, cmd, stdin}
}

func (p PausedRun) Finish() {
	p.f.Helper()
	p.f.Check(p.stdin.Close())
	if err := p.Cmd.Wait(); p.Cmd.ProcessState == nil {
		p.f.Fatal(err)
	}
}

func BashTCP(address string) string { return "/dev/tcp/" + strings.Replace(address, ":", "/", 1) }

// WantPrinted runs a script that must print exactly want.
func (f *Fixture) WantPrinted(script, want string) {
	f.Helper()
	if out := f.Remit("run", "-c", script); out.Stdout != want {
		f.Fatalf("%s\nprinted %q, want %q; status %d\n%s", script, out.Stdout, want, out.Status, out.Stderr)
	}
}

// A LiveRun is a remit whose command has printed "ready".
type LiveRun struct {
	*exec.Cmd
	f      *Fixture
	Stdin  io.WriteCloser
	Stdout *bufio.Reader
}

func (f *Fixture) StartLive(args ...string) *LiveRun {
	f.Helper()
	return f.StartLiveCommand(f.Command(args...))
}

// StartLiveCommand starts cmd, and waits until it has printed "ready".
func (f *Fixture) StartLiveCommand(cmd *exec.Cmd) *LiveRun {
	f.Helper()
	stdin, err := cmd.StdinPipe()
	f.Check(err)
	r, w, err := os.Pipe()
	f.Check(err)
	f.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	f.Check(cmd.Start())
	w.Close()
	run := &LiveRun{cmd, f, stdin, bufio.NewReader(r)}
	run.WantLine("ready")
	return run
}

func (r *LiveRun) WantLine(want string) {
	r.f.Helper()
	if line, err := r.Stdout.ReadString('\n'); strings.TrimSpace(line) != want {
		r.f.Fatalf("the command printed %q (%v), want %q", line, err, want)
	}
}

// WantEnd also waits for every process that holds the command's output.
func (r *LiveRun) WantEnd(status int) {
	r.f.Helper()
	err := r.Wait()
	if r.ProcessState.ExitCode() != status {
		r.f.Fatalf("remit ended with %v, want status %d", err, status)
	}
	if rest, err := io.ReadAll(r.Stdout); len(rest) > 0 || err != nil {
		r.f.Fatalf("the command went on to print %q (%v)", rest, err)
	}
}
