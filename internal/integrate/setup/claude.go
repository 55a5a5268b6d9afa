package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

func claude(getenv func(string) string) (*configuration, error) {
	dir, err := folder(getenv, "CLAUDE_CONFIG_DIR", ".claude")
	servers := filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), getenv("HOME")), ".claude.json")
	return &configuration{dir: dir, expands: "$", targets: func(remit string) []target {
		return []target{
			{filepath.Join(dir, "settings.json"), func(e *editor) error { return addHook(e, remit) }},
			{servers, func(e *editor) error {
				return e.register("mcpServers", encode(struct {
					Type    string   `json:"type"`
					Command string   `json:"command"`
					Args    []string `json:"args"`
				}{"stdio", remit, []string{"mcp"}}), "type", "command")
			}},
		}
	}}, err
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
				corrected = bytes.Replace(corrected, h.Command, encode(command+flags), 1)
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
	return e.include(path, encode(hookGroup{"*", []hook{{Type: "command", Command: encode(command), Timeout: 600, OnFailure: "block"}}}))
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
