package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy/shell"
)

// GrantPrefix starts the id of a rule that an approval adds.
const GrantPrefix = "grant-"

// AlwaysRules returns the narrowest rules that, at the end of the user's file,
// turn the ask on a into an allow with the same needs. Each is a YAML mapping
// on one line. There are none where rules would not do that, where the ask is
// reserved for an administrator, or where the file cannot be edited.
func (p *Policy) AlwaysRules(a action.Action, env shell.Env) []string {
	in := p.scope(env.Home)
	parts, err := p.analyze(a, env, in)
	if err != nil || p.userFile == "" {
		return nil
	}
	asked, findings := p.judge(parts, a.Needs, in)
	if asked.Effect != record.Ask || asked.AdminOnly {
		return nil
	}
	rules := draftRules(parts, findings, asked.Needs, in.with(asked.Needs))
	if len(rules) == 0 {
		return nil
	}
	trial, err := p.withUserRules(rules)
	if err != nil {
		return nil
	}
	d, err := trial.Decide(a, env)
	if err != nil || d.Effect != record.Allow || !reflect.DeepEqual(d.Needs, asked.Needs) {
		return nil
	}
	return rules
}

// DraftRules returns the narrowest allow rules for what the policy asks about
// in a, as [Policy.AlwaysRules] does, but for any file and without trying them.
func (p *Policy) DraftRules(a action.Action, env shell.Env) []string {
	t := a.Tool
	switch {
	case t != nil && t.Kind == "":
		return []string{allowRule(Tool, t.Name, action.Needs{})}
	case t != nil && Kind(t.Kind) == Fetch:
		return []string{allowRule(Fetch, t.Subject, action.Needs{})}
	case t != nil:
		return []string{allowRule(Kind(t.Kind), escapeGlob(t.Subject), action.Needs{})}
	}
	in := p.scope(env.Home)
	parts, err := p.analyze(a, env, in)
	if err != nil {
		return nil
	}
	asked, findings := p.judge(parts, a.Needs, in)
	return draftRules(parts, findings, asked.Needs, in.with(asked.Needs))
}

// draftRules gives each command the needs that its rules gave it, and those
// that the caller stated, which belong to no one command.
func draftRules(parts []shell.Part, findings []finding, needs action.Needs, in scope) []string {
	own, stated := make([]action.Needs, len(parts)), needs
	for i, f := range findings {
		for _, r := range f.granting {
			own[i] = own[i].With(r.Needs)
			stated = stated.Without(r.Needs)
		}
	}
	var rules []string
	for i, part := range parts {
		asks := findings[i].Effect == record.Ask
		// A command that was allowed needs a rule too, if it is to get or share the needs.
		getsNeeds := !part.Harmless && !stated.IsZero() || !needs.IsZero() && sharesNeeds(part, findings[i].verdict)
		var rule string
		switch {
		case part.Kind == shell.Command && (asks || getsNeeds):
			if part.Doubt != "" || slices.ContainsFunc(part.Argv, func(w shell.Word) bool { return w.Open || w.Many }) {
				return nil
			}
			rule = allowRule(Run, exactPattern(part.Argv), own[i].With(stated))
		case !asks:
			continue
		case part.Kind == shell.Read && part.Path != "":
			rule = allowRule(Read, escapeGlob(in.resolve(part.Path)), action.Needs{})
		case part.Kind == shell.Write && part.Path != "" && in.contains(in.resolve(part.Path)):
			rule = allowRule(Edit, escapeGlob(in.resolve(part.Path)), action.Needs{})
		default:
			return nil
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
		if len(rules) > record.MaxParts {
			return nil // Nobody would read them all before saying yes.
		}
	}
	return rules
}

// exactPattern returns the pattern that matches argv and nothing else.
func exactPattern(argv []shell.Word) string {
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `"`, `\"`, `'`, `\'`)
	words := make([]string, len(argv))
	for i, w := range argv {
		words[i] = escape.Replace(w.Text)
		if strings.Trim(w.Text, "|&;<>") == "" || strings.ContainsFunc(w.Text, unicode.IsSpace) {
			words[i] = "'" + words[i] + "'"
		}
	}
	return strings.Join(words, " ")
}

func allowRule(kind Kind, pattern string, needs action.Needs) string {
	rule := fmt.Sprintf("{%s: %q, decision: allow", kind, pattern)
	if !needs.IsZero() {
		rule += ", needs: " + FormatNeeds(needs)
	}
	return rule + "}"
}

// FormatNeeds returns needs as a YAML mapping on one line.
func FormatNeeds(needs action.Needs) string {
	var lists []string
	for _, list := range []struct {
		key    string
		values []string
	}{{"hosts", needs.Hosts}, {"read", needs.Read}, {"write", needs.Write}} {
		var quoted []string
		for _, value := range list.values {
			quoted = append(quoted, strconv.Quote(value))
		}
		if quoted != nil {
			lists = append(lists, list.key+": ["+strings.Join(quoted, ", ")+"]")
		}
	}
	return "{" + strings.Join(lists, ", ") + "}"
}

// withUserRules returns the policy as it would be with rules in the user's file.
func (p *Policy) withUserRules(rules []string) (*Policy, error) {
	file, err := yamlfile.OpenEditable(p.userFile)
	if err != nil {
		return nil, err
	}
	data, err := yamlfile.Append(file.Data, p.userFile, "rules", rules)
	if err != nil {
		return nil, err
	}
	user := &Layer{Name: UserLayer, Path: p.userFile, Trusted: true}
	if err := user.parse(data, p.userFile, p.base); err != nil {
		return nil, err
	}
	trial := *p
	trial.Layers = append(slices.DeleteFunc(slices.Clone(p.Layers), func(l *Layer) bool { return l.Name == UserLayer }), user)
	order := []string{AdminLayer, UserLayer, WorkspaceLayer, FileLayer}
	slices.SortFunc(trial.Layers, func(a, b *Layer) int { return cmp.Compare(slices.Index(order, a.Name), slices.Index(order, b.Name)) })
	return &trial, nil
}
