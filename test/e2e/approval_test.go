//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/gate/approval"
)

// ask runs a command that must ask, and returns its request.
func (f *fixture) ask(args ...string) string {
	f.Helper()
	f.remit(args...)
	f.wantLast("approval_unavailable 126")
	return f.last().Approval.Request
}

func (f *fixture) approve(id string) {
	f.Helper()
	if out := f.remit("approve", id); out.status != 0 {
		f.Fatal(out.stderr)
	}
}

func (f *fixture) uses() int {
	data, _ := os.ReadFile(f.workspace + "/uses") // It is absent before the first.
	return strings.Count(string(data), "\n")
}

func newAskingConsole(t *testing.T) *console {
	c := newConsole(t)
	c.policy("default: ask\n")
	c.press("unset REMIT_NO_PROMPT\r", consolePrompt)
	return c
}

func TestPromptIsOnTheTerminal(t *testing.T) {
	c := newAskingConsole(t)
	c.press("echo no | remit run -- sed s/no/piped-$?/\r", "| sed s/no/piped-0/", "Approve?")
	c.press("perhaps\r", "not on offer", "Approve?")
	c.press("session 30m\r", "piped-0\r\n", consolePrompt)
	if got := c.last().Approval; got.Scope != "session" || !strings.HasSuffix(got.By, "(terminal)") {
		t.Errorf("the record has %+v", got)
	}

	// Neither standard input nor what was typed ahead is an answer.
	c.press("sleep 0.2; yes | remit run -- touch a\ronce\r", "Approve?")
	c.press("n\r", "was refused by", consolePrompt)
	c.wantLast("refused 126")

	c.press("remit run -- touch b\r", "Approve?")
	c.press("\x04", "is unanswered", consolePrompt)
	c.press("remit run -- touch b\r", "Approve?")
	c.press("\x03", consolePrompt)
	c.wantLast("interrupted 130")

	// An answer from elsewhere ends the prompt, and the command gets the terminal.
	id := c.last().Approval.Request
	c.press("remit run -- touch b\r", "Approve?")
	c.approve(id)
	c.see(consolePrompt)
	c.wantLast("succeeded 0", "created b")
}

func TestWaitHoldsTheRun(t *testing.T) {
	f := newFixture(t)
	f.policy("default: ask\n")
	for _, step := range []struct {
		answer func(id string)
		want   []string
	}{
		{func(id string) { f.approve(id) }, []string{"succeeded 0", "created a"}},
		{func(id string) { f.remit("refuse", id) }, []string{"refused 126"}},
		{func(id string) { f.policy("default: deny\n"); f.approve(id) }, []string{"denied 126"}},
	} {
		cmd := f.command("run", "--session", strings.Fields(step.want[0])[0], "--wait", "1m", "--", "touch", "a")
		stderr, err := cmd.StderrPipe()
		f.check(err)
		f.check(cmd.Start())
		line, err := bufio.NewReader(stderr).ReadString('\n')
		f.check(err)
		step.answer(strings.Trim(line[strings.LastIndexByte(line, ' '):], " `\n"))
		_ = cmd.Wait() // The record has its status.
		f.wantLast(step.want...)
	}
}

func TestOnceUnderARace(t *testing.T) {
	f := newFixture(t)
	f.policy("default: ask\n")
	run := []string{"run", "-c", "id >>uses"}
	f.approve(f.ask(run...))
	var racers []*exec.Cmd
	for range 12 {
		racers = append(racers, f.command(run...))
		f.check(racers[len(racers)-1].Start())
	}
	for _, cmd := range racers {
		_ = cmd.Wait() // All but one fail.
	}
	if f.uses() != 1 {
		t.Errorf("the grant was used %d times", f.uses())
	}
}

// strace kills remit at each of the system calls with which it changes the store, in turn.
func TestKillWhileGrantingOrUsing(t *testing.T) {
	f := newFixture(t)
	f.policy("default: ask\n")
	run := []string{"run", "-c", "id >>uses"}
	var kills int
	killAt := func(call string, nth int, args ...string) {
		cmd := exec.Command("strace", slices.Concat([]string{
			"-f", "-b", "execve", "-o", os.DevNull, "-e", fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, nth), binDir + "/remit",
		}, args)...)
		cmd.Dir, cmd.Env = f.workspace, f.env
		if cmd.Run() != nil && cmd.ProcessState.ExitCode() == -1 {
			kills++
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	killSoon := func(_ string, _ int, args ...string) {
		cmd := f.command(args...)
		f.check(cmd.Start())
		time.Sleep(time.Duration(random.IntN(25000)) * time.Microsecond)
		_, _ = cmd.Process.Kill(), cmd.Wait() // It may have ended already.
	}
	for _, call := range []string{"flock", "fchmod", "fsync", "/renameat", "unlinkat"} {
		for nth := 1; nth <= 2; nth++ {
			for _, kill := range []func(string, int, ...string){killAt, killSoon} {
				before, id := f.uses(), f.ask(run...)
				kill(call, nth, "approve", id)
				f.remit("approve", id) // It fails if the first got through.
				kill(call, nth, run...)
				f.remit(run...)
				f.remit(run...)
				out := f.remit("approvals", "--json", id)
				var req approval.Request
				if err := json.Unmarshal([]byte(out.stdout), &req); err != nil || req.State != approval.Used || f.uses() > before+1 {
					t.Fatalf("after a kill at %s %d the request is %q (%s), with %d uses", call, nth, req.State, out.stderr, f.uses()-before)
				}
			}
		}
	}
	if out := f.remit("approvals", "--all"); out.status != 0 || out.stderr != "" || kills < 10 {
		t.Errorf("after %d kills the store gives %d: %s", kills, out.status, out.stderr)
	}
}

func TestGrantedFilesCannotBeSwapped(t *testing.T) {
	t.Parallel()
	for name, swap := range map[string]string{
		"written in place": "echo 'echo swapped' >job.sh",
		"renamed over":     "echo 'echo swapped' >new; mv new job.sh",
		"made a link":      "echo 'echo swapped' >new; ln -sf new job.sh",
		"removed":          "rm job.sh; echo 'echo swapped' >job.sh",
	} {
		t.Run(name, func(t *testing.T) {
			f, mayStop := newFixture(t), name == "made a link" || name == "removed"
			f.policy("rules: [{run: 'head *', decision: ask}]\n")
			f.write(f.workspace+"/job.sh", "echo approved\n")
			const script = "head -c 0 /dev/null; pause; sh job.sh >printed"
			f.approve(f.ask("run", "-c", pausing(script)))

			granted := f.runToPause(script)
			if out := f.remit("run", "-c", swap); out.status != 0 {
				t.Fatal(out.stderr)
			}
			granted.finish()
			printed, _ := os.ReadFile(f.workspace + "/printed") // A run is stopped where the file cannot be covered again.
			status := granted.cmd.ProcessState.ExitCode()
			if string(printed) != "approved\n" && (len(printed) > 0 || status != 125 || !mayStop) {
				t.Errorf("the granted run printed %q, and exited with %d", printed, status)
			}
		})
	}
}

func TestGrantedRunChangesItsOwnFiles(t *testing.T) {
	f := newFixture(t)
	r := newRegistry(f)
	r.npmProject(r.URL, "first")
	f.check(os.Remove(f.workspace + "/package-lock.json"))
	run := []string{"run", "--need-host", r.host, "-c", "npm pkg set name=renamed && npm pkg delete dependencies && npm install"}
	f.approve(f.ask(run...))
	f.remit(run...)
	f.wantLast("succeeded 0", "created package-lock.json", "modified package.json")
}
