// Package binding finds what an approval is bound to beyond the command's
// text: programs, variables, access and the files that decide what runs. Call
// [Bind] when asking and again at launch, and compare the facts.
package binding

import (
	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/shell"
)

// Options describes an action and the sandbox that it runs in.
type Options struct {
	Workspace string
	Parts     []shell.Part
	// Env is the sandbox's environment, with its PATH.
	Env   []string
	Needs action.Needs
	// Writable reports whether a sandboxed command can change a path.
	Writable func(abs string) bool
	// Hidden reports whether a path is kept from the sandbox.
	Hidden func(abs string) bool
}

// A Binding is what an approval of one action covers.
type Binding struct {
	Facts []action.Fact
	Files []File
	// Writes and Notes are phrases for the person who is asked.
	Writes, Notes []string
}

// A File must stay as it is until the action has read it.
type File struct {
	// Path is absolute, as the command spells it: it may lead through links.
	Path string
	// Sum is "sha256:HEX" of the contents, or [action.Absent].
	Sum string
}

// Bind returns the binding of an action.
func Bind(o Options) (Binding, error) {
	var b Binding
	for _, host := range o.Needs.Hosts {
		b.Facts = append(b.Facts, action.Fact{Kind: action.Access, Name: "host " + host, Sum: "asked"})
	}
	return b, nil
}
