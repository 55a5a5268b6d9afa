package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
)

// This file reads patterns that are spelled as other tools spell them. Each
// further reading is added to the literal one, which always stays in force.

// maxReadings bounds the readings of one pattern.
const maxReadings = 32

// commandReadings returns the patterns that a run rule stands for, the literal one first.
func commandReadings(p pattern, effect record.Effect, home string) []pattern {
	readings := []pattern{p}
	if len(p) == 0 {
		return readings
	}
	add := func(read func(pattern) []pattern) {
		for _, known := range readings {
			readings = append(readings, read(known)...)
		}
	}
	add(asPrefix)
	if effect != record.Allow {
		add(acrossWords)
	}
	add(func(p pattern) []pattern { return withHome(p, home) })
	return readings
}

// asPrefix reads a final :* as Claude Code does: the command with any arguments.
func asPrefix(p pattern) []pattern {
	last := p[len(p)-1]
	if len(last) != 2 || last[1] != "" || !strings.HasSuffix(last[0], ":") {
		return nil
	}
	prefix := slices.Clone(p[:len(p)-1])
	if last[0] != ":" {
		prefix = append(prefix, word{strings.TrimSuffix(last[0], ":")})
	}
	if len(prefix) == 0 {
		return nil
	}
	return []pattern{append(prefix, nil)}
}

// acrossWords lets each * inside a word match spaces too, as in git push*.
func acrossWords(p pattern) []pattern {
	if !slices.ContainsFunc(p, word.hasInnerStar) {
		return nil
	}
	readings := []pattern{nil}
	for i, w := range p {
		ways := []pattern{{w}}
		if w.hasInnerStar() {
			ways = w.split(maxReadings / len(readings))
		}
		var longer []pattern
		for _, start := range readings {
			for _, way := range ways {
				// A program named */git is git in any folder, not any command that mentions it.
				if w.hasInnerStar() && w[0] == "" && (i > 0 || !strings.HasPrefix(w[1], "/")) {
					way = slices.Concat(pattern{nil}, way)
				}
				if w.hasInnerStar() && w[len(w)-1] == "" {
					way = slices.Concat(way, pattern{nil})
				}
				longer = append(longer, slices.Concat(start, way))
			}
		}
		readings = longer
	}
	return readings
}

func (w word) hasInnerStar() bool { return len(w) > 1 && strings.Join(w, "") != "" }

// split returns up to limit ways in which the stars between w's pieces can end a word.
func (w word) split(limit int) []pattern {
	ways := []pattern{{w}}
	for i := 1; i < len(w); i++ {
		if w[i-1] == "" || w[i] == "" {
			continue
		}
		head, tail := slices.Concat(w[:i], word{""}), slices.Concat(word{""}, w[i:])
		if len(ways) < limit {
			for _, rest := range tail.split(limit - len(ways)) {
				ways = append(ways, slices.Concat(pattern{head, nil}, rest))
			}
		}
	}
	return ways
}

// withHome reads ~ and $HOME at the start of a word as the shell does.
func withHome(p pattern, home string) []pattern {
	var expanded pattern
	for i, w := range p {
		if w == nil || home == "" {
			continue
		}
		first, _, _ := strings.Cut(w[0], "/")
		if first != "~" && first != "$HOME" && first != "${HOME}" {
			continue
		}
		if expanded == nil {
			expanded = slices.Clone(p)
		}
		expanded[i] = slices.Concat(word{home + w[0][len(first):]}, w[1:])
	}
	if expanded == nil {
		return nil
	}
	return []pattern{expanded}
}

// unwrapTool returns what stands in the parentheses of a rule in Claude Code's form, or else text.
func unwrapTool(text string, tools ...string) string {
	name, rest, _ := strings.Cut(text, "(")
	inner, closed := strings.CutSuffix(rest, ")")
	if closed && strings.TrimSpace(inner) != "" && slices.Contains(tools, name) {
		return inner
	}
	return text
}

// matchesTool lets an ask or deny ignore case, and cover a whole MCP server by its name alone.
func (r *Rule) matchesTool(name string) bool {
	if r.Effect == record.Allow {
		return r.words[0].matches(name)
	}
	name, text := strings.ToLower(name), strings.ToLower(r.Pattern)
	isServer := strings.HasPrefix(text, "mcp__") && strings.Count(text, "__") == 1
	return word(strings.Split(text, "*")).matches(name) || isServer && strings.HasPrefix(name, text+"__")
}

// inWorkspace reads a restriction such as /.env as .gitignore does: from the top
// of the workspace. It does so only where glob names nothing at the root.
func (r roots) inWorkspace(glob string) (_ string, ok bool) {
	base, rest := splitGlob(glob)
	top, _, _ := strings.Cut(base[1:], "/")
	switch {
	case strings.HasPrefix(base+"/", r.workspace+"/"), strings.HasPrefix(base+"/", r.home+"/") && r.home != "":
	case base == "/":
		ok = rest != "" && !strings.HasPrefix(rest, "**")
	case !fspath.Exists("/" + top):
		ok = true
	default:
		ok = !fspath.Exists(base) && fspath.Exists(r.workspace+base)
	}
	return filepath.Join(escapeGlob(r.workspace), glob), ok
}

// withWorkspaceReadings adds the reading of [roots.inWorkspace] to a list of globs.
func (r roots) withWorkspaceReadings(entries []Entry) []Entry {
	for _, entry := range entries {
		if glob, ok := r.inWorkspace(entry.Value); ok {
			entries = append(entries, Entry{glob, entry.Source})
		}
	}
	return entries
}
