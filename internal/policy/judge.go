package policy

import (
	"cmp"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
)

const builtIn = "built-in"

// A verdict is the decision on one part. The zero verdict says nothing.
type verdict struct {
	Effect               record.Effect
	Rule, Source, Reason string
	// byDefault is set for the verdict of default or outside.
	byDefault bool
	// covered is set if a rule matched the part narrowly.
	covered bool
	// granting holds those of such rules that have needs.
	granting []*Rule
	// reserved is set if the part could fall under a rule that an administrator reserves.
	reserved bool
}

func (r *Rule) name() string { return cmp.Or(r.ID, r.Pattern) }

func (r *Rule) verdict() verdict {
	return verdict{Effect: r.Effect, Rule: r.name(), Source: r.Source, Reason: r.Reason, reserved: r.AdminOnly}
}

// asks is the verdict of a restricting rule that may or may not apply.
func (r *Rule) asks(reason string) verdict {
	return verdict{Effect: record.Ask, Rule: r.name(), Source: r.Source, Reason: reason, reserved: r.AdminOnly}
}

func (v verdict) decision() record.Decision {
	return record.Decision{
		Effect: v.Effect, Rule: v.Rule, Source: v.Source, Reason: v.Reason,
		AdminOnly: v.reserved && v.Effect == record.Ask, ByDefault: v.byDefault,
	}
}

func (v verdict) because(reason string) verdict {
	v.Reason = reason
	return v
}

func builtInAllow(rule, reason string) verdict {
	return verdict{Effect: record.Allow, Rule: rule, Source: builtIn, Reason: reason}
}

func rank(effect record.Effect) int {
	return slices.Index([]record.Effect{record.Allow, record.Ask, record.Deny}, effect)
}

// stricter returns a unless b is stricter. Any effect is stricter than none.
// A reservation survives from either.
func stricter(a, b verdict) verdict {
	a.reserved = a.reserved || b.reserved
	b.reserved = a.reserved
	if rank(b.Effect) > rank(a.Effect) {
		return b
	}
	return a
}

// A layerSet is layers that decide together.
type layerSet []*Layer

// verdict is that of the setting called key.
func (s Setting) verdict(key string) verdict {
	return verdict{Effect: s.Effect, Rule: key, Source: s.Source, Reason: "no rule matches", byDefault: true}
}

// fallback returns the strictest default that is set.
func (ls layerSet) fallback() verdict {
	var v verdict
	for _, l := range ls {
		v = stricter(v, l.Default.verdict("default"))
	}
	return stricter(v, Setting{record.Allow, builtIn}.verdict("default"))
}

// outside returns the strictest outside that is set, else the default. No other
// layer's outside lifts the administrator's default.
func (ls layerSet) outside() verdict {
	var v, floor verdict
	for _, l := range ls {
		v = stricter(v, l.Outside.verdict("outside"))
		if l.Name == AdminLayer && l.Outside.Effect == "" {
			floor = l.Default.verdict("default")
		}
	}
	if v.Effect == "" {
		return ls.fallback()
	}
	return stricter(v, floor)
}

// match returns the strictest verdict of the layers, or that of otherwise if none
// has one. An administrator's layer without a match contributes its own default.
func (ls layerSet) match(decide func(*Layer) verdict, otherwise func(layerSet) verdict) verdict {
	var v, floor verdict
	for i, l := range ls {
		own := decide(l)
		if own.Effect == "" && l.Name == AdminLayer {
			floor = otherwise(ls[i : i+1])
		}
		v = stricter(v, own)
	}
	if v.Effect == "" {
		return otherwise(ls)
	}
	return stricter(v, floor)
}

// command judges a program that starts, wherever it does.
func (ls layerSet) command(part shell.Part) verdict {
	var granting []*Rule
	var possible verdict
	covered := false
	v := ls.match(func(l *Layer) verdict {
		rule, narrow, maybe := l.matchCommand(part)
		if maybe != nil {
			possible = stricter(possible, maybe.asks("part of the command is only known when it runs, so it may be what this rule restricts"))
		}
		if rule == nil {
			return verdict{}
		}
		covered = covered || narrow
		if narrow && !rule.Needs.IsZero() {
			granting = append(granting, rule)
		}
		return rule.verdict()
	}, func(ls layerSet) verdict {
		switch {
		case part.Doubt != "":
			return ls.fallback().because("no allow rule can cover it: " + part.Doubt)
		case part.Harmless:
			return builtInAllow("harmless", "it needs no rule")
		}
		return ls.fallback()
	})
	v = stricter(v, possible)
	v.granting, v.covered = granting, covered
	return v
}

// matchCommand returns the last rule that is sure to match, and whether it does
// so as an allow must. maybe is a later ask or deny rule that could match,
// and a reserved one if there is any.
func (l *Layer) matchCommand(part shell.Part) (rule *Rule, narrow bool, maybe *Rule) {
	spellings := append([][]shell.Word{part.Argv}, part.Aliases...)
	uncertain := slices.ContainsFunc(spellings, func(argv []shell.Word) bool {
		return slices.ContainsFunc(argv, func(w shell.Word) bool { return w.Open || w.Many })
	})
	// An allow such as "uv run *" covers the program that it starts, but lifts
	// only those earlier restrictions that it lifts for its own command.
	var launcher *Rule
	unlessLaunched := func(r *Rule, narrow bool) (*Rule, bool, *Rule) {
		if launcher != nil && r.matches(part.Launcher.Argv) {
			return launcher, true, maybe
		}
		return r, narrow, maybe
	}
	for i := len(l.Rules) - 1; i >= 0; i-- {
		r := &l.Rules[i]
		switch {
		case r.Kind != Run, r.expired():
		case part.Doubt == "" && (r.matches(part.Argv) || part.Plain != nil && r.matches(part.Plain)):
			return unlessLaunched(r, true)
		case r.Effect == record.Allow:
			if launcher == nil && r.coversLaunch(part) {
				launcher = r
				if r.names(part.Argv[0]) {
					return r, true, maybe
				}
			}
		case slices.ContainsFunc(spellings, r.matches):
			return unlessLaunched(r, false)
		case uncertain && (maybe == nil || r.AdminOnly && !maybe.AdminOnly) && slices.ContainsFunc(spellings, r.mayMatch):
			maybe = r
		}
	}
	return launcher, launcher != nil, maybe
}

// coversLaunch reports whether an allow matches the command that starts part,
// and either names part's program or is for a runner of the project's programs.
func (r *Rule) coversLaunch(part shell.Part) bool {
	return part.Launcher != nil && r.matches(part.Launcher.Argv) && (part.Launcher.Runner || r.names(part.Argv[0]))
}

func (r *Rule) names(program shell.Word) bool {
	return slices.ContainsFunc(r.readings, func(p pattern) bool {
		return len(p) > 1 && slices.ContainsFunc(p[1:], func(w word) bool { return len(w) > 0 && w[0] != "" && w.matches(program.Text) })
	})
}

// text returns the strictest of the script rules that match a statement's text.
func (ls layerSet) text(text string) verdict {
	var v verdict
	for _, l := range ls {
		v = stricter(v, l.last(Script, func(r *Rule) bool { return r.words[0].matches(text) }))
	}
	return v
}

// restriction asks on behalf of the first ask or deny rule of one of kinds.
func (ls layerSet) restriction(reason string, kinds ...Kind) verdict {
	var v verdict
	for _, l := range ls {
		for i := range l.Rules {
			r := &l.Rules[i]
			if r.Effect != record.Allow && slices.Contains(kinds, r.Kind) {
				v = stricter(v, r.asks(reason))
			}
		}
	}
	return v
}

// unknown judges a part that could do anything.
func (ls layerSet) unknown(doubt string) verdict {
	return stricter(ls.restriction(doubt+", so it may do what this rule restricts", Run, Script, Read, Edit, Fetch), ls.fallback().because(doubt))
}

// last returns what the last rule of kind that matches says.
func (l *Layer) last(kind Kind, matches func(*Rule) bool) verdict {
	for i := len(l.Rules) - 1; i >= 0; i-- {
		r := &l.Rules[i]
		if r.Kind == kind && !r.expired() && matches(r) {
			return r.verdict()
		}
	}
	return verdict{}
}
