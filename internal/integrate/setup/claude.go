package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

func claude(getenv func(string) string) (*configuration, error) {
	dir, err := folder(getenv, "CLAUDE_CONFIG_DIR", ".claude")
	servers := filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
	return &configuration{dir: dir, expands: "$", inspect: func() error { return checkManagedClaude(claudeManagedDir) }, targets: func(remit string) []target {
		return []target{
			{path: filepath.Join(dir, "settings.json"), check: checkClaudeSettings, configure: func(e *editor) error { return addHook(e, remit) }},
			{path: servers, check: checkPlainJSON, configure: func(e *editor) error {
				return e.register("mcpServers", configfile.Encode(struct {
					Type    string   `json:"type"`
					Command string   `json:"command"`
					Args    []string `json:"args"`
				}{"stdio", remit, []string{"mcp"}}), "type", "command")
			}},
		}
	}}, err
}

// checkPlainJSON refuses the comments and trailing commas for which Claude Code ignores a whole file.
func checkPlainJSON(data []byte) error {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if !ok || len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	line := 1 + bytes.Count(data[:bad.Offset], []byte("\n"))
	return fmt.Errorf("Claude Code ignores the whole file, as it is not plain JSON, which has no comments or trailing commas (line %d: %w)", line, bad) //nolint:staticcheck // It starts with a name.
}

func checkClaudeSettings(data []byte) error {
	if disablesHooks(data) {
		return errors.New("it sets disableAllHooks, so Claude Code would not call remit")
	}
	return cmp.Or(checkPlainJSON(data), checkClaudeTypes(bytes.TrimPrefix(data, []byte("\ufeff"))))
}

func disablesHooks(data []byte) bool {
	file, err := configfile.Parse("settings.json", data)
	if err != nil {
		return false
	}
	value, _ := file.Lookup(configfile.Path{"disableAllHooks"})
	return configfile.Equal(value, configfile.Encode(true))
}

const claudeManagedDir = "/etc/claude-code"

// checkManagedClaude reads the administrator's settings, of which the last to set a key wins.
func checkManagedClaude(dir string) error {
	dropIns, _ := filepath.Glob(dir + "/managed-settings.d/*.json") // The pattern is valid.
	var managed struct{ DisableAllHooks, AllowManagedHooksOnly bool }
	hasHook := false
	for _, path := range append([]string{dir + "/managed-settings.json"}, dropIns...) {
		data, _ := readFile(path)          // What cannot be read
		_ = json.Unmarshal(data, &managed) // or parsed sets nothing.
		hasHook = hasHook || bytes.Contains(data, []byte(hookWords))
	}
	switch {
	case managed.DisableAllHooks:
		return fmt.Errorf("the administrator's settings in %s have disableAllHooks", dir)
	case managed.AllowManagedHooksOnly && !hasHook:
		return fmt.Errorf("the administrator's settings in %s have allowManagedHooksOnly, so the hook must go there", dir)
	}
	return nil
}

// HooksDisabledBy returns the settings file of the project around dir that
// turns Claude Code's hooks off, or "" if there is none.
func HooksDisabledBy(dir string) string {
	top, _ := gitrepo.WorkTree(dir)
	for _, project := range []string{dir, cmp.Or(top, dir)} {
		for _, name := range []string{"settings.local.json", "settings.json"} {
			path := filepath.Join(project, ".claude", name)
			data, _ := readFile(path) // What cannot be read disables nothing.
			if disablesHooks(data) {
				return path
			}
		}
	}
	return ""
}

// A hookGroup is the hooks that Claude Code calls before the tools that it matches.
type hookGroup struct {
	Matcher string `json:"matcher"`
	Hooks   []hook `json:"hooks"`
}

type hook struct {
	Type    string          `json:"type"`
	Command json.RawMessage `json:"command"`
	Timeout float64         `json:"timeout"`
	// Unless OnFailure is "block", a hook that is missing, killed or late lets the call run.
	OnFailure string `json:"onFailure"`
	If        string `json:"if,omitempty"`
	Async     bool   `json:"async,omitempty"`
}

const hookWords = " hook claude"

// addHook has remit called before every tool. A hook of remit's that is there
// already keeps its flags and gets this remit's path, as one that is gone would block every call.
func addHook(e *editor, remit string) error {
	path, command := configfile.Path{"hooks", "PreToolUse"}, safetext.Command([]string{remit})+hookWords
	list, err := e.file.Lookup(path)
	if err != nil {
		return err
	}
	covered := false
	for _, item := range configfile.Items(list) {
		var group hookGroup
		_ = json.Unmarshal(item, &group) // What has another shape is not remit's.
		corrected := item
		for _, h := range group.Hooks {
			if flags, ok := remitsFlags(h.Command, command); ok {
				corrected = bytes.Replace(corrected, h.Command, configfile.Encode(command+flags), 1)
				covered = covered || cmp.Or(group.Matcher, "*") == "*" && h.OnFailure == "block" && h.If == "" && !h.Async
			}
		}
		if err := e.exchange(path, item, corrected); err != nil {
			return err
		}
	}
	if covered {
		return nil
	}
	return e.include(path, configfile.Encode(hookGroup{"*", []hook{{Type: "command", Command: configfile.Encode(command), Timeout: 600, OnFailure: "block"}}}))
}

// remitsFlags returns the rest of a hook's command, if that starts as own does or with any other path of remit.
func remitsFlags(encoded json.RawMessage, own string) (flags string, ok bool) {
	var command string
	_ = json.Unmarshal(encoded, &command) // Anything else leaves it empty.
	program, flags, found := strings.Cut(command, hookWords)
	path := strings.Trim(program, "'")
	isRemit := program+hookWords == own || filepath.Base(path) == "remit" && safetext.Command([]string{path}) == program
	return flags, found && isRemit && (flags == "" || flags[0] == ' ')
}
