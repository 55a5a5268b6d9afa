// Package action describes the exact thing to run, and gives it a digest.
// Fill in an [Action] or call [FromScript], then [Action.Sum].
package action

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/safetext"
)

// An Action is one command in one directory, with the access that it asks for.
type Action struct {
	Argv []string `json:"argv"`
	// Script is set for an action made by [FromScript]. Argv then starts bash.
	Script string `json:"script,omitempty"`
	// Tool is set for an agent's tool call, which is judged in place of Argv.
	Tool *Tool `json:"tool,omitempty"`
	// Cwd is absolute and free of symbolic links.
	Cwd    string `json:"cwd"`
	Needs  Needs  `json:"needs,omitzero"`
	Digest string `json:"digest"`
}

// Self is the Argv[0] that starts remit's own program inside a sandbox.
const Self = "/proc/self/exe"

// A Tool is a call of one of an agent's tools.
type Tool struct {
	Name string `json:"name"`
	// Kind is read, edit or fetch, and Subject the absolute path or the host:port.
	// Both are empty for a tool that is known by its name alone.
	Kind    string `json:"kind,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Input is the digest of the call's input.
	Input string `json:"input,omitempty"`
}

// Needs is access beyond the sandbox that the policy gives every command.
type Needs struct {
	Hosts []string `json:"hosts,omitempty"`
	Write []string `json:"write,omitempty"`
	Read  []string `json:"read,omitempty"`
}

// IsZero reports whether nothing is needed.
func (n Needs) IsZero() bool { return len(n.Hosts)+len(n.Write)+len(n.Read) == 0 }

// With returns the needs of both, sorted.
func (n Needs) With(other Needs) Needs {
	return Needs{
		Hosts: sortedSet(slices.Concat(n.Hosts, other.Hosts)),
		Write: sortedSet(slices.Concat(n.Write, other.Write)),
		Read:  sortedSet(slices.Concat(n.Read, other.Read)),
	}
}

// Without returns the needs that other does not list.
func (n Needs) Without(other Needs) Needs {
	rest := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(value string) bool { return slices.Contains(b, value) })
	}
	return Needs{Hosts: rest(n.Hosts, other.Hosts), Write: rest(n.Write, other.Write), Read: rest(n.Read, other.Read)}
}

// FromScript returns the action that runs script in bash, without start-up files.
func FromScript(script string) Action {
	return Action{Argv: []string{"bash", "--noprofile", "--norc", "-c", "--", script}, Script: script}
}

// String returns the command as a person would type it. A script is as it was written.
func (a Action) String() string {
	switch {
	case a.Tool != nil:
		return strings.TrimSpace("tool " + a.Tool.Name + " " + a.Tool.Subject)
	case a.Script != "":
		return a.Script
	}
	return safetext.Command(a.Argv)
}

// Sum returns the digest of the command, its directory and its needs.
func (a Action) Sum() string {
	h := sha256.New()
	writeList(h, "argv", a.Argv)
	t := a.Tool
	if t != nil {
		writeList(h, "tool", []string{t.Name, t.Kind, t.Subject, t.Input})
	}
	writeList(h, "cwd", []string{a.Cwd})
	writeList(h, "hosts", sortedSet(a.Needs.Hosts))
	writeList(h, "write", sortedSet(a.Needs.Write))
	writeList(h, "read", sortedSet(a.Needs.Read))
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// writeList prefixes lengths, so that no two lists give the same bytes.
func writeList(w io.Writer, name string, items []string) {
	fmt.Fprintf(w, "%s %d\n", name, len(items))
	for _, item := range items {
		fmt.Fprintf(w, "%d %s\n", len(item), item)
	}
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
