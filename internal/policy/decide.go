package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// maxText bounds the text of a part in a decision.
const maxText = 500

// A finding is one part of an action with its verdict.
type finding struct {
	text, kind string
	verdict
}

// Decide judges every part of a, and returns the strictest verdict. Unless env
// says otherwise, a runs in its Cwd, or else in the workspace. An error means
// that a is past a limit of the analysis.
func (p *Policy) Decide(a action.Action, env shell.Env) (record.Decision, error) {
	if a.Tool != nil {
		return p.decideTool(a), nil
	}
	in := p.scope(env.Home)
	parts, err := p.analyze(a, env, in)
	if err != nil {
		return record.Decision{}, err
	}
	d, _ := p.judge(parts, a.Needs, in)
	return d, nil
}

// Analyze returns the parts of a that [Policy.Decide] judges.
func (p *Policy) Analyze(a action.Action, env shell.Env) ([]shell.Part, error) {
	return p.analyze(a, env, p.scope(env.Home))
}

func (p *Policy) analyze(a action.Action, env shell.Env, in scope) ([]shell.Part, error) {
	env.Dir = cmp.Or(env.Dir, a.Cwd, p.base.workspace)
	if env.Writable == nil {
		env.Writable = in.with(a.Needs).mayChange
	}
	env.ReadScript = func(abs string) (string, bool) { return p.readScript(abs, in) }
	if p.has(Script) {
		// The words that start a script's bash are remit's own.
		wrapper := strings.Join(strings.Fields(strings.Join(a.Argv, " ")), " ")
		env.MatchesText = func(text string) bool {
			return (a.Script == "" || text != wrapper) && layerSet(p.Layers).text(text).Effect != ""
		}
	}
	parts, err := shell.Analyze(a.Argv, env)
	if err != nil {
		return nil, err
	}
	typed := a.String()
	if a.Script == "" && env.MatchesText != nil && env.MatchesText(typed) {
		parts = append(parts, shell.Part{Kind: shell.Script, Text: typed, Path: typed})
	}
	// The bash that runs a script is remit's choice, which no rule is about.
	if len(parts) > 0 && startsScript(parts[0], a) {
		parts = parts[1:]
	}
	return parts, nil
}

func (p *Policy) has(kind Kind) bool {
	return slices.ContainsFunc(p.Layers, func(l *Layer) bool {
		return slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Kind == kind })
	})
}

// Writable returns a test of whether an absolute path leads into a host folder
// that an action with these needs may write. The sandbox's private folders are
// not among them, and protected paths are. The test remembers links, so it
// serves one action on one goroutine.
func (p *Policy) Writable(needs action.Needs) func(abs string) bool {
	in := p.scope("").with(needs)
	return func(abs string) bool { return fspath.WithinAny(in.resolve(abs), in.writable) }
}

// judge returns the decision, and the finding on each of parts.
func (p *Policy) judge(parts []shell.Part, stated action.Needs, in scope) (record.Decision, []finding) {
	// Commands come first, because their rules' needs say what is inside.
	findings := make([]finding, len(parts))
	var granting []*Rule
	for i, part := range parts {
		findings[i] = finding{text: part.Text, kind: string(part.Kind)}
		if part.Kind == shell.Command {
			findings[i].verdict = p.strictest(func(ls layerSet) verdict { return ls.command(part) })
			for _, r := range findings[i].granting {
				if !slices.Contains(granting, r) {
					granting = append(granting, r)
				}
			}
		}
	}
	var granted action.Needs
	for _, r := range granting {
		granted = granted.With(r.Needs)
	}
	widened := in.with(granted.With(stated))
	for i, part := range parts {
		v := stricter(findings[i].verdict, p.strictest(func(ls layerSet) verdict { return ls.place(part, widened) }))
		if len(granting) > 0 && sharesNeeds(part, findings[i].verdict) {
			v = stricter(v, granting[0].asks("no rule covers this part, which would share the access that this rule grants; run it apart"))
		}
		findings[i].verdict = v
	}
	needed, needs := p.judgeNeeds(stated, granted)
	all := slices.Concat(findings, needed)
	reserved := p.ReservesAll() || slices.ContainsFunc(all, func(f finding) bool { return f.reserved })
	d := conclude(all)
	d.AdminOnly = reserved && d.Effect == record.Ask
	if d.Effect != record.Deny {
		d.Needs = needs
	}
	return d, findings
}

func startsScript(part shell.Part, a action.Action) bool {
	return a.Script != "" && part.Harmless && part.Doubt == "" &&
		slices.EqualFunc(part.Argv, a.Argv, func(w shell.Word, arg string) bool { return w.Text == arg })
}

// sharesNeeds reports whether part could use the needs of another part's rule.
func sharesNeeds(part shell.Part, v verdict) bool {
	switch part.Kind {
	case shell.Command:
		return !v.covered && (!part.Harmless || part.Doubt != "")
	case shell.Unknown, shell.Connect:
		return true
	}
	return false
}

// place judges where a part acts. It says nothing of a command that is inside.
func (ls layerSet) place(part shell.Part, in scope) verdict {
	switch part.Kind {
	case shell.Command:
		if part.Harmless {
			return verdict{}
		}
		return ls.folder(part.Dir, in)
	case shell.Script:
		return ls.text(part.Path)
	case shell.Chdir:
		return stricter(ls.folder(part.Path, in), builtInAllow("inside", "it is inside the sandbox's folders"))
	case shell.Read:
		return ls.path(Read, part.Path, in, false)
	case shell.Write:
		return ls.path(Edit, part.Path, in, false)
	case shell.Connect:
		if _, err := hosts.Parse(part.Path); err != nil {
			const reason = "the host is only known when it runs"
			return stricter(ls.outside().because(reason), ls.restriction(reason, Fetch))
		}
		return ls.host(part.Path, func(ls layerSet) verdict { return ls.outside().because("it connects to " + part.Path) })
	}
	return ls.unknown(part.Doubt)
}

func (ls layerSet) folder(dir string, in scope) verdict {
	if dir == "" {
		return ls.outside().because("the folder is only known when it runs")
	}
	dir = in.resolve(dir)
	if in.contains(dir) {
		return verdict{}
	}
	return ls.outside().because(dir + " is outside the writable folders")
}

// conclude lets the first of the strictest findings decide, though one with a
// rule behind it goes before one that needs none.
func conclude(findings []finding) record.Decision {
	if len(findings) == 0 {
		return builtInAllow("harmless", "it runs nothing").decision()
	}
	weight := func(f finding) int {
		switch {
		case f.Effect != record.Allow:
			return 2 + rank(f.Effect)
		case f.Source != builtIn && f.kind == string(shell.Command):
			return 2
		case f.Source != builtIn || f.byDefault:
			return 1
		}
		return 0
	}
	deciding := 0
	for i, f := range findings {
		if weight(f) > weight(findings[deciding]) {
			deciding = i
		}
	}
	d := findings[deciding].decision()
	if deciding >= record.MaxParts {
		findings[record.MaxParts-1] = findings[deciding]
	}
	for _, f := range findings[:min(len(findings), record.MaxParts)] {
		if len(f.text) > maxText {
			f.text = strings.ToValidUTF8(f.text[:maxText], "") + "…"
		}
		d.Parts = append(d.Parts, record.Part{Text: f.text, Kind: f.kind, Effect: f.Effect, Rule: f.Rule, Source: f.Source, Reason: f.Reason})
	}
	return d
}
