//go:build linux

package gate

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
	"github.com/remit/remit/test/e2e"
)

// ask runs a command that must ask, and returns its request.
func (f *fixture) ask(args ...string) string {
	f.Helper()
	f.Remit(args...)
	f.WantLast("approval_unavailable 126")
	return f.Last().Approval.Request
}

func (f *fixture) approve(id string) {
	f.Helper()
	if out := f.Remit("approve", id); out.Status != 0 {
		f.Fatal(out.Stderr)
	}
}

func (f *fixture) uses() int {
	data, _ := os.ReadFile(f.Workspace + "/uses") // It is absent before the first.
	return strings.Count(string(data), "\n")
}

func newAskingConsole(t *testing.T) *e2e.Console {
	c := e2e.NewConsole(t)
	c.Policy("default: ask\n")
	c.Press("unset REMIT_NO_PROMPT\r", e2e.ConsolePrompt)
	return c
}

func TestPromptIsOnTheTerminal(t *testing.T) {
	c := newAskingConsole(t)
	c.Press("echo no | remit run -- sed s/no/piped-$?/\r", "| sed s/no/piped-0/", "Approve?")
	c.Press("perhaps\r", "not on offer", "Approve?")
	c.Press("session 30m\r", "piped-0\r\n", e2e.ConsolePrompt)
	if got := c.Last().Approval; got.Scope != "session" || !strings.HasSuffix(got.By, "(terminal)") {
		t.Errorf("the record has %+v", got)
	}

	// Neither standard input nor what was typed ahead is an answer.
	c.Press("sleep 0.2; yes | remit run -- touch a\ronce\r", "Approve?")
	c.Press("n\r", "was refused by", e2e.ConsolePrompt)
	c.WantLast("refused 126")

	c.Press("remit run -- touch b\r", "Approve?")
	c.Press("\x04", "is unanswered", e2e.ConsolePrompt)
	c.Press("remit run -- touch b\r", "Approve?")
	c.Press("\x03", e2e.ConsolePrompt)
	c.WantLast("interrupted 130")

	// An answer from elsewhere ends the prompt, and the command gets the terminal.
	id := c.Last().Approval.Request
	c.Press("remit run -- touch b\r", "Approve?")
	(&fixture{c.Fixture}).approve(id)
	c.See(e2e.ConsolePrompt)
	c.WantLast("succeeded 0", "created b")
}

func TestWaitHoldsTheRun(t *testing.T) {
	f := newFixture(t)
	f.Policy("default: ask\n")
	for _, step := range []struct {
		answer func(id string)
		want   []string
	}{
		{func(id string) { f.approve(id) }, []string{"succeeded 0", "created a"}},
		{func(id string) { f.Remit("refuse", id) }, []string{"refused 126"}},
		{func(id string) { f.Policy("default: deny\n"); f.approve(id) }, []string{"denied 126"}},
	} {
		cmd := f.Command("run", "--session", strings.Fields(step.want[0])[0], "--wait", "1m", "--", "touch", "a")
		stderr, err := cmd.StderrPipe()
		f.Check(err)
		f.Check(cmd.Start())
		line, err := bufio.NewReader(stderr).ReadString('\n')
		f.Check(err)
		step.answer(strings.Trim(line[strings.LastIndexByte(line, ' '):], " `\n"))
		_ = cmd.Wait() // The record has its status.
		f.WantLast(step.want...)
	}
}

func TestOnceUnderARace(t *testing.T) {
	f := newFixture(t)
	f.Policy("default: ask\n")
	run := []string{"run", "-c", "id >>uses"}
	f.approve(f.ask(run...))
	var racers []*exec.Cmd
	for range 12 {
		racers = append(racers, f.Command(run...))
		f.Check(racers[len(racers)-1].Start())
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
	f.Policy("default: ask\n")
	run := []string{"run", "-c", "id >>uses"}
	var kills int
	killAt := func(call string, nth int, args ...string) {
		cmd := exec.Command("strace", slices.Concat([]string{
			"-f", "-b", "execve", "-o", os.DevNull, "-e", fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, nth), e2e.BinDir + "/remit",
		}, args)...)
		cmd.Dir, cmd.Env = f.Workspace, f.Env
		if cmd.Run() != nil && cmd.ProcessState.ExitCode() == -1 {
			kills++
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	killSoon := func(_ string, _ int, args ...string) {
		cmd := f.Command(args...)
		f.Check(cmd.Start())
		time.Sleep(time.Duration(random.IntN(25000)) * time.Microsecond)
		_, _ = cmd.Process.Kill(), cmd.Wait() // It may have ended already.
	}
	for _, call := range []string{"flock", "fchmod", "fsync", "/renameat", "unlinkat"} {
		for nth := 1; nth <= 2; nth++ {
			for _, kill := range []func(string, int, ...string){killAt, killSoon} {
				before, id := f.uses(), f.ask(run...)
				kill(call, nth, "approve", id)
				f.Remit("approve", id) // It fails if the first got through.
				kill(call, nth, run...)
				f.Remit(run...)
				f.Remit(run...)
				out := f.Remit("approvals", "--json", id)
				var req approval.Request
				if err := json.Unmarshal([]byte(out.Stdout), &req); err != nil || req.State != approval.Used || f.uses() > before+1 {
					t.Fatalf("after a kill at %s %d the request is %q (%s), with %d uses", call, nth, req.State, out.Stderr, f.uses()-before)
				}
			}
		}
	}
	if out := f.Remit("approvals", "--all"); out.Status != 0 || out.Stderr != "" || kills < 10 {
		t.Errorf("after %d kills the store gives %d: %s", kills, out.Status, out.Stderr)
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
			f.Policy("rules: [{run: 'head *', decision: ask}]\n")
			f.Write(f.Workspace+"/job.sh", "echo approved\n")
			const script = "head -c 0 /dev/null; pause; sh job.sh >printed"
			f.approve(f.ask("run", "-c", e2e.Pausing(script)))

			granted := f.RunToPause(script)
			if out := f.Remit("run", "-c", swap); out.Status != 0 {
				t.Fatal(out.Stderr)
			}
			granted.Finish()
			printed, _ := os.ReadFile(f.Workspace + "/printed") // A run is stopped where the file cannot be covered again.
			status := granted.Cmd.ProcessState.ExitCode()
			if string(printed) != "approved\n" && (len(printed) > 0 || status != 125 || !mayStop) {
				t.Errorf("the granted run printed %q, and exited with %d", printed, status)
			}
		})
	}
}

func TestGrantedRunChangesItsOwnFiles(t *testing.T) {
	f := newFixture(t)
	r := e2e.NewRegistry(f.Fixture)
	r.NpmProject(r.URL, "first")
	f.Check(os.Remove(f.Workspace + "/package-lock.json"))
	run := []string{"run", "--need-host", r.Host, "-c", "npm pkg set name=renamed && npm pkg delete dependencies && npm install"}
	f.approve(f.ask(run...))
	f.Remit(run...)
	f.WantLast("succeeded 0", "created package-lock.json", "modified package.json")
}
