package hook

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/action"
)

// needsLine starts the first line of a command that asks for access, since Claude Code's Bash tool has no field for that.
const needsLine = "# remit needs: "

// howToAsk tells the model how to ask for needs, which are JSON.
func howToAsk(needs string) string {
	return "repeat the command with this first line: " + needsLine + needs
}

// scriptAction returns the action for a script in dir, with the needs of its first line.
func scriptAction(script, dir string) (action.Action, error) {
	call := tools.Call{Command: script}
	call.Why = "the command asks for it" // Needs must come with a reason.
	first, _, _ := strings.Cut(script, "\n")
	if text, ok := strings.CutPrefix(first, needsLine); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&call.Needs); err != nil {
			return action.Action{}, fmt.Errorf(`the first line is not valid (%w): write %s{"hosts": [HOST], "read": [PATH], "write": [PATH]}`, err, needsLine)
		}
	}
	return call.Action(dir)
}
