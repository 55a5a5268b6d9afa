package definition

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
)

const (
	agentTool  = "Agent"
	outputTool = "StructuredOutput"
	mcpPrefix  = "mcp__"
	// hostServer is the MCP server that holds the [DispatchTools].
	hostServer = "remit"
)

// BuiltinTools returns the tools that an agent may have without an MCP server.
func BuiltinTools() []string {
	return []string{"Bash", "Read", "Write", "Edit", "Glob", "Grep", agentTool, "WebFetch", "WebSearch", "TodoWrite", "NotebookEdit", "Skill"}
}

// Permits reports whether the agent may call tool. The policy still decides each call.
func (a Agent) Permits(tool string) bool {
	switch canonical(tool) {
	case outputTool:
		return true
	case "NotebookEdit":
		if covers(a.DisallowedTools, "Edit") {
			return false
		}
	case agentTool:
		if a.Subagents.MaxDepth <= 0 {
			return false
		}
	}
	return a.roleHas(tool) && a.lists(tool)
}

func (a Agent) lists(tool string) bool {
	hasPattern := slices.ContainsFunc(a.Tools, func(entry string) bool { return strings.HasPrefix(entry, canonical(tool)+"(") })
	return (a.Tools == nil || hasPattern || covers(a.Tools, tool)) && !covers(a.DisallowedTools, tool)
}

func canonical(tool string) string {
	if tool == "Task" || strings.HasPrefix(tool, "Task(") {
		tool = agentTool + tool[len("Task"):]
	}
	if name, ok := strings.CutSuffix(tool, "(*)"); ok {
		return name
	}
	return strings.TrimSuffix(tool, "__*")
}

// splitMCP gives an empty server for a built-in tool, and an empty tool for a whole server.
func splitMCP(name string) (server, tool string) {
	if rest, ok := strings.CutPrefix(canonical(name), mcpPrefix); ok {
		server, tool, _ = strings.Cut(rest, "__")
	}
	return server, tool
}

func covers(list []string, tool string) bool {
	server, _ := splitMCP(tool)
	return slices.ContainsFunc(list, func(entry string) bool {
		entry = canonical(entry)
		return entry == canonical(tool) || server != "" && entry == mcpPrefix+server || coversPattern(entry, tool)
	})
}

// coversPattern reports whether entry is sure to permit all that an entry with a pattern does.
func coversPattern(entry, tool string) bool {
	if strings.HasPrefix(tool, entry+"(") {
		return true
	}
	asWords := strings.NewReplacer(":*)", " *)").Replace
	prefix, open := strings.CutSuffix(asWords(entry), " *)")
	return open && strings.HasPrefix(prefix, "Bash(") && !strings.Contains(prefix, "*") &&
		(strings.HasPrefix(asWords(tool), prefix+" ") || tool == prefix+")")
}

// commonTools returns the list that covers only what both lists cover.
func commonTools(a, b []string) []string {
	switch {
	case a == nil:
		return slices.Clone(b)
	case b == nil:
		return slices.Clone(a)
	}
	common := []string{}
	for _, tool := range slices.Concat(a, b) {
		if covers(a, tool) && covers(b, tool) && !covers(common, tool) {
			common = append(common, tool)
		}
	}
	return common
}

func checkTool(name string, disallowed bool) error {
	server, tool := splitMCP(name)
	switch {
	case strings.Contains(name, "("):
		return checkPattern(name, disallowed)
	case strings.HasPrefix(name, mcpPrefix):
		if !isName(server) || name != mcpPrefix+server && name != mcpPrefix+server+"__*" && !isName(tool) {
			return fmt.Errorf("%s names no MCP tool; write mcp__SERVER or mcp__SERVER__TOOL", yamlfile.Quote(name))
		}
	case name != "Task" && name != outputTool && !slices.Contains(BuiltinTools(), name):
		return fmt.Errorf("unknown tool %s; %s", yamlfile.Quote(name), yamlfile.Suggest(name, append(BuiltinTools(), "mcp__SERVER__TOOL")))
	}
	return nil
}

func checkPattern(entry string, disallowed bool) error {
	name, rest, _ := strings.Cut(entry, "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	switch {
	case !closed || strings.TrimSpace(pattern) == "":
		return fmt.Errorf(`%s is not complete; write one such as "Bash(npm test:*)", in quotes if it holds a comma`, yamlfile.Quote(entry))
	case !slices.Contains([]string{"Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch", agentTool, "Task"}, name):
		return fmt.Errorf("%s takes no pattern; name the whole tool", yamlfile.Quote(name))
	}
	allowed, denied := []string{entry}, []string(nil)
	if disallowed {
		allowed, denied = denied, allowed
	}
	_, err := importer.NewToolLimits(allowed, denied, policy.Options{Workspace: "/workspace", Home: "/home"})
	return err
}

// splitTools splits text at the commas and spaces outside parentheses.
func splitTools(text string) (names []string) {
	start, depth := 0, 0
	for i, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth <= 0 && (c == ',' || unicode.IsSpace(c)):
			names = append(names, text[start:i])
			start = i + len(string(c))
		}
	}
	return slices.DeleteFunc(append(names, text[start:]), func(name string) bool { return name == "" })
}

// oneTypeEach turns Agent(a, b) into an entry for each type of subagent.
func oneTypeEach(entry string) []string {
	types, ok := strings.CutPrefix(entry, agentTool+"(")
	if !ok {
		return []string{entry}
	}
	var entries []string
	for _, name := range splitTools(strings.TrimSuffix(types, ")")) {
		entries = append(entries, agentTool+"("+name+")")
	}
	return entries
}

const nameRule = "use 1 to 128 letters, digits, - and _"

func isName(s string) bool {
	return s != "" && len(s) <= 128 && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

func readTools(n yamlfile.Node, disallowed bool) ([]string, error) {
	items := []yamlfile.Node{n}
	if n.IsList() {
		items, _ = n.List() // a list is never ambiguous
	}
	tools := []string{}
	for _, item := range items {
		text, err := item.Text()
		if err != nil {
			return nil, n.Errorf("write tool names, such as [Read, Edit], or [] for none")
		}
		for _, name := range splitTools(text) {
			if err := checkTool(name, disallowed); err != nil {
				return nil, item.Errorf("%w", err)
			}
			tools = append(tools, oneTypeEach(canonical(name))...)
		}
	}
	return tools, nil
}
