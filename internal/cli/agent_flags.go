package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/remit/remit/internal/agent/definition"
)

// agentFlags define an agent: a file, and flags that beat it.
type agentFlags struct {
	file      string
	overrides overrideFlags
}

func (f *agentFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.file}, "agent", "an agent `file`; each flag replaces its setting")
	settings := []setting{
		{"runtime", "runtime", "the `kind` of agent: claude (default), api, acp or command"},
		{"command", "command", "the `script` that starts an acp agent, or is a command agent: prompt on stdin, result on stdout"},
		{"model", "model", "the model's `name`"},
		{"instructions", "instructions", "`text` added to the system prompt"},
		{"tools", "tools", "the only tools, as a comma-separated `list`; \"\" for none (also --allowed-tools)"},
		{"disallowed-tools", "disallowed_tools", "tools to take away, as a comma-separated `list`"},
		{"permission-mode", "permission_mode", "the `mode`: default, or plan, in which nothing may change"},
		{"max-budget-usd", "max_budget_usd", "the most `dollars` to spend, subagents and attempts included, or none (default 10)"},
		{"max-turns", "max_turns", "the largest `number` of turns"},
		{"timeout", "timeout", "the longest `time`, such as 30m"},
		{"workspace", "workspace", "the writable `folder` (default: the git work tree, else the current directory)"},
		{"policy", "policy", "a policy `file` or pinned URL on top of the others"},
		{"file", "files", "place a file in the sandbox's home or /tmp, as `SRC=DEST` (repeatable)"},
		{"output-schema", "output_schema", "the output's JSON `schema`: a path, or the JSON itself"},
		{"output", "outputs", "the `name` of a file that the agent must write to $REMIT_OUTPUT_DIR (repeatable)"},
		{"verify", "verify", "a `script` that remit runs on the final files"},
		{"max-attempts", "max_attempts", "the `number` of tries at passing the checks (default 1)"},
		{"max-depth", "max_depth", "the `number` of levels of subagents; 0 for none (default 1)"},
		{"max-parallel", "max_parallel", "the `number` of subagents at once (default 4)"},
		{"claude", "claude", "the `path` of Claude Code (default: $REMIT_CLAUDE, else on PATH)"},
	}
	f.overrides.register(cmd, settings)
}

func (f *agentFlags) definition() (agent definition.Agent, err error) {
	agent = definition.Default()
	if f.file != "" {
		agent, err = definition.Load(f.file, homeDir())
		if err != nil {
			return agent, err
		}
	}
	return f.overrides.applyTo(agent)
}

// A setting is a flag that stands for a key of the agent file.
type setting struct{ name, key, usage string }

// overrideFlags hold what is given for each setting, as text.
type overrideFlags []definition.Override

func (f *overrideFlags) register(cmd *cobra.Command, settings []setting) {
	cmd.Flags().SetNormalizeFunc(agentFlagName)
	*f = make(overrideFlags, len(settings))
	for i, s := range settings {
		(*f)[i] = definition.Override{Flag: "--" + s.name, Key: s.key}
		cmd.Flags().StringArrayVar(&(*f)[i].Values, s.name, nil, s.usage)
	}
}

func (f overrideFlags) given() overrideFlags {
	return slices.DeleteFunc(slices.Clone(f), func(o definition.Override) bool { return len(o.Values) == 0 })
}

func (f overrideFlags) applyTo(agent definition.Agent) (definition.Agent, error) {
	dir, err := os.Getwd()
	if err != nil {
		return definition.Agent{}, err
	}
	return agent.With(f.given(), dir, homeDir())
}

// agentFlagName lets --maxBudgetUsd and --max_budget_usd stand for --max-budget-usd.
func agentFlagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.ReplaceAll(definition.SnakeCase(name), "_", "-")
	if name == "allowed-tools" {
		return "tools"
	}
	return pflag.NormalizedName(name)
}
