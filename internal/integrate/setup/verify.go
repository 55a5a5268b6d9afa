package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/remit/remit/internal/integrate/setup/trial"
)

// Verify runs the installed agent offline, and returns nil if a command arrives
// through remit and the agent has no shell beside it. See also [Skipped].
func Verify(ctx context.Context, agent string, getenv func(string) string) error {
	config, err := locate(agent, getenv)
	if err != nil {
		return err
	}
	if err := config.check(); err != nil {
		return err
	}
	err = trial.Run(ctx, agent, config.dir)
	if Skipped(err) && config.inspect != nil {
		return cmp.Or(config.inspect(), err)
	}
	return err
}

// Inspect finds those faults in the settings that show without the agent.
func Inspect(agent string, getenv func(string) string) error {
	config, err := locate(agent, getenv)
	if err != nil {
		return err
	}
	if err := config.check(); err != nil || config.inspect == nil {
		return err
	}
	return config.inspect()
}

func (c *configuration) check() error {
	for _, t := range c.targets("") {
		data, err := readFile(t.path)
		if err == nil && t.check != nil {
			err = t.check(data)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.path, err)
		}
	}
	return nil
}

// Skipped reports whether an error of [Verify] only says why the agent could not be tried.
func Skipped(err error) bool {
	_, ok := errors.AsType[*trial.SkippedError](err)
	return ok
}

// Configured lists the agents that remit was set up for, here or by hand.
func Configured(getenv func(string) string) (agents []string) {
	mention := regexp.MustCompile(`remit'? hook claude|"remit"\s*:|mcp_servers\.remit\b`)
	for _, agent := range Agents() {
		config, plan, err := begin(agent, getenv)
		if err != nil {
			continue // The setup itself says why.
		}
		settings, _ := readFile(config.targets("")[0].path)
		if len(plan.before.Files) > 0 || mention.Match(settings) {
			agents = append(agents, agent)
		}
	}
	return agents
}
