package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
)

// PutAgent defines an agent by its file, as YAML or JSON. Every later run uses the new definition.
func (d *Dispatcher) PutAgent(ctx context.Context, c Caller, name string, file []byte) (a api.Agent, err error) {
	if err := c.need(api.Administrator); err != nil {
		return a, err
	}
	if err := definition.CheckName(name); err != nil {
		return a, invalid("%v", err)
	}
	def, err := definition.ParseDispatched(file, name)
	if err == nil && def.Workspace != "" {
		_, err = d.openGate(def, gate.Options{})
	}
	if err != nil {
		return a, invalid("%v", err)
	}
	a = api.Agent{Name: name, Updated: now()}
	if a.Definition, err = json.Marshal(def); err != nil {
		return a, err
	}
	err = d.db.Write(ctx, func(tx *store.Tx) (err error) {
		if err := tx.SaveAgent(a); err != nil {
			return err
		}
		// Its daily budget may have grown.
		if err := wakeForBudget(tx); err != nil {
			return err
		}
		a.SpentTodayUSD, err = tx.Spent(today(), name)
		return err
	})
	return a, err
}

// Agent returns one agent.
func (d *Dispatcher) Agent(ctx context.Context, c Caller, name string) (a api.Agent, err error) {
	if err = c.need(api.Viewer); err == nil {
		a, err = d.db.Read(ctx).Agent(name)
	}
	if err == nil {
		err = c.present(d.db.Read(ctx), &a)
	}
	return a, missing(err, "agent", name, "remit agents list")
}

// Agents lists the agents.
func (d *Dispatcher) Agents(ctx context.Context, c Caller) (list api.Agents, err error) {
	if err = c.need(api.Viewer); err == nil {
		list.Agents, err = d.db.Read(ctx).Agents()
	}
	for i := 0; i < len(list.Agents) && err == nil; i++ {
		err = c.present(d.db.Read(ctx), &list.Agents[i])
	}
	return list, err
}

// present adds an agent's spend, and takes out the values of its variables, which
// are often credentials, unless c is an administrator.
func (c Caller) present(v store.View, a *api.Agent) (err error) {
	a.SpentTodayUSD, err = v.Spent(today(), a.Name)
	if err != nil || c.Role == api.Administrator {
		return err
	}
	def, err := definition.ParseDispatched(a.Definition, a.Name)
	if err != nil {
		def = definition.Default() // What cannot be read cannot be redacted, so none of it is shown.
	}
	a.Definition, err = json.Marshal(def.Redacted())
	return err
}

// DeleteAgent removes an agent that has no work under way.
func (d *Dispatcher) DeleteAgent(ctx context.Context, c Caller, name string) error {
	if err := c.need(api.Administrator); err != nil {
		return err
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.Agent(name); err != nil {
			return missing(err, "agent", name, "remit agents list")
		}
		for _, state := range api.States() {
			if state.AtRest() {
				continue
			}
			if tasks, err := tx.Tasks(api.TaskFilter{Agent: name, State: state, Limit: 1}); err != nil {
				return err
			} else if len(tasks) > 0 {
				return conflict("the task %s of %s is %s: cancel it, or wait for its end", tasks[0].ID, name, state)
			}
		}
		return tx.DeleteAgent(name)
	})
}

// loadAgent returns an agent as it is defined now.
func loadAgent(v store.View, name string) (def definition.Agent, err error) {
	stored, err := v.Agent(name)
	if errors.Is(err, store.ErrNotFound) {
		return def, withCommand("remit agents put", invalid("there is no agent %.40q: name another, or have an administrator define it", name))
	} else if err != nil {
		return def, err
	}
	if def, err = definition.ParseDispatched(stored.Definition, name); err != nil {
		return def, invalid("%v", err)
	}
	return def, nil
}

// apply narrows an agent by the settings that a task inherited, and then by its own. It
// reads no file, so it also returns each folder on the way, for [Dispatcher.openGate] to check.
func (in input) apply(def definition.Agent) (_ definition.Agent, folders []string, err error) {
	for _, settings := range in.narrowing() {
		if def, err = def.Narrow(settings); err != nil {
			return def, nil, invalid("%v", err)
		}
		folders = append(folders, def.Workspace)
	}
	return def, folders, nil
}

// openGate returns a gate under the policy that def has in its whole workspace, narrowed
// to each of folders in turn, so that no link leads out of the one before.
func (d *Dispatcher) openGate(def definition.Agent, opts gate.Options, folders ...string) (*gate.Gate, error) {
	_, err := os.Stat(def.Workspace + "/.")
	if cause, ok := errors.AsType[*fs.PathError](err); ok { // The gate's own remedy names a flag.
		return nil, fmt.Errorf("workspace: cannot use %s: %w: name a folder that remitd can enter", def.Workspace, cause.Err)
	}
	opts.Workspace, opts.AtRoot = def.Workspace, true
	opts.PolicyFile, opts.Environ = def.Policy, d.config.Environ
	g, err := gate.Open(opts)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if g, err = g.Within(folder); err != nil {
			return nil, fmt.Errorf("workspace: %w", err)
		}
	}
	return g, nil
}
