package definition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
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
	return []string{"Bash", "Read", "Write", "Edit", "Glob", "Grep", agentTool, "WebFetch", "WebSearch", "TodoWrite"}
}

// Permits reports whether the agent may call tool. The policy still decides each call.
func (a Agent) Permits(tool string) bool {
	switch canonical(tool) {
	case outputTool:
		return true
	case agentTool:
		if a.Subagents.MaxDepth <= 0 {
			return false
		}
	}
	return a.roleHas(tool) && a.lists(tool)
}

func (a Agent) lists(tool string) bool {
	return (a.Tools == nil || covers(a.Tools, tool)) && !covers(a.DisallowedTools, tool)
}

func canonical(tool string) string {
	if tool == "Task" {
		return agentTool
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
		return entry == canonical(tool) || server != "" && entry == mcpPrefix+server
	})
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

func checkTool(name string) error {
	server, tool := splitMCP(name)
	switch {
	case strings.Contains(name, "("):
		return fmt.Errorf(`%s is a pattern; name the whole tool, and put the pattern in a policy rule such as {run: "git *", decision: allow}`, yamlfile.Quote(name))
	case strings.HasPrefix(name, mcpPrefix):
		if !isName(server) || name != mcpPrefix+server && name != mcpPrefix+server+"__*" && !isName(tool) {
			return fmt.Errorf("%s names no MCP tool; write mcp__SERVER or mcp__SERVER__TOOL", yamlfile.Quote(name))
		}
	case name != "Task" && name != outputTool && !slices.Contains(BuiltinTools(), name):
		return fmt.Errorf("unknown tool %s; %s", yamlfile.Quote(name), yamlfile.Suggest(name, append(BuiltinTools(), "mcp__SERVER__TOOL")))
	}
	return nil
}

const nameRule = "use 1 to 128 letters, digits, - and _"

func isName(s string) bool {
	return s != "" && len(s) <= 128 && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

func readTools(n yamlfile.Node) ([]string, error) {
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
		for entry := range strings.SplitSeq(text, ",") {
			names := strings.Fields(entry)
			if strings.Contains(entry, "(") {
				names = []string{strings.TrimSpace(entry)}
			}
			for _, name := range names {
				if err := checkTool(name); err != nil {
					return nil, item.Errorf("%w", err)
				}
				tools = append(tools, canonical(name))
			}
		}
	}
	return tools, nil
}
