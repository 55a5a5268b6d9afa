// Package binding finds what an approval is bound to beyond the command's
// text: programs, variables, access and the files that decide what runs. Call
// [Bind] when asking and again at launch, and compare the facts.
package binding

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/policy/shell"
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

// Bind returns the binding of an action. It fails if a file that counts cannot
// be read, or past [MaxFiles] or [MaxBytes].
func Bind(o Options) (Binding, error) {
	if !path.IsAbs(o.Workspace) || o.Writable == nil || o.Hidden == nil {
		return Binding{}, fmt.Errorf("binding needs an absolute workspace (got %q) and its writable and hidden places", o.Workspace)
	}
	b := &binder{Options: o, files: map[string]string{}, read: map[string]contents{}, followed: map[string]bool{}}
	b.root, _ = b.locate(o.Workspace)
	for kind, list := range map[string][]string{"host": o.Needs.Hosts, "write": o.Needs.Write, "read": o.Needs.Read} {
		for _, need := range list {
			sum := "asked"
			if kind != "host" {
				// A path that is absent grants nothing, and was approved as such.
				sum, _ = b.locate(join(o.Workspace, need))
				if _, err := os.Stat(sum); err != nil {
					sum = action.Absent
				}
			}
			b.fact(action.Need, kind+" "+need, sum)
		}
	}
	for _, entry := range o.Env {
		if name, _, _ := strings.Cut(entry, "="); !cosmetic(name) {
			b.fact(action.Variable, name, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(entry))))
		}
	}
	b.parts(o.Parts, false)
	if b.err != nil {
		return Binding{}, b.err
	}
	return b.result(), nil
}

// A binder gathers a Binding. After its first error it reads nothing more.
type binder struct {
	Options
	root          string // the workspace, resolved
	facts         []action.Fact
	files         map[string]string   // sums, by path as spelled
	read          map[string]contents // by resolved path
	followed      map[string]bool
	bytes         int64
	writes, notes []string
	err           error
}

func (b *binder) fact(kind action.FactKind, name, sum string) {
	b.facts = append(b.facts, action.Fact{Kind: kind, Name: name, Sum: sum})
}

// first reports whether key is new, which ends cycles of includes and scripts.
func (b *binder) first(key ...string) bool {
	joined := strings.Join(key, "\x00")
	seen := b.followed[joined]
	b.followed[joined] = true
	return !seen && b.err == nil
}

func (b *binder) result() Binding {
	slices.Sort(b.writes)
	slices.Sort(b.notes)
	out := Binding{
		Facts:  action.SortedFacts(b.facts),
		Writes: append(slices.Compact(b.writes), "possibly anything else in the workspace or another writable place"),
		Notes:  slices.Compact(b.notes),
	}
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		out.Files = append(out.Files, File{Path: name, Sum: b.files[name]})
	}
	return out
}

// cosmetic reports whether a variable cannot change what runs, or is remit's to set.
func cosmetic(variable string) bool {
	return strings.HasPrefix(variable, "LC_") || oneOf(variable, "TERM COLORTERM COLUMNS LINES LANG LANGUAGE TZ SHELL USER LOGNAME "+
		"NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CARGO_TERM_COLOR CARGO_CARGO_NEW_VCS UV_LINK_MODE HOME")
}
