package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

const (
	// maxTextSize bounds each text and the schema, so that it fits one argument of a process.
	maxTextSize = 100 << 10
	// maxItems bounds each list, the MCP servers and the subagent types.
	maxItems = 256
	// maxOutputSize bounds what [Agent.CheckOutput] reads.
	maxOutputSize = 4 << 20
)

// A fault names the setting to blame, so that a reader can add its place.
type fault struct{ typeName, key, problem string }

func faultf(key, format string, args ...any) *fault {
	return &fault{key: key, problem: fmt.Sprintf(format, args...)}
}

func (f *fault) Error() string {
	if f.typeName != "" {
		return fmt.Sprintf("subagent type %s: %s: %s", yamlfile.Quote(f.typeName), f.key, f.problem)
	}
	return f.key + ": " + f.problem
}

// check refuses what no single value shows as it is read: sizes, and settings that contradict each other.
// A parent may be narrowed below its types: [Agent.Child] narrows them with it.
func (a Agent) check() *fault {
	if f := cmp.Or(a.checkSizes(), a.checkRuntime()); f != nil {
		return f
	}
	if f := cmp.Or(a.checkValues(), a.checkTools(a.MCPServers), a.checkRole(), a.checkDispatch(), a.checkSetup()); f != nil {
		return f
	}
	return a.eachType(func(t Agent) *fault {
		if f := cmp.Or(t.checkSizes(), t.checkInherited(a.Runtime)); f != nil {
			return f
		}
		return cmp.Or(t.checkValues(), t.checkTools(a.MCPServers))
	})
}

func (a Agent) eachType(check func(Agent) *fault) *fault {
	for _, name := range slices.Sorted(maps.Keys(a.Subagents.Types)) {
		if f := check(a.Subagents.Types[name]); f != nil {
			f.typeName = name
			return f
		}
	}
	return nil
}

// A condition is something that may hold of a setting.
type condition struct {
	key   string
	holds bool
}

// refuse blames the first setting whose condition holds.
func refuse(problem string, conditions ...condition) *fault {
	for _, c := range conditions {
		if c.holds {
			return &fault{key: c.key, problem: problem}
		}
	}
	return nil
}

func (a Agent) checkSizes() *fault {
	long := func(key, text string) condition { return condition{key, len(text) > maxTextSize} }
	many := func(key string, count int) condition { return condition{key, count > maxItems} }
	return cmp.Or(
		refuse(fmt.Sprintf("is longer than the limit of %d KiB; shorten it", maxTextSize>>10),
			long("instructions", a.Instructions), long("description", a.Description), long("model", a.Model),
			long("command", a.Command), long("verify", a.Verify), long("setup", a.Setup)),
		refuse(fmt.Sprintf("has more than the limit of %d entries; use fewer", maxItems),
			many("tools", len(a.Tools)), many("disallowed_tools", len(a.DisallowedTools)), many("files", len(a.Files)),
			many("delegates", len(a.Delegates)), many("repos", len(a.Repos)), many("env", len(a.Env)), many("setup_hosts", len(a.SetupHosts)),
			many("outputs", len(a.Outputs)), many("mcp_servers", len(a.MCPServers)), many("types", len(a.Subagents.Types))))
}

// RunsScript reports whether the agent is the program that [Agent.Command] starts.
func (a Agent) RunsScript() bool { return a.Runtime == RuntimeCommand || a.Runtime == RuntimeACP }

func (a Agent) checkRuntime() *fault {
	limitsReading := !a.Permits("Read") && !a.Supervises() ||
		slices.ContainsFunc(slices.Concat(a.Tools, a.DisallowedTools), func(entry string) bool { return strings.HasPrefix(entry, "Read(") })
	switch {
	case a.RunsScript() && a.Command == "":
		return faultf("runtime", "%s needs a script; set command", a.Runtime)
	case a.Runtime == RuntimeAPI && slices.Contains(a.Tools, "WebSearch"):
		return faultf("tools", "runtime api has no WebSearch; remove it, or use runtime claude")
	case a.Runtime == RuntimeACP && limitsReading:
		return faultf("runtime", "acp cannot limit the agent's own reading; give it Read, and hide files with a policy")
	case a.Runtime != RuntimeCommand:
		unused := "is not used by runtime " + a.Runtime
		return cmp.Or(
			refuse(unused+"; set runtime to command or acp, or remove it", condition{"command", a.Command != "" && !a.RunsScript()}),
			refuse(unused+"; remove it", condition{"claude", a.Claude != "" && a.Runtime != RuntimeClaude}))
	}
	s, usual := a.Subagents, Default().Subagents
	return refuse("runtime command cannot honour it; remove it, and limit the script with a policy",
		condition{"tools", a.Tools != nil}, condition{"disallowed_tools", len(a.DisallowedTools) > 0},
		condition{"max_turns", a.MaxTurns != 0}, condition{"mcp_servers", len(a.MCPServers) > 0},
		condition{"claude", a.Claude != ""}, condition{"types", len(s.Types) > 0},
		condition{"max_depth", s.MaxDepth > usual.MaxDepth}, condition{"max_parallel", s.MaxParallel != usual.MaxParallel})
}

func (a Agent) checkInherited(runtime string) *fault {
	return refuse("a subagent has its parent's; set it on the parent instead",
		condition{"workspace", a.Workspace != ""}, condition{"policy", a.Policy != ""}, condition{"claude", a.Claude != ""},
		condition{"runtime", a.Runtime != "" && a.Runtime != runtime}, condition{"command", a.Command != ""},
		condition{"mcp_servers", len(a.MCPServers) > 0})
}

func (a Agent) checkValues() *fault {
	if strings.HasPrefix(a.Model, "-") || strings.ContainsFunc(a.Model, isSpaceOrControl) {
		return faultf("model", "%s names no model; write its id or alias", yamlfile.Quote(a.Model))
	}
	for i, f := range a.Files {
		for _, g := range a.Files[:i] {
			if strings.HasPrefix(f.Dest+"/", g.Dest+"/") || strings.HasPrefix(g.Dest, f.Dest+"/") {
				return faultf("files", "%s and %s overlap; give each file its own dest", yamlfile.Quote(g.Dest), yamlfile.Quote(f.Dest))
			}
		}
	}
	if a.OutputSchema != nil {
		if _, _, err := compileSchema(a.OutputSchema); err != nil {
			return faultf("output_schema", "%v", err)
		}
	}
	return nil
}

func (a Agent) checkTools(servers []Server) *fault {
	var names []string
	for _, s := range servers {
		names = append(names, s.Name)
	}
	check := func(key string, tools []string) *fault {
		for _, tool := range tools {
			if server, name := splitMCP(tool); a.Name != "" && server == hostServer && name != "" && !slices.Contains(DispatchTools(), name) {
				return faultf(key, "%s has no tool %s; %s", mcpPrefix+hostServer, yamlfile.Quote(name), yamlfile.Suggest(name, DispatchTools()))
			}
			// A misspelt server in disallowed_tools would leave the real one open.
			if server, _ := splitMCP(tool); server != "" && server != hostServer && names != nil && !slices.Contains(names, server) {
				return faultf(key, "mcp_servers has no %q; %s", server, yamlfile.Suggest(server, names))
			}
		}
		return nil
	}
	return cmp.Or(check("tools", a.Tools), check("disallowed_tools", a.DisallowedTools),
		refuse(outputTool+" cannot be taken away; remove output_schema instead", condition{"disallowed_tools", covers(a.DisallowedTools, outputTool)}))
}
