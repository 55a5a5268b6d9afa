package hook

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// claudeArgs reads Claude Code's command line, since no call carries its flags.
func (h *Hook) claudeArgs() []string {
	pid, err := strconv.Atoi(h.getenv("CLAUDE_PID"))
	if err != nil {
		return nil
	}
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(string(data), "\x00")
}

// flagValues returns what a flag of these names was given. All but --settings take a list.
func flagValues(args []string, names ...string) (values []string) {
	listing := false
	for _, arg := range args {
		name, value, attached := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return values
		case attached && slices.Contains(names, name):
			values, listing = append(values, value), false
		case listing && arg != "" && arg[0] != '-':
			values, listing = append(values, arg), names[0] != "--settings"
		default:
			listing = slices.Contains(names, arg)
		}
	}
	return values
}

// splitRules parts a flag's value at the commas and spaces outside brackets.
func splitRules(list string) (rules []string) {
	inside, start := false, 0
	for i, r := range list + " " {
		inside = r == '(' || inside && r != ')'
		if !inside && (r == ',' || r == ' ') {
			rules, start = append(rules, list[start:i]), i+1
		}
	}
	return rules
}
