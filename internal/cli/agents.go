package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
)

func agentsCommand() *cobra.Command {
	return groupCommand("agents", "Define the dispatcher's agents",
		callCommand("put NAME FILE", "Define or replace an agent, from an agent file", printAgentDefined, putAgent),
		callCommand("list", "List the agents", printAgents, func(ctx context.Context, r remote) ([]api.Agent, error) {
			all, err := r.Agents(ctx)
			return listed(all.Agents), err
		}),
		callCommand("show NAME", "Show an agent's definition", printAgent, func(ctx context.Context, r remote) (api.Agent, error) {
			return r.Agent(ctx, r.args[0])
		}),
		remoteCommand("remove NAME", "Remove an agent", func(ctx context.Context, r remote) error {
			return r.DeleteAgent(ctx, r.args[0])
		}),
	)
}

// putAgent reads the file here, as its relative paths start at its own folder.
func putAgent(ctx context.Context, r remote) (api.Agent, error) {
	agent, err := definition.LoadDispatched(r.args[1], homeDir())
	if err != nil {
		return api.Agent{}, err
	}
	for _, what := range agent.LeftOut {
		warn(fmt.Errorf("%s: %s is left out, as remit has no counterpart of it", r.args[1], what))
	}
	body, err := agent.MarshalJSON()
	if err != nil {
		return api.Agent{}, err
	}
	return r.PutAgent(ctx, r.args[0], body)
}

func printAgentDefined(w io.Writer, a api.Agent) { linef(w, "agent %s is defined", a.Name) }

// An outline is the part of an agent's definition that lists show.
type outline struct{ Role, Reviewer, Workspace string }

func outlineOf(a api.Agent) (o outline) {
	_ = json.Unmarshal(a.Definition, &o) // What cannot be read stays blank here, and show prints it.
	return o
}

func printAgents(w io.Writer, agents []api.Agent) {
	printTable(w, "NAME\tROLE\tREVIEWER\tSPENT TODAY\tUPDATED\tWORKSPACE", agents, func(a api.Agent) []string {
		d := outlineOf(a)
		return []string{a.Name, cmp.Or(d.Role, "coder"), d.Reviewer, dollars(a.SpentTodayUSD), localTime(a.Updated), d.Workspace}
	})
}

// printAgent prints a valid agent file, as JSON is YAML.
func printAgent(w io.Writer, a api.Agent) {
	linef(w, "# agent %s, updated %s, has spent %s today", a.Name, localTime(a.Updated), dollars(a.SpentTodayUSD))
	_ = printJSON(w, a.Definition) // It was decoded from JSON, so only the output can fail.
}
