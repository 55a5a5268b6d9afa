package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
)

func conductCommand() *cobra.Command {
	var f taskFlags
	cmd := withJSON(remoteCommand("conduct PROMPT", "Give a conductor a request, and follow all that it starts", func(ctx context.Context, r remote) error {
		agents, err := r.Agents(ctx)
		if err != nil {
			return err
		}
		f.task.Agent, err = pickConductor(agents.Agents, f.task.Agent)
		if err != nil {
			return err
		}
		request, err := f.newTask(r.args[0])
		if err != nil {
			return err
		}
		task, err := r.Submit(ctx, request, f.key)
		if err != nil {
			return err
		}
		if !r.asJSON {
			linef(r.out, "%s", task.ID)
		}
		return follow(ctx, r, task.ID)
	}))
	cmd.Long = `Give a conductor a request, and follow all that it starts. A PROMPT of - is read
from standard input. Without --agent, it goes to the only agent of role conductor.

It prints the task's ID and then does what remit task follow does. It ends with
the conductor's result, the tree of tasks with their costs, and the commands
that show and export each project's work. Ctrl-C leaves the request running.`
	f.register(cmd, "workspace")
	return withUnattended(cmd)
}

// pickConductor returns the named conductor, or with no name the only one.
func pickConductor(agents []api.Agent, name string) (string, error) {
	var conductors []string
	for _, a := range agents {
		if outlineOf(a).Role != "conductor" {
			continue
		}
		if a.Name == name {
			return name, nil
		}
		conductors = append(conductors, a.Name)
	}
	switch {
	case len(conductors) == 0:
		return "", errors.New("no agent has the role conductor: define one with remit agents put, from a file that says role: conductor")
	case name != "":
		return "", fmt.Errorf("there is no conductor %.128q: give --agent one of %s", name, strings.Join(conductors, ", "))
	case len(conductors) > 1:
		return "", fmt.Errorf("there are %d conductors: give --agent one of %s", len(conductors), strings.Join(conductors, ", "))
	}
	return conductors[0], nil
}
