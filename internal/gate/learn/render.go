package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/policy"
)

// maxEvidence bounds the lines of evidence above one proposal.
const maxEvidence = 5

// render writes commands and paths only as a comment of one line, or with %q.
func (d *drafter) render() string {
	var b strings.Builder
	comments := func(indent string, lines []string) {
		for _, line := range lines[:min(len(lines), maxEvidence)] {
			fmt.Fprintf(&b, "%s# %s\n", indent, safetext.Line(line))
		}
		if len(lines) > maxEvidence {
			fmt.Fprintf(&b, "%s# and %d more, which --json lists\n", indent, len(lines)-maxEvidence)
		}
	}
	comments("", d.header())
	fmt.Fprintf(&b, "version: %d\n", policy.Version)
	var heading string
	// under prints a key before its first item.
	under := func(key string) {
		if heading != key {
			heading = key
			b.WriteString(key + "\n")
		}
	}
	for _, p := range d.Proposals {
		if len(p.Rules) > 0 {
			under("rules:")
			comments("  ", p.Evidence)
		}
		for _, rule := range p.Rules {
			fmt.Fprintf(&b, "  - %s\n", rule)
		}
	}
	if slices.ContainsFunc(d.Proposals, func(p Proposal) bool { return p.Key != "" }) {
		b.WriteString("sandbox: # for every command\n")
	}
	for _, key := range []string{"hosts", "read", "write", "sockets", "env"} {
		for _, p := range d.Proposals {
			if p.Key == key {
				under("  " + key + ":")
				comments("    ", p.Evidence)
				fmt.Fprintf(&b, "    - %q\n", p.Value)
			}
		}
	}
	for _, p := range d.Proposals {
		if p.Test != "" {
			under("tests:")
			fmt.Fprintf(&b, "  - %s\n", p.Test)
		}
	}
	if len(d.Skipped) > 0 {
		b.WriteString("# No exact rule can cover these, as with a glob, a variable or a changed PATH:\n")
		comments("", d.Skipped)
	}
	return b.String()
}

func (d *drafter) header() []string {
	lines := []string{"Nothing in this workspace's records and grants needs more than the policy gives."}
	if len(d.Proposals) > 0 {
		lines = []string{
			"A draft from this workspace's records and grants. Nothing is applied: copy what you agree with.",
			"Unlike an approval, a rule still holds after the files that its command runs have changed.",
		}
	}
	fallback, _ := d.gate.Policy.Defaults()
	if fallback.Effect == record.Allow {
		lines = append(lines, `For an allow-list of all that has run here, set "default: ask" and run this again.`)
	}
	return lines
}
