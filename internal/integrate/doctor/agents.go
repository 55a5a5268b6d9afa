package doctor

import (
	"context"
	"os"

	"github.com/remit/remit/internal/integrate/setup"
)

// checkAgents repeats the trial of remit setup for each agent that is set up.
func checkAgents(ctx context.Context) (checks []Check) {
	for _, agent := range setup.Configured(os.Getenv) {
		c := Check{Name: agent, Status: OK, Detail: "a scripted model's command arrived through remit"}
		err := setup.Verify(ctx, agent, os.Getenv)
		if setup.Skipped(err) {
			c.Status, c.Detail = Warning, "it is set up, but was not tried: "+err.Error()
		} else if err != nil {
			c.Status, c.Detail = Failed, err.Error()
			c.Fix = "correct that, then run remit setup " + agent
		}
		checks = append(checks, c)
		if agent == "claude" {
			checks = append(checks, checkProjectHooks()...)
		}
	}
	return checks
}

// checkProjectHooks only reads the project's settings, since a trial with them would run the project's hooks.
func checkProjectHooks() []Check {
	dir, err := os.Getwd()
	if err != nil {
		return nil
	}
	file := setup.HooksDisabledBy(dir)
	if file == "" {
		return nil
	}
	return []Check{{"claude", Failed, file + " sets disableAllHooks, so nothing is confined in this project", "remove that setting"}}
}
