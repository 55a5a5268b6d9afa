package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/daemon/api"
)

// taskFlags spell out a task, to submit or to schedule.
type taskFlags struct {
	task      api.NewTask
	key       string
	overrides overrideFlags
}

// register leaves out the settings that are named.
func (f *taskFlags) register(cmd *cobra.Command, without ...string) {
	flags := cmd.Flags()
	flags.Var(once{&f.task.Agent}, "agent", "the agent's `name`, as remit agents list shows it")
	flags.Var(once{&f.task.Title}, "title", "one line of `text` for lists (default: the start of the prompt)")
	flags.Var(number{&f.task.Priority}, "priority", "a `number` from 1, which runs first, to 4 (default 3)")
	flags.Var(once{&f.task.Key}, "unless-open", "make nothing new while a task with this `key` is open, and print that one")
	registerKey(cmd, &f.key)
	settings := []setting{
		{"workspace", "workspace", "a `folder` within the agent's workspace"},
		{"tools", "tools", "only these of the agent's tools, as a comma-separated `list`; \"\" for none"},
		{"disallowed-tools", "disallowed_tools", "tools to take away, as a comma-separated `list`"},
		{"permission-mode", "permission_mode", "the `mode` plan, in which nothing may change"},
		{"max-budget-usd", "max_budget_usd", "fewer `dollars` than the agent may spend"},
		{"max-turns", "max_turns", "a lower `number` of turns"},
		{"timeout", "timeout", "a shorter `time`, such as 10m"},
		{"max-depth", "max_depth", "a lower `number` of levels of subagents; 0 for none"},
		{"max-parallel", "max_parallel", "a lower `number` of subagents at once"},
		{"output-schema", "output_schema", "the output's JSON `schema`, if the agent has none: a path, or the JSON itself"},
	}
	f.overrides.register(cmd, slices.DeleteFunc(settings, func(s setting) bool { return slices.Contains(without, s.name) }))
}

func registerKey(cmd *cobra.Command, key *string) {
	cmd.Flags().Var(once{key}, "key", "an idempotency `key`: a repeat of this command with it makes nothing new")
}

func (f *taskFlags) registerParent(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.task.Parent}, "parent", "the `ID` of the task that pays for this one")
}

func (f *taskFlags) newTask(prompt string) (task api.NewTask, err error) {
	task = f.task
	if task.Agent == "" {
		return task, errors.New("a task needs an agent: give --agent, with a name that remit agents list shows")
	}
	task.Settings, err = f.settings()
	if err != nil {
		return task, err
	}
	task.Prompt, err = readText(prompt, "prompt", api.MaxPrompt)
	return task, err
}

// taskSettings hold only what was given, as the rest stays the agent's.
type taskSettings struct {
	Workspace       string             `json:"workspace,omitzero"`
	Tools           []string           `json:"tools,omitzero"`
	DisallowedTools []string           `json:"disallowed_tools,omitzero"`
	PermissionMode  string             `json:"permission_mode,omitzero"`
	MaxBudgetUSD    definition.Dollars `json:"max_budget_usd,omitzero"`
	MaxTurns        int                `json:"max_turns,omitzero"`
	Timeout         string             `json:"timeout,omitzero"`
	OutputSchema    json.RawMessage    `json:"output_schema,omitzero"`
	Subagents       struct {
		MaxDepth    *int `json:"max_depth,omitzero"`
		MaxParallel int  `json:"max_parallel,omitzero"`
	} `json:"subagents,omitzero"`
}

// settings reads the flags as remit agent does. Whether they narrow the agent is for the dispatcher to say.
func (f *taskFlags) settings() (json.RawMessage, error) {
	given := f.overrides.given()
	if len(given) == 0 {
		return nil, nil
	}
	a, err := given.applyTo(definition.Default())
	if err != nil {
		return nil, err
	}
	s := taskSettings{
		Workspace: a.Workspace, Tools: a.Tools, DisallowedTools: a.DisallowedTools,
		MaxBudgetUSD: a.MaxBudgetUSD, MaxTurns: a.MaxTurns, OutputSchema: a.OutputSchema,
	}
	for _, o := range given {
		switch o.Key {
		case "permission_mode":
			s.PermissionMode = a.PermissionMode
		case "timeout":
			s.Timeout = a.Timeout.String()
		case "max_depth":
			s.Subagents.MaxDepth = &a.Subagents.MaxDepth
		case "max_parallel":
			s.Subagents.MaxParallel = a.Subagents.MaxParallel
		}
	}
	return json.Marshal(s)
}

// readText returns arg, or standard input if arg is -.
func readText(arg, what string, limit int) (string, error) {
	if arg == "-" {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, int64(limit)+1))
		if err != nil {
			return "", fmt.Errorf("cannot read the %s: %w", what, err)
		}
		arg = string(data)
	}
	switch {
	case len(arg) > limit:
		return "", fmt.Errorf("the %s is over the limit of %d KiB: shorten it", what, limit>>10)
	case !utf8.ValidString(arg):
		// JSON would replace the invalid bytes without a word.
		return "", errors.New("the " + what + " is not UTF-8: convert it")
	}
	return arg, nil
}
