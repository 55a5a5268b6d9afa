//go:build linux

package agent

import (
	"fmt"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func writeStep(path string, want ...string) e2e.ToolStep {
	return e2e.ToolCall("Write", fmt.Sprintf(`{"file_path": %q, "content": "written\n"}`, path), want...)
}

// playSteps has an agent take the steps and stop, and checks each result.
func (f *fixture) playSteps(steps []e2e.ToolStep, args ...string) (*agent.Report, e2e.Output, scripted.Request) {
	f.Helper()
	check := f.ScriptSteps(steps...)
	out := f.Remit(append([]string{"agent", "--report", f.Root + "/report.json", "the task"}, args...)...)
	report := f.Report()
	// Many tests end on a step that is stopped. TestAgentIsIncomplete tells the two outcomes apart.
	if report.Outcome != agent.Completed && report.Outcome != agent.Incomplete {
		f.Fatalf("the outcome is %q\n%s", report.Outcome, out.Stderr)
	}
	return report, out, check()
}
