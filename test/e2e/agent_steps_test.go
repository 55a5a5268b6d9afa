//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

// A toolStep is a tool call, and texts that its result must hold, or after a "!" must not.
type toolStep struct {
	turn scripted.Turn
	want []string
}

func toolCall(tool, input string, want ...string) toolStep {
	return toolStep{scripted.Call(tool, input), want}
}

func shellCall(script string) scripted.Turn {
	quoted, _ := json.Marshal(script) //nolint:errchkjson // A string always encodes.
	return scripted.Call("Bash", fmt.Sprintf(`{"command": %s}`, quoted))
}

func shellStep(script string, want ...string) toolStep { return toolStep{shellCall(script), want} }

func readStep(path string, want ...string) toolStep {
	return toolCall("Read", fmt.Sprintf(`{"file_path": %q}`, path), want...)
}

func writeStep(path string, want ...string) toolStep {
	return toolCall("Write", fmt.Sprintf(`{"file_path": %q, "content": "written\n"}`, path), want...)
}

// after runs do once the model has the result of the step before.
func (s toolStep) after(do func(previous string)) toolStep {
	s.turn.Before = func(r scripted.Request) { do(r.ToolResults[len(r.ToolResults)-1].Text) }
	return s
}

// scriptSteps has the model take the steps for "the task", and stop. Once the
// session is over, check goes through the results and returns the last request.
func (f *fixture) scriptSteps(steps ...toolStep) (check func() scripted.Request) {
	var turns []scripted.Turn
	for _, step := range steps {
		turns = append(turns, step.turn)
	}
	model := f.scriptModel(scripted.Script{"the task": append(turns, scripted.Say("all done"))})
	return func() scripted.Request {
		f.Helper()
		last := newestRequest(model)
		if len(last.ToolResults) != len(steps) {
			f.Fatalf("the model got %d results for %d calls: %v", len(last.ToolResults), len(steps), last.ToolResults)
		}
		for i, step := range steps {
			f.wantTexts(fmt.Sprint("result ", i), last.ToolResults[i].Text, step.want...)
		}
		return last
	}
}

// playSteps has an agent take the steps and stop, and checks each result.
func (f *fixture) playSteps(steps []toolStep, args ...string) (*agent.Report, output, scripted.Request) {
	f.Helper()
	check := f.scriptSteps(steps...)
	report, out := f.agent(agent.Completed, append(args, "the task")...)
	return report, out, check()
}

func newestRequest(model *scripted.Model) scripted.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

// wantTexts wants each text in got, or after a "!" not in it.
func (f *fixture) wantTexts(what, got string, texts ...string) {
	f.Helper()
	for _, text := range texts {
		if needle, absent := strings.CutPrefix(text, "!"); strings.Contains(got, needle) == absent {
			f.Errorf("%s: want %q, got\n%.1500s", what, text, got)
		}
	}
}

// wantOnDisk takes "" for a file that is absent.
func (f *fixture) wantOnDisk(path, want string) {
	f.Helper()
	if data, err := os.ReadFile(path); string(data) != want || (want == "") != os.IsNotExist(err) {
		f.Errorf("%s holds %q (%v), want %q", path, data, err, want)
	}
}
