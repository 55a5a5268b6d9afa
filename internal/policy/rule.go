package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// A Kind is what a rule is about. Its value is the key in a policy file.
type Kind string

// The kinds of rule.
const (
	Run    Kind = "run"
	Script Kind = "script"
	Read   Kind = "read"
	Edit   Kind = "edit"
	Fetch  Kind = "fetch"
	Tool   Kind = "tool"
)

// A Rule gives an effect to whatever its pattern matches.
type Rule struct {
	Kind Kind
	// Pattern is as written. ID is empty if the file gives none.
	Pattern, ID string
	Effect      record.Effect
	Reason      string
	// Source is "file:line".
	Source string
	// Needs holds absolute paths.
	Needs action.Needs
	// AdminOnly reserves an ask for administrators.
	AdminOnly bool
	// Expires, unless it is zero, ends an allow.
	Expires time.Time
	// Exact says that the author means the pattern literally, so that it earns no warning.
	Exact bool

	words    pattern       // Run, Script and Tool
	readings []pattern     // Run: words, and what else they stand for
	glob     string        // Read and Edit
	host     hosts.Pattern // Fetch
}

// expired is asked at each match too, since a policy may stay loaded for long.
func (r *Rule) expired() bool { return !r.Expires.IsZero() && time.Now().After(r.Expires) }

func (r *Rule) compile(base roots) (err error) {
	switch r.Kind {
	case Run:
		r.words, err = parsePattern(unwrapTool(r.Pattern, "Bash"))
		if err != nil {
			return badEntry(r.Pattern, err.Error())
		}
		r.readings = []pattern{r.words}
		if !r.Exact {
			r.readings = commandReadings(r.words, r.Effect, base.home)
		}
	case Script:
		r.words = pattern{parseText(r.Pattern)}
	case Read, Edit:
		r.glob, err = base.glob(r.Pattern)
	case Fetch:
		r.host, err = hosts.Parse(r.Pattern)
	case Tool:
		r.words = pattern{strings.Split(r.Pattern, "*")}
		if strings.ContainsAny(r.Pattern, " \t(),|") {
			err = badEntry(r.Pattern, "is not a tool's name; write one such as WebSearch or mcp__docs__*")
		}
	}
	return err
}

// Covers reports whether r matches everything that other matches. Where that
// is hard to tell, it says no.
func (r Rule) Covers(other Rule) bool {
	if r.Kind != other.Kind {
		return false
	}
	switch r.Kind {
	case Read, Edit:
		return globCovers(r.glob, other.glob)
	case Fetch:
		return r.host.Covers(other.host)
	case Run:
		return !slices.ContainsFunc(other.readings, func(theirs pattern) bool {
			return !slices.ContainsFunc(r.readings, func(own pattern) bool { return own.covers(theirs) })
		})
	}
	return r.words.covers(other.words)
}

// matches reports whether a run rule matches argv, whatever its unknown words become.
func (r *Rule) matches(argv []shell.Word) bool {
	return slices.ContainsFunc(r.readings, func(p pattern) bool { return p.matches(argv) })
}

// mayMatch reports whether a run rule matches something that argv could become.
// It leaves out a reading that names no program, which nearly everything could match.
func (r *Rule) mayMatch(argv []shell.Word) bool {
	return slices.ContainsFunc(r.readings, func(p pattern) bool {
		return (len(p) == 0 || p[0] != nil || r.words[0] == nil) && p.mayMatch(argv)
	})
}

// Words returns the words of a run rule, unquoted. Other kinds have none.
func (r Rule) Words() []string {
	if r.Kind != Run {
		return nil
	}
	return r.words.plain()
}

// maxRules bounds a file's rules once its lists are expanded.
const maxRules = 100_000

func (l *Layer) parseRules(n yamlfile.Node, base roots) error {
	items, err := n.List()
	if err != nil {
		return err
	}
	rules := make([]Rule, 0, min(len(items), maxRules))
	for _, item := range items {
		rules, err = l.appendRules(rules, item, base)
		if err != nil {
			return err
		}
		if len(rules) > maxRules {
			return item.Errorf("there are more rules than the limit of %d; remove some", maxRules)
		}
	}
	l.Rules = rules[:0]
	for _, r := range rules {
		if r.expired() {
			l.Expired = append(l.Expired, r)
		} else {
			l.Rules = append(l.Rules, r)
		}
	}
	return nil
}

// appendRules adds one rule for each pattern in n.
func (l *Layer) appendRules(rules []Rule, n yamlfile.Node, base roots) ([]Rule, error) {
	fields, err := n.Fields("id", "run", "script", "read", "edit", "fetch", "tool", "decision", "reason", "needs", "approver", "expires", "exact")
	if err != nil {
		return nil, err
	}
	r := Rule{Source: n.Source()}
	var patterns []yamlfile.Node
	for _, field := range fields {
		switch field.Key() {
		case "id":
			r.ID, err = field.Line()
		case "decision":
			r.Effect, err = parseEffect(field)
		case "reason":
			r.Reason, err = parseReason(field)
		case "approver":
			r.AdminOnly = true
			err = l.checkApprover(field)
		case "expires":
			r.Expires, err = field.Time()
		case "exact":
			r.Exact, err = field.Bool()
		case "needs":
			r.Needs, err = base.parseNeeds(field)
		default:
			if r.Kind != "" {
				return nil, field.Errorf("this rule already has %s; write a rule for each", r.Kind)
			}
			r.Kind = Kind(field.Key())
			if r.Kind != Run && r.Kind != Script {
				_, err = field.List() // A comma belongs in a command, but here it was meant as a list.
			}
			if err == nil {
				patterns, err = field.OneOrMore()
			}
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case r.Kind == "":
		return nil, n.Errorf(`this rule names no command, path, host or tool; add run, read, edit, fetch or tool, as in run: "npm test *"`)
	case r.Effect == "":
		return nil, n.Errorf("this rule has no decision; add decision: allow, ask or deny")
	case r.Kind == Script && r.Effect == record.Allow:
		return nil, n.Errorf("a script rule can only ask or deny, as text does not show what runs; allow each command with run")
	case r.Exact && r.Kind != Run:
		return nil, n.Errorf("only a run rule takes exact; remove it")
	case r.AdminOnly && r.Effect != record.Ask:
		return nil, n.Errorf("only an ask has an approver; remove it, or write decision: ask")
	case !r.Expires.IsZero() && r.Effect != record.Allow:
		return nil, n.Errorf("only an allow expires; remove expires")
	case !r.Needs.IsZero() && r.Kind != Run:
		return nil, n.Errorf("only a run rule takes needs; remove them, or list them under sandbox")
	case !r.Needs.IsZero() && r.Effect == record.Deny:
		return nil, n.Errorf("a denied command never gets its needs; remove them, or write decision: ask")
	}
	for _, item := range patterns {
		r.Pattern, err = item.Line()
		if err != nil {
			return nil, err
		}
		if len(r.Pattern) > maxEntry {
			return nil, item.Errorf("the pattern is longer than the limit of %d bytes; shorten it", maxEntry)
		}
		if err := r.compile(base); err != nil {
			return nil, item.Errorf("%w", err)
		}
		if len(patterns) > 1 {
			r.Source = item.Source()
		}
		rules = append(rules, r)
		if r.glob == "" || r.Effect == record.Allow {
			continue
		}
		if glob, ok := base.inWorkspace(r.glob); ok {
			r.glob = glob
			rules = append(rules, r)
		}
	}
	return rules, nil
}

func (r roots) parseNeeds(n yamlfile.Node) (action.Needs, error) {
	var needs action.Needs
	fields, err := n.Fields("hosts", "read", "write")
	if err != nil {
		return needs, err
	}
	for _, field := range fields {
		list, normalize := &needs.Read, r.path
		switch field.Key() {
		case "hosts":
			list, normalize = &needs.Hosts, checkHost
		case "write":
			list = &needs.Write
		}
		entries, err := parseEntries(field, normalize)
		if err != nil {
			return needs, err
		}
		*list = slices.Clip(Values(entries))
	}
	return needs, nil
}
