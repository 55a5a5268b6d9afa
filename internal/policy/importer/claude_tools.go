package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/shell"
)

// ToolLimits holds an agent's tools to entries such as Bash(npm test:*), in
// Claude Code's syntax. It maps a tool's name to the policy for its calls.
type ToolLimits map[string]*policy.Policy

// A patternedTool is a tool whose entries can take a pattern.
type patternedTool struct {
	name string
	kind kind
	// deniedBy lists the tools whose disallowed patterns bind this one.
	deniedBy []string
}

func patternedTools() []patternedTool {
	return []patternedTool{
		{"Bash", run, []string{"Bash"}},
		{"Read", read, []string{"Read"}},
		{"Glob", read, []string{"Glob", "Read"}},
		{"Grep", read, []string{"Grep", "Read"}},
		{"Edit", edit, []string{"Edit", "Read"}},
		{"Write", edit, []string{"Write", "Edit", "Read"}},
		{"NotebookEdit", edit, []string{"Edit", "Read"}},
		{"WebFetch", fetch, []string{"WebFetch"}},
	}
}

// NewToolLimits compiles the patterns among an agent's allowed and disallowed
// tools. Of opts it uses Workspace and Home. It refuses a pattern that it cannot keep exactly.
func NewToolLimits(allowed, disallowed []string, opts policy.Options) (ToolLimits, error) {
	limits := ToolLimits{}
	has := func(tool string) bool { return slices.Contains(allowed, tool) && !slices.Contains(disallowed, tool) }
	for _, t := range patternedTools() {
		d := &draft{format: Claude, home: opts.Home, fallback: allow, outside: allow}
		if !slices.Contains(allowed, t.name) {
			if err := d.addToolEntries(t, allow, allowed, t.name); err != nil {
				return nil, err
			}
		}
		if len(d.rules) > 0 {
			d.denyTheRest(t, has("Write") || has("Edit"))
		}
		if err := d.addToolEntries(t, deny, disallowed, t.deniedBy...); err != nil {
			return nil, err
		}
		if len(d.rules) == 0 {
			continue
		}
		loaded, err := d.load(opts)
		if err != nil {
			return nil, err
		}
		limits[t.name] = loaded
	}
	return limits, nil
}

// addToolEntries adds, as rules of t's kind, the entries that give one of names a pattern.
func (d *draft) addToolEntries(t patternedTool, e effect, entries []string, names ...string) error {
	for _, entry := range entries {
		name, pattern, ok := strings.Cut(entry, "(")
		if !ok || !slices.Contains(names, name) {
			continue
		}
		as := map[kind]string{run: "Bash", read: "Read", edit: "Edit", fetch: "WebFetch"}[t.kind]
		own := claudeFile{draft: &draft{format: Claude, home: d.home}, name: ".claude/settings.json"}
		o := origin{source: "tools", text: as + "(" + pattern, effect: e, reason: "the agent's tools list " + entry}
		if e == deny {
			o.reason = "the agent's disallowed tools list " + entry
		}
		if err := own.rule(o); err != nil {
			return err
		}
		if len(own.rules) == 0 || own.rules[0].effect != e {
			return fmt.Errorf("remit cannot keep to %q (%s); write a simpler pattern", entry, own.notes[0].Text)
		}
		for _, r := range own.rules {
			if r.effect == ask {
				r.effect, r.reason = deny, r.text
			}
			d.rules = append(d.rules, r)
		}
	}
	return nil
}

const unlisted = "no pattern among the agent's tools covers it"

// denyTheRest makes the rules so far an allow-list.
func (d *draft) denyTheRest(t patternedTool, mayEdit bool) {
	d.fallback = deny
	rest := rule{origin: origin{effect: deny, reason: unlisted}, kind: t.kind, pattern: t.kind.everything(deny)}
	if t.kind == run {
		if mayEdit {
			return
		}
		rest.kind, rest.pattern = edit, "**"
		rest.reason = "a redirect would change a file, and the agent's tools list neither Write nor Edit"
	}
	d.rules = slices.Insert(d.rules, 0, rest)
}

// Decide returns the limits' decision on a call. An allow means only that they have no objection.
func (l ToolLimits) Decide(a action.Action, env shell.Env) (d record.Decision, err error) {
	d.Effect = record.Allow
	switch {
	case a.Tool == nil && l["Bash"] != nil:
		a.Needs = action.Needs{} // They are the policy's to judge.
		d, err = l["Bash"].Decide(a, env)
	case a.Tool != nil && a.Tool.Kind != "" && l[a.Tool.Name] != nil:
		d = l[a.Tool.Name].DecideAccess(policy.Kind(a.Tool.Kind), a.Tool.Subject)
	}
	const rule, source = "tools", "the agent's definition"
	if d.ByDefault && d.Effect == record.Deny {
		d.Reason = unlisted
	}
	d.Rule, d.Source, d.ByDefault = rule, source, false
	for i := range d.Parts {
		d.Parts[i].Rule, d.Parts[i].Source = rule, source
	}
	return d, err
}
