package dispatch

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/envmask"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate"
)

// activityInterval is the least time between two writes of a run's activity.
const activityInterval = 500 * time.Millisecond

// An activity tracks a run's running commands and its subagents.
type activity struct {
	mu        sync.Mutex
	commands  []*runningCommand
	subagents []api.Subagent
	changed   bool
	saved     time.Time
}

// A runningCommand keeps the end of a command's output.
type runningCommand struct {
	of      *activity
	mask    *envmask.Mask
	text    string
	started time.Time
	output  []byte
}

func (a *activity) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	a.changed = true
}

func (a *activity) observer(mask *envmask.Mask) gate.Observer {
	return func(command action.Action) io.WriteCloser {
		c := &runningCommand{of: a, mask: mask, text: clip(command.String(), maxStepText), started: now()}
		a.update(func() { a.commands = append(a.commands, c) })
		return c
	}
}

func (c *runningCommand) Write(p []byte) (int, error) {
	c.of.update(func() {
		c.output = append(c.output, p...)
		c.output = c.output[max(0, len(c.output)-maxStepText):]
	})
	return len(p), nil
}

func (c *runningCommand) Close() error {
	c.of.update(func() {
		c.of.commands = slices.DeleteFunc(c.of.commands, func(other *runningCommand) bool { return other == c })
	})
	return nil
}

// note takes in what an event says of a subagent.
func (a *activity) note(e agent.Event) {
	if e.Depth == 0 {
		return
	}
	a.update(func() {
		i := slices.IndexFunc(a.subagents, func(s api.Subagent) bool { return s.ID == e.Agent })
		if i < 0 {
			i = len(a.subagents)
			a.subagents = append(a.subagents, api.Subagent{ID: e.Agent, Type: e.AgentType})
		}
		s := &a.subagents[i]
		s.CostUSD = e.CostUSD
		if e.Depth > 1 {
			s.Parent = e.Parent
		}
		if e.Kind == "end" {
			s.Outcome = e.Text
		}
	})
}

// due returns the activity if it has changed and it is time to save it, and else nil.
func (a *activity) due() *api.Activity {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.changed || time.Since(a.saved) < activityInterval {
		return nil
	}
	a.changed, a.saved = false, time.Now()
	current := &api.Activity{Subagents: slices.Clone(a.subagents)}
	for _, c := range a.commands {
		current.Commands = append(current.Commands, api.Command{Command: c.mask.Text(c.text), Started: c.started, Output: c.mask.Text(string(c.output))})
	}
	return current
}

// Activity returns what a task's run is doing. It is empty if there is no run.
func (d *Dispatcher) Activity(ctx context.Context, c Caller, id string) (current api.Activity, err error) {
	v := d.db.Read(ctx)
	t, err := c.task(v, id, api.Viewer)
	if err == nil {
		err = v.LoadJSON(t.ID, activityFile, &current)
	}
	return current, err
}
