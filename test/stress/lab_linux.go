package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// waitLimit is how long anything may take before it counts as hung.
const waitLimit = 2 * time.Minute

// A lab is a user's machine. Its root holds home, state, cache, tmp, outside and the workspace ws.
type lab struct {
	root, bin, level string
	// home is what HOME names. It is the folder home, or the root, which puts the workspace in it.
	home string
}

func (t *trial) newLab() *lab {
	root, err := os.MkdirTemp(t.scratch, "lab-")
	check(err)
	l := &lab{root: root, bin: t.bin, level: t.level, home: root + "/home"}
	for _, dir := range []string{"state", "cache", "tmp", "outside", "ws"} {
		check(os.Mkdir(l.path(dir), 0o755))
	}
	l.write("home/.npm/_cacache/index-v5/0", "") // A sandbox's own cache lies over the user's.
	l.policy("watch: all")
	return l
}

func (l *lab) path(name string) string { return filepath.Join(l.root, name) }

func (l *lab) write(name, text string) {
	check(errors.Join(os.MkdirAll(filepath.Dir(l.path(name)), 0o755), os.WriteFile(l.path(name), []byte(text), 0o644)))
}

// policy sets the sandbox keys of the user's policy.
func (l *lab) policy(format string, args ...any) {
	l.write("home/.config/remit/policy.yaml", fmt.Sprintf("version: 1\nsandbox: {level: %s, %s}\n", l.level, fmt.Sprintf(format, args...)))
}

// command prepares remit in a workspace.
func (l *lab) command(workspace string, args ...string) *exec.Cmd {
	cmd := exec.Command(l.bin+"/remit", args...)
	cmd.Dir, cmd.Env = l.path(workspace), []string{
		"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "REMIT_NO_PROMPT=1", "HOME=" + l.home, "XDG_CONFIG_HOME=" + l.path("home/.config"),
		"XDG_STATE_HOME=" + l.path("state"), "XDG_CACHE_HOME=" + l.path("cache"), "TMPDIR=" + l.path("tmp"),
	}
	return cmd
}

// remit runs a command that needs no workspace, to its end.
func (l *lab) remit(args ...string) ending { return start(l.command("outside", args...)).wait() }

// records returns the log, which must be whole.
func (l *lab) records() (records []*record.Record, wrong findings) {
	end := l.remit("log", "--all", "--json")
	err := json.Unmarshal([]byte(end.stdout), &records)
	wrong.addIf(err != nil || end.status != 0 || end.stderr != "", "the log is not whole (%v): status %d, %q", err, end.status, end.stderr)
	return records, wrong
}

// A process is a started program. A stream that its command leaves unset is a pipe to it.
type process struct {
	cmd      *exec.Cmd
	stdin    io.WriteCloser
	stdout   *bufio.Reader
	stderr   strings.Builder
	pipe     *os.File
	watchdog *time.Timer
}

// An ending is what a user sees of a program. As in a shell, a signal makes the status 128 plus its number.
type ending struct {
	stdout, stderr string
	status         int
	signalled      bool
	// hung is set if it outlasted waitLimit, or left something that kept its output open.
	hung bool
}

func start(cmd *exec.Cmd) *process {
	out, in, err := os.Pipe()
	check(err)
	defer in.Close()
	p := &process{cmd: cmd, stdout: bufio.NewReader(out), pipe: out}
	if cmd.Stdout == nil {
		cmd.Stdout = in
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = waitLimit
	p.stdin, err = cmd.StdinPipe()
	check(err)
	// A suite's right to mount must not pass to remit, and capabilities belong to a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	check(errors.Join(unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), cmd.Start()))
	p.watchdog = time.AfterFunc(waitLimit, func() {
		_ = cmd.Process.Kill() // It may have ended, and left its output to another.
		out.Close()
	})
	return p
}

// awaitOutput reports whether the process printed anything before its output closed.
func (p *process) awaitOutput() bool {
	_, err := p.stdout.Peek(1)
	return err == nil
}

// wait ends the process's input, and returns when it and its output have ended.
func (p *process) wait() ending {
	p.stdin.Close()
	defer p.pipe.Close()
	out, _ := io.ReadAll(p.stdout) // Only the watchdog makes it fail.
	_ = p.cmd.Wait()               // The state says the same.
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	end := ending{stdout: string(out), stderr: p.stderr.String(), status: status.ExitStatus(), signalled: status.Signaled(), hung: !p.watchdog.Stop()}
	if end.signalled {
		end.status = 128 + int(status.Signal())
	}
	return end
}

// flaws returns what no ending may show.
func (e ending) flaws() (wrong findings) {
	wrong.addIf(e.hung, "it hung, or its output stayed open")
	wrong.addIf(strings.Contains(e.stderr, "goroutine "), "a stack trace: %q", e.stderr)
	return wrong
}

// messages returns the lines that remit itself printed.
func (e ending) messages() (lines []string) {
	for line := range strings.Lines(e.stderr) {
		if strings.HasPrefix(line, "remit: ") {
			lines = append(lines, line)
		}
	}
	return lines
}
