package tools

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/action"
)

// Named returns a call as an action that is known by the tool's name alone.
func Named(tool string, input json.RawMessage) action.Action {
	return action.Action{Argv: []string{tool}, Tool: &action.Tool{Name: tool, Input: digest(canonical(input))}}
}

// Native returns a call that Claude Code itself runs in dir as an action, with
// the path or host that it is about, if it has one.
func Native(tool string, input json.RawMessage, dir string) (a action.Action, err error) {
	// A struct would match keys in any case, and so could see another path than the tool does.
	var fields jsonObject
	if err := decode(input, &fields); err != nil {
		return a, err
	}
	path := func(key, otherwise, dir string) (string, error) {
		path, err := absolute(key, cmp.Or(fields.text(key), otherwise), dir)
		// The CLI drops ".." from a path before it follows any link.
		return filepath.Clean(path), err
	}
	a = Named(tool, input)
	call := a.Tool
	switch tool {
	case "Read":
		call.Kind = "read"
		call.Subject, err = path("file_path", "", dir)
	case "Glob", "Grep":
		call.Kind = "read"
		call.Subject, err = path("path", dir, dir)
		if base, _ := doublestar.SplitPattern(fields.text("pattern")); err == nil && tool == "Glob" && base != "." {
			base, err = absolute("pattern", base, call.Subject)
			call.Subject = filepath.Clean(base)
		}
	case "Write", "Edit", "MultiEdit":
		call.Kind = "edit"
		call.Subject, err = path("file_path", "", dir)
	case "NotebookEdit":
		call.Kind = "edit"
		call.Subject, err = path("notebook_path", "", dir)
	case "WebFetch":
		call.Kind = "fetch"
		call.Subject, err = hostOf(fields.text("url"))
	}
	return a, err
}

// IsReader reports whether a tool only reads files.
func IsReader(tool string) bool { return tool == "Read" || tool == "Glob" || tool == "Grep" }

// canonical orders an object's keys, so that a repeated call meets its approval.
func canonical(input json.RawMessage) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) == nil {
		if data, err := json.Marshal(fields); err == nil {
			return data
		}
	}
	return input
}
