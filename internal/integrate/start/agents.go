package start

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An agent is all that differs between the agents that remit starts.
type agent struct {
	// name is also its program's, and pkg is its package on npm.
	name, pkg string
	// resume holds the arguments that continue its last conversation.
	resume  string
	folders []folder
	// variables are the prefixes of those that it takes from the user's environment.
	variables []string
	shell     shell
	// connect finds the user's login, and points the agent at the gateway.
	connect func(*launch) error
}

// A folder is one in which an agent keeps the user's files. The agent gets a copy of what the patterns match.
type folder struct {
	// path is relative to the home. If variable is set, the user's is at sub in the folder that it names.
	path, variable, sub string
	// settings go back to the user's folder once a person agrees, and copied never does.
	settings, copied []string
	// instructions is the file that may import others, with @PATH.
	instructions string
	// history returns the patterns of the workspace's conversations, which go back unasked.
	history func(l *launch, userDir string) []string
	// mixedHistory is set if they match other workspaces' too. A conversation then names its folder near its start.
	mixedHistory bool
	// scripts are the folders in it that commands can read.
	scripts []string
}

// A shell says how an agent calls bash, which in its sandbox is remit.
type shell struct {
	// onPath names the shells that it looks up, beyond taking $SHELL.
	onPath []string
	// wrapper matches what it puts round a command. The group "plain" is the command, or
	// else "quoted" is that as one word, and "cwd" the file that takes the last folder.
	wrapper string
	// isOwn reports whether a script is the agent's own, and so runs in its sandbox.
	isOwn func(shell, script string, getenv func(string) string) bool
	// givesInput is set if the model can write to a command.
	givesInput bool
}

var agents = []agent{{
	name: "claude", pkg: "@anthropic-ai/claude-code", resume: "--continue", connect: connectClaude,
	variables: []string{"CLAUDE_CODE_", "ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_", "ANTHROPIC_SMALL_", "DISABLE_", "ENABLE_", "MAX_", "MCP_", "BASH_DEFAULT_", "BASH_MAX_"},
	folders: []folder{{
		path: ".claude", variable: "CLAUDE_CONFIG_DIR", instructions: "CLAUDE.md",
		settings: []string{"settings.json", "keybindings.json", "*.{md,sh,py,js,mjs}", "{agents,commands,skills,rules,hooks,scripts,output-styles,themes}/**"},
		copied:   []string{"plugins/**"},
		history:  claudeHistory,
		scripts:  []string{"skills", "plugins"},
	}},
	shell: shell{
		wrapper: `(?s)^(?:.*? && )??eval (?P<quoted>.*?)(?: \\?< /dev/null)? && pwd -P >\| ?(?P<cwd>\S+)$`,
		isOwn:   isClaudeSnapshot,
	},
}, {
	name: "codex", pkg: "@openai/codex", resume: "resume --last", connect: connectCodex,
	folders: []folder{{
		path: ".codex", variable: "CODEX_HOME",
		settings: []string{"*.{toml,md}", "hooks.json", "{agents,hooks,prompts,rules,skills}/**"},
		copied:   []string{"plugins/**", "skills/.system/**", "models_cache.json", "version.json"},
		history:  func(*launch, string) []string { return []string{"sessions/**/*.jsonl"} }, mixedHistory: true,
		scripts: []string{"skills", "plugins"},
	}, sharedSkills},
	shell: shell{
		onPath: []string{"bash", "zsh", "sh"}, givesInput: true,
		// The model may choose sh, which the launchers of MCP servers also call.
		isOwn: func(shell, _ string, getenv func(string) string) bool {
			return shell == "sh" && getenv("CODEX_THREAD_ID") == ""
		},
	},
}, {
	name: "opencode", pkg: "opencode-ai", resume: "--continue", connect: connectOpenCode,
	variables: []string{"OPENCODE_DISABLE_", "OPENCODE_ENABLE_", "OPENCODE_EXPERIMENTAL", "OPENCODE_PURE", "OPENCODE_PERMISSION"},
	folders: []folder{{
		path: ".config/opencode", variable: "XDG_CONFIG_HOME", sub: "opencode",
		settings: []string{"{opencode,config,tui,cli}.{json,jsonc}", "*.md", "{agent,command,mode,plugin,skill,theme,tool}{,s}/**"},
		copied:   []string{"package*.json", "node_modules/**"}, scripts: []string{"skill", "skills"},
	}, {
		path: ".local/share/opencode", variable: "XDG_DATA_HOME", sub: "opencode",
	}, {
		path: ".local/state/opencode", variable: "XDG_STATE_HOME", sub: "opencode", copied: []string{"model.json", "kv.json"},
	}, {
		path: ".cache/opencode", variable: "XDG_CACHE_HOME", sub: "opencode", copied: []string{"models.json", "version", "bin/rg", "packages/**"},
	}, sharedSkills},
}, {
	name: "gemini", pkg: "@google/gemini-cli", resume: "--resume latest", connect: connectGemini,
	variables: []string{"GEMINI_MODEL", "GEMINI_CLI_TRUST_WORKSPACE", "GOOGLE_CLOUD_PROJECT"},
	folders: []folder{{
		path: ".gemini", variable: "GEMINI_CLI_HOME", sub: ".gemini", instructions: "GEMINI.md",
		settings: []string{"settings.json", "trustedFolders.json", "keybindings.json", "*.md", "{agents,commands,hooks,policies,skills}/**"},
		copied:   []string{"extensions/**", "projects.json", "state.json", "installation_id", geminiPolicy},
		history:  geminiHistory,
		scripts:  []string{"skills", "extensions"},
	}, sharedSkills},
	shell: shell{
		onPath:  []string{"bash"},
		wrapper: `(?s)^shopt -u [a-z ]+; (?:_bgpids_file=\S+\n\(\n  trap '[^\n]*' EXIT\n)(?P<plain>.*)\n\)\n__code=\$\?\nexit \$__code$`,
		isOwn:   func(_, _ string, getenv func(string) string) bool { return getenv("GEMINI_PROJECT_DIR") != "" }, // A hook.
	},
}}

var sharedSkills = folder{path: ".agents", settings: []string{"skills/**"}, scripts: []string{"skills"}}

// Agents lists the names that [Run] takes.
func Agents() (names []string) {
	for _, a := range agents {
		names = append(names, a.name)
	}
	return names
}

func findAgent(name string) (*agent, error) {
	i := slices.Index(Agents(), name)
	if i < 0 {
		return nil, fmt.Errorf("unknown agent %.40q: name one of %s", name, strings.Join(Agents(), ", "))
	}
	return &agents[i], nil
}

// pattern compiles an expression when it is first used, so that no other command of remit's pays for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
