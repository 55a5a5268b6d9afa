// Package action describes the exact thing to run, and gives it a digest.
package action

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
)

// An Action is one command in one directory, with the access that it asks for.
type Action struct {
	Argv []string `json:"argv"`
	// Script is set for an action made by [FromScript]. Argv then starts bash.
	Script string `json:"script,omitempty"`
	// Cwd is absolute and free of symbolic links.
	Cwd    string `json:"cwd"`
	Needs  Needs  `json:"needs,omitzero"`
	Digest string `json:"digest"`
}

// Needs is access beyond the sandbox that the policy gives every command.
type Needs struct {
	Hosts []string `json:"hosts,omitempty"`
	Write []string `json:"write,omitempty"`
	Read  []string `json:"read,omitempty"`
}

// IsZero reports whether nothing is needed.
func (n Needs) IsZero() bool { return len(n.Hosts)+len(n.Write)+len(n.Read) == 0 }

// FromScript returns the action that runs script in bash, without start-up files.
func FromScript(script string) Action {
	return Action{Argv: []string{"bash", "--noprofile", "--norc", "-c", "--", script}, Script: script}
}

// Sum returns the digest of the command, its directory and its needs.
func (a Action) Sum() string {
	h := sha256.New()
	writeList(h, "argv", a.Argv)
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
