package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/fspath"
)

const maxCall = 32 << 20

// A Call is a PreToolUse event.
type Call struct {
	Tool  string
	Input json.RawMessage
	// Cwd is the shell's working directory. It is free of symbolic links.
	Cwd                       string
	Mode, Session, Transcript string
	// Subagent is the type of the subagent that makes the call, if one does.
	Subagent string

	fields object
}

// An object matches keys exactly, as Claude Code does and a struct does not.
type object map[string]json.RawMessage

// text returns "" for a key that is absent or holds anything else.
func (o object) text(key string) (value string) {
	_ = json.Unmarshal(o[key], &value)
	return value
}

// ReadCall reads one event, to the end of r.
func ReadCall(r io.Reader) (*Call, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxCall+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the call: %w", err)
	} else if len(data) > maxCall {
		return nil, fmt.Errorf("the call is over %d MiB: split the work", maxCall>>20)
	}
	call, err := parseCall(data)
	if err != nil {
		return nil, fmt.Errorf("%w: give one PreToolUse call, as JSON, on standard input", err)
	}
	return call, nil
}

func parseCall(data []byte) (_ *Call, err error) {
	var event object
	if len(data) == 0 {
		return nil, errors.New("the input is empty")
	} else if !utf8.Valid(data) || json.Unmarshal(data, &event) != nil {
		return nil, errors.New("the input is cut short, or is not one JSON object")
	}
	for _, key := range []string{"hook_event_name", "tool_name", "cwd", "permission_mode"} {
		if event[key] != nil && event.text(key) == "" {
			return nil, fmt.Errorf("%s is empty or not text", key)
		}
	}
	call := &Call{
		Tool: event.text("tool_name"), Input: event["tool_input"], Cwd: event.text("cwd"),
		Mode: event.text("permission_mode"), Session: event.text("session_id"), Transcript: event.text("transcript_path"),
		Subagent: event.text("agent_type"),
	}
	const maxName = 256
	name := cmp.Or(event.text("hook_event_name"), preToolUse)
	switch {
	case name != preToolUse:
		return nil, fmt.Errorf("the event is %.40q", name)
	case call.Tool == "" || len(call.Tool) > maxName || strings.ContainsFunc(call.Tool, func(r rune) bool { return r <= ' ' }):
		return nil, errors.New("tool_name is missing, or is no tool's name")
	case json.Unmarshal(call.Input, &call.fields) != nil || call.fields == nil:
		return nil, errors.New("tool_input is missing, or is not an object")
	case call.Cwd != "" && !filepath.IsAbs(call.Cwd):
		return nil, errors.New("cwd is not absolute")
	}
	call.Cwd, err = filepath.Abs(call.Cwd)
	if err == nil {
		call.Cwd, err = fspath.Resolve(call.Cwd)
	}
	return call, err
}

// isReadOnlySubagent reports whether name is a built-in type that only searches and reads.
func isReadOnlySubagent(name string) bool {
	return name == "Explore" || name == "Plan" || name == "claude-code-guide"
}

// attended reports whether the mode puts an ask to a person. A mode that is new to remit may not.
func (c *Call) attended() bool {
	return slices.Contains([]string{"", "default", "manual", "acceptEdits", "plan"}, c.Mode)
}
