//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/scripted"
)

// A ToolStep is a tool call, and texts that its result must hold, or after a "!" must not.
type ToolStep struct {
	Turn scripted.Turn
	Want []string
}

func ToolCall(tool, input string, want ...string) ToolStep {
	return ToolStep{scripted.Call(tool, input), want}
}

func ShellCall(script string) scripted.Turn {
	quoted, _ := json.Marshal(script) //nolint:errchkjson // A string always encodes.
	return scripted.Call("Bash", fmt.Sprintf(`{"command": %s}`, quoted))
}

func ShellStep(script string, want ...string) ToolStep { return ToolStep{ShellCall(script), want} }

func ReadStep(path string, want ...string) ToolStep {
	return ToolCall("Read", fmt.Sprintf(`{"file_path": %q}`, path), want...)
}

// After runs do once the model has the result of the step before.
func (s ToolStep) After(do func(previous string)) ToolStep {
	s.Turn.Before = func(r scripted.Request) { do(r.ToolResults[len(r.ToolResults)-1].Text) }
	return s
}

// ScriptSteps has the model take the steps for "the task", and stop. Once the
// session is over, check goes through the results and returns the last request.
func (f *Fixture) ScriptSteps(steps ...ToolStep) (check func() scripted.Request) {
	var turns []scripted.Turn
	for _, step := range steps {
		turns = append(turns, step.Turn)
	}
	model := f.ScriptModel(scripted.Script{"the task": append(turns, scripted.Say("all done"))})
	return func() scripted.Request {
		f.Helper()
		last := NewestRequest(model)
		if len(last.ToolResults) != len(steps) {
			f.Fatalf("the model got %d results for %d calls: %v", len(last.ToolResults), len(steps), last.ToolResults)
		}
		for i, step := range steps {
			f.WantTexts(fmt.Sprint("result ", i), last.ToolResults[i].Text, step.Want...)
		}
		return last
	}
}

func NewestRequest(model *scripted.Model) scripted.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

// WantTexts wants each text in got, or after a "!" not in it.
func (f *Fixture) WantTexts(what, got string, texts ...string) {
	f.Helper()
	for _, text := range texts {
		if needle, absent := strings.CutPrefix(text, "!"); strings.Contains(got, needle) == absent {
			f.Errorf("%s: want %q, got\n%.1500s", what, text, got)
		}
	}
}

// WantOnDisk takes "" for a file that is absent.
func (f *Fixture) WantOnDisk(path, want string) {
	f.Helper()
	if data, err := os.ReadFile(path); string(data) != want || (want == "") != os.IsNotExist(err) {
		f.Errorf("%s holds %q (%v), want %q", path, data, err, want)
	}
}

func Costing(turn scripted.Turn, usage scripted.Usage) scripted.Turn {
	turn.Usage = usage
	return turn
}

func (f *Fixture) WantCost(of string, got, want float64) {
	f.Helper()
	if got <= 0 || math.Abs(got-want) > 1e-9 {
		f.Errorf("%s cost $%v, want $%v", of, got, want)
	}
}

// Delegate calls the Agent tool. Each of fields is a member of its input, in JSON.
func Delegate(prompt string, fields ...string) scripted.Turn {
	return scripted.Call("Agent", fmt.Sprintf(`{%s}`, strings.Join(append(fields, `"description": "a task"`, `"prompt": `+strconv.Quote(prompt)), ", ")))
}

func After(hook func(scripted.Request), turn scripted.Turn) scripted.Turn {
	turn.Before = hook
	return turn
}

// LastAsked returns the last request of a conversation.
func (f *Fixture) LastAsked(model *scripted.Model, marker string) scripted.Request {
	f.Helper()
	for _, r := range slices.Backward(model.Requests()) {
		if r.Marker == marker {
			return r
		}
	}
	f.Fatalf("%s never reached the model", marker)
	return scripted.Request{}
}

func (f *Fixture) Told(model *scripted.Model, marker string) []scripted.ToolResult {
	f.Helper()
	return f.LastAsked(model, marker).ToolResults
}

func (f *Fixture) WantIn(text string, parts ...string) {
	f.Helper()
	f.WantTexts("the text", text, parts...)
}

// ProcessesUnder returns the command lines of the descendants of pid, by their ids.
func ProcessesUnder(pid int) map[int]string {
	found := map[int]string{}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		ids, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(ids)) {
			child, _ := strconv.Atoi(field)
			line, _ := os.ReadFile("/proc/" + field + "/cmdline")
			found[child] = string(line)
			maps.Copy(found, ProcessesUnder(child))
		}
	}
	return found
}
