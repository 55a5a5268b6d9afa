package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent/claude"
	"github.com/remit/remit/internal/base/scripted"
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
	dir string
	// tools are the built-in ones that remit offered last, for the bare CLI to offer too.
	tools []string
}

// timeAgent prints what remit adds to the CLI, once for a run and once for a shell call.
func timeAgent(l *lab) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	a := &agentLab{lab: l, dir: dir}
	if _, err := a.converse(agentRun{}); err != nil { // Learn the tools.
		return err
	}
	all, err := interleave(l.runs, true, []agentRun{{true, 0}, {false, 0}, {true, shellCalls}, {false, shellCalls}}, a.converse)
	if err != nil {
		return err
	}
	row := func(name string, alone, under float64, g goal) {
		fmt.Printf("| %s | %.1f | %.1f | %+.1f | %s |\n", name, alone, under, under-alone, g.verdict(under-alone))
	}
	turnAlone, turnUnder, callsAlone, callsUnder := all[0].median(), all[1].median(), all[2].median(), all[3].median()
	fmt.Printf("| medians of %d runs, ms | bare CLI | `remit agent` | remit adds | goal |\n|---|--:|--:|--:|---|\n", l.runs)
	row("one turn", turnAlone, turnUnder, goal{atMost: 100})
	row(fmt.Sprintf("%d calls of `true`", shellCalls), callsAlone, callsUnder, goal{})
	row("each shell call", (callsAlone-turnAlone)/shellCalls, (callsUnder-turnUnder)/shellCalls, goal{atMost: 25})
	return nil
}

// converse plays one conversation, and makes sure that each of its calls worked.
func (a *agentLab) converse(run agentRun) (time.Duration, error) {
	turns := slices.Repeat([]scripted.Turn{scripted.Call("Bash", `{"command": "true"}`)}, run.calls)
	model := scripted.New(scripted.Script{agentPrompt: append(turns, scripted.Say("Done."))})
	server := httptest.NewServer(model)
	defer server.Close()

	cmd := a.command(a.dir, a.remit(), "agent", "--claude", a.claude, agentPrompt)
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
	args := claude.Args(claude.Options{Tools: append(slices.Clip(a.tools), "Bash")}) // Under remit it is a tool of remit's.
	args[slices.Index(args, "--settings")+1] = `{"permissions":{"allow":["Bash"]}}`
	cmd := a.command(a.dir, append([]string{a.claude}, args...)...)
	cmd.Env = append(cmd.Env, claude.Env(config)...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"type": "user", "client_composed": true, "message": {"role": "user", "content": %q}}`+"\n", agentPrompt))
	return cmd, nil
}
