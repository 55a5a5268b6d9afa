package main

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/scripted"
)

const (
	agentPrompt = "Run the benchmark."
	shellCalls  = 20
)

// An agentRun is a conversation with so many shell calls, under remit or not.
type agentRun struct {
	bare  bool
	calls int
}

// An agentLab runs the CLI against a scripted model.
type agentLab struct {
	*lab
	cli, dir string
	// tools are the built-in ones that remit offered last, for the bare CLI to offer too.
	tools []string
}

// timeAgent prints what remit adds to the CLI, once for a run and once for a shell call.
func timeAgent(l *lab) error {
	found, _ := filepath.Glob(l.cache + "/peers/node_modules/@anthropic-ai/claude-code-linux-*/claude")
	if len(found) == 0 {
		return fmt.Errorf("%s/peers holds no Claude Code binary: delete it, and run again", l.cache)
	}
	dir, err := l.workspace(20)
	if err != nil {
		return err
	}
	a := &agentLab{lab: l, cli: found[0], dir: dir}
	if _, err := a.time(agentRun{}); err != nil { // Learn the tools.
		return err
	}
	runs := []agentRun{{true, 0}, {false, 0}, {true, shellCalls}, {false, shellCalls}}
	times := map[agentRun][]time.Duration{}
	order := rand.New(rand.NewPCG(1, 1))
	for round := range warmUps + l.runs {
		for _, i := range order.Perm(len(runs)) {
			took, err := a.time(runs[i])
			if err != nil {
				return err
			}
			if round >= warmUps {
				times[runs[i]] = append(times[runs[i]], took)
			}
		}
	}
	median := func(bare bool, calls int) float64 { return percentile(times[agentRun{bare, calls}], 50) }
	perCall := func(bare bool) float64 { return (median(bare, shellCalls) - median(bare, 0)) / shellCalls }
	row := func(name string, bare, remit float64, target string) {
		fmt.Printf("| %s | %.1f | %.1f | %+.1f | %s |\n", name, bare, remit, remit-bare, target)
	}
	fmt.Printf("| medians of %d runs, ms | bare CLI | `remit agent` | remit adds | target |\n|---|--:|--:|--:|--:|\n", l.runs)
	row("one turn", median(true, 0), median(false, 0), "under 100")
	row(fmt.Sprintf("%d calls of `true`", shellCalls), median(true, shellCalls), median(false, shellCalls), "")
	row("each shell call", perCall(true), perCall(false), "under 25")
	return nil
}

// time plays one conversation, and makes sure that each of its calls worked.
func (a *agentLab) time(run agentRun) (time.Duration, error) {
	turns := slices.Repeat([]scripted.Turn{scripted.Call("Bash", `{"command": "true"}`)}, run.calls)
	model := scripted.New(scripted.Script{agentPrompt: append(turns, scripted.Say("Done."))})
	server := httptest.NewServer(model)
	defer server.Close()

	cmd := a.command(a.dir, a.remit(), "agent", "--claude", a.cli, agentPrompt)
	if run.bare {
		var err error
		if cmd, err = a.bareCLI(); err != nil {
			return 0, err
		}
	}
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=not-a-key")
	start := time.Now()
	if _, err := output(cmd); err != nil {
		return 0, err
	}
	took := time.Since(start)

	requests := model.Requests()
	if len(requests) != run.calls+1 {
		return 0, fmt.Errorf("%s made %d model requests, want %d", cmd.Path, len(requests), run.calls+1)
	}
	last := requests[run.calls]
	if len(last.ToolResults) != run.calls || slices.ContainsFunc(last.ToolResults, func(r scripted.ToolResult) bool { return r.IsError }) {
		return 0, fmt.Errorf("%s did not run true %d times: %v", cmd.Path, run.calls, last.ToolResults)
	}
	if !run.bare {
		a.tools = slices.DeleteFunc(last.Tools, func(name string) bool { return strings.HasPrefix(name, "mcp__") })
	}
	return took, nil
}

// bareCLI has the flags, variables and fresh state that remit gives the CLI,
// except that a rule allows Bash where remit would be asked.
func (a *agentLab) bareCLI() (*exec.Cmd, error) {
	config, err := os.MkdirTemp(a.root, "claude-")
	if err != nil {
		return nil, err
	}
	args := claude.Args(claude.Options{Tools: a.tools})
	args[slices.Index(args, "--settings")+1] = `{"permissions":{"allow":["Bash"]}}`
	cmd := a.command(a.dir, append([]string{a.cli}, args...)...)
	cmd.Env = append(cmd.Env, claude.Env(config)...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"type": "user", "client_composed": true, "message": {"role": "user", "content": %q}}`+"\n", agentPrompt))
	return cmd, nil
}
