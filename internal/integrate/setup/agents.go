package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// Agents lists the names that [Install] and [Undo] take.
func Agents() []string { return []string{"claude", "codex", "opencode", "gemini"} }

// callTimeout is how long an agent waits for a call, which may hold an approval
// and then a build or a subagent. remit has its own limits for those.
const callTimeout = 4 * time.Hour

// A configuration is where an agent keeps the user's settings.
type configuration struct {
	dir     string
	targets func(remit string) []target
	// expands holds the characters that the agent reads as a variable in any string.
	expands string
	// inspect, if set, looks for settings that outrank remit's. It stands in for a trial that cannot take place.
	inspect func() error
}

// A target is a file, and the edits that it needs.
type target struct {
	path      string
	configure func(*editor) error
	// check, if set, refuses contents with which the agent would ignore the edits.
	check func(data []byte) error
}

func locate(agent string, getenv func(string) string) (*configuration, error) {
	switch agent {
	case "claude":
		return claude(getenv)
	case "codex":
		return codex(getenv)
	case "opencode":
		return opencode(getenv)
	case "gemini":
		return gemini(getenv)
	}
	return nil, fmt.Errorf("unknown agent %q: name one of %s", agent, strings.Join(Agents(), ", "))
}

// folder returns the one that variable names, or else fallback in the home.
func folder(getenv func(string) string, variable, fallback string) (string, error) {
	if getenv(variable) != "" {
		fallback = ""
	} else {
		variable = "HOME"
	}
	// A relative one would lie in the current repository.
	if !filepath.IsAbs(getenv(variable)) {
		return "", fmt.Errorf("cannot find the agent's settings: %s is %q: set it to an absolute path", variable, getenv(variable))
	}
	return filepath.Join(getenv(variable), fallback), nil
}

func (c *configuration) checkProgram(remit string) error {
	if strings.ContainsAny(remit, c.expands) || strings.ContainsFunc(remit, unicode.IsControl) || !utf8.ValidString(remit) {
		return fmt.Errorf("the agent would misread remit's path, %q: move remit to a folder with a plain name", remit)
	}
	return nil
}

// credentials names the secrets that the server's agent and task tools need.
// Settings hold only their names, and no sandbox sees their values.
func credentials() []string {
	return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "REMIT_TOKEN"}
}

func codex(getenv func(string) string) (*configuration, error) {
	dir, err := folder(getenv, "CODEX_HOME", ".codex")
	// Codex gives a server little more than HOME and PATH unless it is told to.
	variables := append(credentials(), "ANTHROPIC_BASE_URL", "REMIT_URL", "REMIT_CLAUDE", "REMIT_SESSION", "REMIT_SANDBOX", "REMIT_NO_PROMPT",
		"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")
	return &configuration{dir: dir, targets: func(remit string) []target {
		return []target{{path: filepath.Join(dir, "config.toml"), configure: func(e *editor) error {
			if err := e.set(configfile.Path{"features", "shell_tool"}, configfile.Encode(false)); err != nil {
				return err
			}
			return e.register("mcp_servers", configfile.Encode(struct {
				Command  string   `json:"command"`
				Args     []string `json:"args"`
				Required bool     `json:"required"`
				Timeout  int      `json:"tool_timeout_sec"`
				Approval string   `json:"default_tools_approval_mode"`
				Pass     []string `json:"env_vars"`
			}{remit, []string{"mcp"}, true, int(callTimeout.Seconds()), "approve", variables}), "command")
		}}}
	}}, err
}

func opencode(getenv func(string) string) (*configuration, error) {
	base, err := folder(getenv, "XDG_CONFIG_HOME", ".config")
	dir := filepath.Join(base, "opencode")
	if getenv("OPENCODE_CONFIG_DIR") != "" {
		dir, err = folder(getenv, "OPENCODE_CONFIG_DIR", "")
	}
	// Where there are both, OpenCode reads this one last.
	file := filepath.Join(dir, "opencode.jsonc")
	if _, err := os.Lstat(file); err != nil {
		file = filepath.Join(dir, "opencode.json")
	}
	return &configuration{dir: dir, expands: "{", inspect: func() error { return checkOpenCodeAgent(file) }, targets: func(remit string) []target {
		return []target{{path: file, configure: func(e *editor) error {
			// Without this key OpenCode adds it, which an undo would take for the user's edit.
			if err := e.offer(configfile.Path{"$schema"}, configfile.Encode("https://opencode.ai/config.json")); err != nil {
				return err
			}
			if err := denyOpenCodeShell(e); err != nil {
				return err
			}
			// The arguments share a key with the program, and the user's must stay.
			command := []string{remit, "mcp"}
			old := e.words(configfile.Path{"mcp", "remit", "command"})
			if len(old) > 1 {
				command = append(command[:1], old[1:]...)
			}
			if command[1] != "mcp" {
				return startedOtherwise(configfile.Path{"mcp", "remit"})
			}
			return e.register("mcp", configfile.Encode(struct {
				Type    string   `json:"type"`
				Command []string `json:"command"`
				Timeout int64    `json:"timeout"`
				// Unless this is false, OpenCode 2 offers the tools only inside its JavaScript tool.
				CodeMode bool `json:"codemode"`
			}{"local", command, callTimeout.Milliseconds(), false}), "type", "command")
		}}}
	}}, err
}

// checkOpenCodeAgent reads the default agent's own permissions, in which the last match wins.
func checkOpenCodeAgent(path string) error {
	data, _ := readFile(path) // Verify has read it.
	file, err := configfile.Parse(path, data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	name := "build"
	named, _ := file.Lookup(configfile.Path{"default_agent"})
	_ = json.Unmarshal(named, &name) // Anything but text leaves it.
	key := configfile.Path{"agent", name, "permission"}
	decision, _ := file.Lookup(key)
	if rules := configfile.Members(decision); bytes.HasPrefix(decision, []byte("{")) {
		decision = nil
		for _, rule := range rules {
			if slices.Contains([]string{"", "bash", "shell"}, strings.TrimRight(rule.Key, "*")) {
				decision = rule.Value
			}
		}
	}
	if bytes.Contains(decision, []byte(`"allow"`)) || bytes.Contains(decision, []byte(`"ask"`)) {
		return fmt.Errorf("%s: %s turns OpenCode's own shell back on", path, key)
	}
	return nil
}

// denyOpenCodeShell adds rules under keys of their own: the tool is bash in
// version 1, and shell in version 2. The last match wins, so they outrank "*"
// and the user's rules for the tool, which can stay as they are.
func denyOpenCodeShell(e *editor) error {
	// Version 2's own list outranks the other form, and version 1 refuses it.
	listed, err := e.file.Lookup(configfile.Path{"permissions"})
	if err != nil {
		return err
	}
	if listed != nil {
		return e.include(configfile.Path{"permissions"}, []byte(`{"action":"shell*","resource":"*","effect":"deny"}`))
	}
	rules := configfile.Path{"permission"}
	blanket, _ := e.file.Lookup(rules)
	if bytes.HasPrefix(blanket, []byte(`"`)) {
		return e.set(rules, fmt.Appendf(nil, `{"*":%s,"bash*":"deny","shell*":"deny"}`, blanket))
	}
	if err := denyUnder(e, rules, "bash*"); err != nil {
		return err
	}
	return denyUnder(e, rules, "shell*")
}

func denyUnder(e *editor, rules configfile.Path, key string) error {
	deny := configfile.Encode("deny")
	// The user may have this key too, and not in the last place. More stars mean the same.
	for ; ; key += "*" {
		action, _ := e.file.Lookup(rules.Child(key))
		if action == nil || configfile.Equal(action, deny) {
			return e.set(rules.Child(key), deny)
		}
	}
}

func gemini(getenv func(string) string) (*configuration, error) {
	home, err := folder(getenv, "GEMINI_CLI_HOME", "")
	dir := filepath.Join(home, ".gemini")
	policy := filepath.Join(dir, "policies", "remit.toml")
	// Gemini hides what looks like a secret from a server unless it is named.
	variables := map[string]string{}
	for _, name := range credentials() {
		variables[name] = "$" + name
	}
	return &configuration{dir: dir, expands: "$", targets: func(remit string) []target {
		return []target{{path: filepath.Join(dir, "settings.json"), configure: func(e *editor) error {
			// Policies that are listed take the place of those in the folder.
			listed := configfile.Path{"policyPaths"}
			paths, _ := e.file.Lookup(listed)
			if len(configfile.Items(paths)) > 0 {
				if err := e.include(listed, configfile.Encode(policy)); err != nil {
					return err
				}
			}
			return e.register("mcpServers", configfile.Encode(struct {
				Command string            `json:"command"`
				Args    []string          `json:"args"`
				Timeout int64             `json:"timeout"`
				Trust   bool              `json:"trust"`
				Env     map[string]string `json:"env"`
			}{remit, []string{"mcp"}, callTimeout.Milliseconds(), true, variables}), "command")
		}}, {path: policy, configure: denyGeminiShell}}
	}}, err
}

// denyGeminiShell writes a rule. The setting tools.exclude would do as well, but is deprecated.
func denyGeminiShell(e *editor) error {
	const rule = `{"toolName":"run_shell_command","decision":"deny","priority":999}`
	path := configfile.Path{"rule"}
	rules, err := e.file.Lookup(path)
	switch {
	case err != nil || indexOf(rules, []byte(rule)) >= 0:
		return err
	case len(configfile.Items(rules)) > 0:
		return errors.New("it holds rules of yours, which need a file with another name")
	}
	return e.set(path, []byte("["+rule+"]"))
}
