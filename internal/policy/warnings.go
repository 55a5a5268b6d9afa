package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy/shell"
)

// A Miss is an ask or deny rule that lets through what it appears to stop.
type Miss struct {
	Rule Rule
	// Problem continues a sentence that starts with the rule.
	Problem, Remedy string
}

// Warnings describes the first few of [Policy.Misses], one line each. Whoever
// loads a policy for a person should show them.
func (p *Policy) Warnings() (lines []string) {
	const most = 3
	misses := p.Misses()
	for _, m := range misses[:min(len(misses), most)] {
		lines = append(lines, fmt.Sprintf("%s: %s %s %s; %s", m.Rule.Source, m.Rule.Effect, yamlfile.Quote(m.Rule.Pattern), m.Problem, m.Remedy))
	}
	if len(misses) > most {
		lines = append(lines, fmt.Sprintf("remit policy lint lists %d more such rules", len(misses)-most))
	}
	return lines
}

// maxTried bounds the rules that Misses tries, as each trial is a pass over all rules.
const maxTried = 100

var otherSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\^|\\[sb]|(^| )[a-z]+\.\*$| \.\+$|\([\w-]+\|[\w|-]+\)|\{[\w-]+,[\w,-]+\}|^[\w -]+\*?, \w|\*\||\|\*`)
})

// Misses returns the run rules that do less than they appear to.
func (p *Policy) Misses() (misses []Miss) {
	tried := 0
	for _, l := range p.Layers {
		for i := 0; i < len(l.Rules) && tried < maxTried; i++ {
			r := &l.Rules[i]
			switch {
			case r.Kind != Run || r.Effect == record.Allow || r.Exact:
			case strings.ContainsAny(r.Pattern, `^\.({,|`) && otherSyntax().MatchString(r.Pattern):
				tried++
				misses = append(misses, Miss{*r, "is matched literally, and is no regular expression, list or pipeline", `write one pattern for each command, with * for any arguments, or a script rule, or add exact: true`})
			case r.words.isBare():
				tried++
				if p.missesArguments(r) {
					misses = append(misses, Miss{*r, "matches only without further arguments", fmt.Sprintf("write %s, or add exact: true", yamlfile.Quote(unwrapTool(r.Pattern, "Bash")+" *"))})
				}
			}
		}
	}
	return misses
}

// isBare reports whether p names a program, its subcommands and options, but nothing to act on.
func (p pattern) isBare() bool {
	if len(p) == 0 || slices.ContainsFunc(p, func(w word) bool { return len(w) != 1 }) {
		return false
	}
	subcommands := 0
	for _, w := range p[1:] {
		switch {
		case strings.HasPrefix(w[0], "-"):
		case strings.Trim(w[0], "abcdefghijklmnopqrstuvwxyz-") != "" || !shell.HasSubcommands(p[0][0]):
			return false
		default:
			subcommands++
		}
	}
	return subcommands <= 2
}

// missesArguments reports whether one more argument gets a looser decision than r's.
func (p *Policy) missesArguments(r *Rule) bool {
	part := shell.Part{Kind: shell.Command}
	for _, text := range append(r.words.plain(), "argument") {
		part.Argv = append(part.Argv, shell.Word{Text: text})
	}
	return rank(p.strictest(func(ls layerSet) verdict { return ls.command(part) }).Effect) < rank(r.Effect)
}
