package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/shell"
)

// ClaudeCommands returns a policy that allows everything but the commands that
// Claude Code's settings files deny or ask about. Each reason quotes its rule.
// It returns nil if the files have no such rule.
func ClaudeCommands(files []File, opts policy.Options) (*policy.Policy, error) {
	d := &draft{format: Claude, home: opts.Home, fallback: allow, verbatim: true}
	for _, f := range files {
		if len(bytes.TrimSpace(f.Data)) == 0 {
			continue
		}
		if err := d.addClaudeCommands(f); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(d.rules, func(r rule) bool { return r.effect != allow }) {
		return nil, nil
	}
	d.strictestWins()
	d.exceptRunners()
	d.replaceUnloadable(opts)
	d.keepDenials()
	for i, r := range d.rules {
		d.rules[i].reason = fmt.Sprintf("%.200s at %s", r.text, r.source)
	}
	return d.load(opts)
}

func (d *draft) addClaudeCommands(f File) error {
	decoded, err := decode([]File{f})
	if err != nil {
		return err
	}
	root, err := parseJSON(decoded[0])
	if err != nil {
		// The cause could quote a secret to which a repository's link leads.
		return fmt.Errorf("%s is not a JSON object: correct or remove it", f.Name)
	}
	for _, e := range []effect{allow, ask, deny} {
		for _, entry := range root.get("permissions").get(e.String()).list() {
			// Of the allows, only one for a runner changes anything: see exceptRunners.
			if !namesCommands(entry.text) || e == allow && !allowsRunner(entry.text) {
				continue
			}
			if err := (claudeFile{draft: d, name: f.Name}).rule(origin{source: entry.source, text: entry.text, effect: e}); err != nil {
				return err
			}
		}
	}
	return nil
}

// namesCommands leaves out the rules about the whole Bash tool.
func namesCommands(rule string) bool {
	specifier, isBash := strings.CutPrefix(strings.TrimSpace(rule), "Bash(")
	return isBash && specifier != ")" && specifier != "*)"
}

func allowsRunner(rule string) bool {
	specifier, closed := strings.CutSuffix(strings.TrimPrefix(rule, "Bash("), ")")
	return closed && shell.IsRunner(strings.Fields(strings.TrimSuffix(specifier, ":*")))
}

// command translates what stands in Bash(…).
func (c claudeFile) command(o origin, text string) {
	parameter, _, _ := strings.Cut(text, ":")
	if parameter == "run_in_background" || parameter == "dangerouslyDisableSandbox" {
		c.noteRule(Dropped, o, "it is about a parameter of Claude Code's tool, and remit judges and confines a command whatever that says")
		return
	}
	text, corrected := claudeWildcards(text)
	program, _, _ := strings.Cut(text, " ")
	isPrefix := o.effect == allow && strings.Contains(text, star)
	if isPrefix && slices.Contains([]string{"watch", "setsid", "ionice", "flock"}, program) {
		c.noteRule(Dead, o, "Claude Code approves this program only by an exact rule")
		return
	}
	t := commandPatterns(text)
	t.corrected = cmp.Or(t.corrected, corrected)
	if o.effect != allow && strings.HasPrefix(text, star) {
		// As words, a pattern without a program may match any command with a glob or a variable.
		t.inexact = cmp.Or(t.inexact, "it names no program")
	}
	// A final " *" may match nothing only if it is the one wildcard.
	if strings.HasSuffix(text, " "+star) && strings.Count(text, star) > 1 {
		if o.effect == allow || c.verbatim {
			t.patterns = join(t.patterns, []string{"* *"})
			t.scripts = t.scripts[len(t.scripts)-1:]
		} else {
			c.noteRule(Widened, o, "its final * may match nothing here, though not in Claude Code")
		}
	}
	c.carry(o, run, t)
	if isPrefix && program == "find" {
		c.add(origin{text: "Claude Code asks before find runs or deletes anything", effect: ask}, run, "find * -exec* *", "find * -delete *")
	}
}

// claudeWildcards marks the stars that are wildcards. A final :* makes a literal prefix
// of what is before it, so that the rule is dead if that holds a star or ends in
// a space. The result is then what was meant, and corrected says so.
func claudeWildcards(text string) (_, corrected string) {
	text = strings.NewReplacer(`\(`, "(", `\)`, ")").Replace(text)
	mark := strings.NewReplacer(`\*`, `\*`, "*", star).Replace
	prefix, isPrefix := strings.CutSuffix(text, ":*")
	switch {
	case !isPrefix:
		return mark(text), ""
	case !strings.Contains(prefix, "*") && !strings.HasSuffix(prefix, " "):
		return prefix + " " + star, ""
	}
	return mark(prefix) + " " + star, "before a final :*, Claude Code takes a * or a last space literally, so the rule never matches there"
}
