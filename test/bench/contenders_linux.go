package main

import (
	"fmt"
	"os"
	"slices"
)

// The families of contenders, as -contenders names them.
const (
	bare           = "bare"
	bubblewrap     = "bubblewrap"
	remit          = "remit"
	codex          = "codex"
	sandboxRuntime = "sandbox-runtime"
)

var families = []string{bare, bubblewrap, remit, codex, sandboxRuntime}

// A contender is a row of a table.
type contender struct {
	family, name string
	// argv comes before the command.
	argv []string
	// recorder is the remit program that shows the record of each run, if there is one.
	recorder string
	// goal bounds the ratio to the table's baseline.
	goal goal
	// unable says why it cannot do the job.
	unable string
}

func (c contender) with(args ...string) contender {
	c.argv = slices.Concat(c.argv, args)
	return c
}

// remitRuns returns `remit run` with the flags, for each remit that is timed.
func (l *lab) remitRuns(name string, atMost float64, flags ...string) (list []contender) {
	for _, program := range l.remits {
		c := contender{family: remit, name: name, argv: []string{program, "run"}, recorder: program, goal: goal{atMost: atMost}}
		if len(l.remits) > 1 {
			c.name += ", " + program
		}
		list = append(list, c.with(flags...).with("--"))
	}
	return list
}

// codexSandbox leaves out Codex's Node.js launcher, which an agent's commands do not pay for.
func (l *lab) codexSandbox(settings ...string) contender {
	c := contender{family: codex, name: "Codex", argv: []string{l.codex, "sandbox"}}
	for _, setting := range settings {
		c = c.with("-c", setting)
	}
	return c.with("--")
}

func (l *lab) sandboxRuntime(flags ...string) contender {
	return contender{family: sandboxRuntime, name: sandboxRuntime, argv: []string{l.modules() + "/.bin/srt"}}.with(flags...).with("--")
}

// lineUp puts the remits among the bare command and the peers, which let a command write in the workspace alone.
func (l *lab) lineUp(workspace string, remits []contender) []contender {
	return slices.Concat([]contender{
		{family: bare, name: bare},
		{family: bubblewrap, name: bubblewrap, argv: []string{
			"bwrap", "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session",
			"--ro-bind", "/", "/", "--tmpfs", "/tmp", "--dev", "/dev", "--proc", "/proc", "--bind", workspace, workspace, "--",
		}},
	}, remits, []contender{l.codexSandbox(`sandbox_mode="workspace-write"`), l.sandboxRuntime()})
}

// race compares the job under the contenders and adds it to the chart, once
// each sandbox has shown that it runs a command and confines it.
func (l *lab) race(j job, contenders []contender, baseline string) error {
	inside, outside := j.dir+"/written", l.root+"/written"
	for _, c := range contenders {
		if c.family == bare || c.unable != "" || !chosen(l.contenders, c.family) {
			continue
		}
		out, _ := l.command(j.dir, c.with("touch", inside, outside).argv...).CombinedOutput() // One of the writes must fail.
		if os.Remove(inside) != nil {
			return fmt.Errorf("%s did not let a command write in the workspace: %s", c.name, out)
		}
		if os.Remove(outside) == nil {
			return fmt.Errorf("%s let a command write outside the workspace", c.name)
		}
	}
	p, err := l.compare(j, contenders, baseline)
	if err != nil || l.chart == "" {
		return err
	}
	l.panels = append(l.panels, p)
	return os.WriteFile(l.chart, []byte(chart(l.panels)), 0o644)
}
