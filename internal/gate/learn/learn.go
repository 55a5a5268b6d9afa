// Package learn drafts a policy from what happened in a workspace. Call [Draft].
// It changes nothing, and proposes only what the policy in force does not give yet.
package learn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/shell"
)

// A Proposal is some rules, or one sandbox entry, with the reason for them.
type Proposal struct {
	// Rules holds YAML mappings of one line each.
	Rules []string `json:"rules,omitempty"`
	// Key is the list under sandbox to which Value belongs.
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
	// Test is a YAML mapping on one line. It is empty where a policy's tests cannot show the effect.
	Test     string   `json:"test,omitempty"`
	Evidence []string `json:"evidence"`
}

// A Result is a draft.
type Result struct {
	// Policy is the proposals as a policy file.
	Policy    string     `json:"policy"`
	Proposals []Proposal `json:"proposals"`
	// Skipped says which commands no exact rule could cover.
	Skipped []string `json:"skipped"`
}

// A use is one action with the access that it had or lacked, and all the times that it was seen.
type use struct {
	action action.Action
	// Each of these holds IDs of records, or of requests that no record names.
	approved, ran, blocked []string
	sockets                []string
	// granted is the part of the action's needs that a person has approved.
	granted action.Needs
}

func (u *use) approve(id string, needs action.Needs) {
	u.approved = append(u.approved, id)
	u.granted = u.granted.With(needs)
}

// Draft returns the proposals for g's workspace. It leaves out whatever was
// refused, revoked or denied.
func Draft(g *gate.Gate, records []*record.Record, requests []*approval.Request) (*Result, error) {
	d := drafter{gate: g, Result: Result{Proposals: []Proposal{}, Skipped: []string{}}}
	requests = slices.DeleteFunc(slices.Clone(requests), func(r *approval.Request) bool { return r.Workspace != g.Workspace })
	granted, err := d.addAccessGrants(requests)
	if err != nil {
		return nil, err
	}
	uses := collect(records, requests)
	// Where two scripts share a command, the rule with needs must be the later one.
	slices.SortStableFunc(uses, func(a, b *use) int { return cmp.Compare(a.countNeeds(), b.countNeeds()) })
	for _, u := range uses {
		u.action.Needs = u.action.Needs.Without(granted)
		if err := d.consider(u); err != nil {
			return nil, err
		}
	}
	d.Policy = d.render()
	return &d.Result, nil
}

// collect groups the evidence by action, in the order of first sight.
func collect(records []*record.Record, requests []*approval.Request) (uses []*use) {
	byAction, named, rejected := map[string]*use{}, map[string]bool{}, map[string]bool{}
	useOf := func(a action.Action) *use {
		if a.Tool != nil {
			a.Tool = &action.Tool{Name: a.Tool.Name, Kind: a.Tool.Kind, Subject: a.Tool.Subject}
		}
		needs := a.Needs
		a.Needs = action.Needs{}
		u := byAction[a.Sum()]
		if u == nil {
			u = &use{action: a}
			byAction[a.Sum()] = u
			uses = append(uses, u)
		}
		u.action.Needs = u.action.Needs.With(needs)
		return u
	}
	for _, r := range records {
		switch {
		case r.Decision.Rule == "configured": // It is remit's own command, which no rule judges.
		case r.Outcome == record.Refused:
			rejected[r.Action.String()] = true
		case r.Outcome == record.Blocked:
			a, sockets := withBlocked(r)
			u := useOf(a)
			u.blocked = append(u.blocked, r.ID)
			u.sockets = slices.Compact(slices.Sorted(slices.Values(append(u.sockets, sockets...))))
		case r.Approval != nil && r.Approval.Scope != "":
			u := useOf(r.Action)
			u.approve(r.ID, r.Action.Needs)
			named[r.Approval.Request] = true
		case r.Outcome == record.Succeeded || r.Outcome == record.Failed:
			u := useOf(r.Action)
			u.ran = append(u.ran, r.ID)
		}
	}
	for _, r := range requests {
		switch {
		case r.Access != nil:
		case r.State == approval.Refused || r.State == approval.Revoked:
			rejected[r.Action.String()] = true
		case r.State == approval.Granted && !named[r.ID]:
			u := useOf(r.Action)
			u.approve(r.ID, r.Action.Needs)
		}
	}
	return slices.DeleteFunc(uses, func(u *use) bool { return rejected[u.action.String()] })
}

// withBlocked returns r's action as it would ask for what was blocked. No action can ask for a socket.
func withBlocked(r *record.Record) (a action.Action, sockets []string) {
	a = r.Action
	lists := map[record.Kind]*[]string{record.Network: &a.Needs.Hosts, record.Read: &a.Needs.Read, record.Write: &a.Needs.Write, record.Socket: &sockets}
	for _, b := range r.Blocked {
		list := lists[b.Kind]
		if list != nil && b.Need != "" && !slices.Contains(*list, b.Need) {
			*list = append(slices.Clip(*list), b.Need)
		}
	}
	return a, sockets
}

func (u *use) countNeeds() int {
	return len(u.action.Needs.Hosts) + len(u.action.Needs.Read) + len(u.action.Needs.Write)
}

func (u *use) evidence() string {
	var facts []string
	add := func(what string, ids []string) {
		if len(ids) > 0 {
			facts = append(facts, fmt.Sprintf("%s %d× (last: %s)", what, len(ids), ids[len(ids)-1]))
		}
	}
	add("approved", u.approved)
	add("ran", u.ran)
	add("blocked", u.blocked)
	unapproved := u.action.Needs.Without(u.granted)
	targets := slices.Concat(unapproved.Hosts, unapproved.Read, unapproved.Write, u.sockets)
	if len(u.blocked) > 0 && len(targets) > 0 {
		facts = append(facts, "nobody has approved "+strings.Join(targets, ", "))
	}
	return fmt.Sprintf("%.200s: %s", u.action, strings.Join(facts, ", "))
}

type drafter struct {
	gate *gate.Gate
	Result
}

// addAccessGrants proposes an entry for what each access grant opened, and returns all of that.
func (d *drafter) addAccessGrants(requests []*approval.Request) (all action.Needs, err error) {
	for _, r := range requests {
		if r.Access == nil || r.State != approval.Granted && r.State != approval.Expired {
			continue
		}
		all = all.With(r.Access.Needs)
		evidence := fmt.Sprintf("access grant %s, given to the %s by %s", r.ID, r.Scope, r.By)
		if err := d.addLacking(r.Access.Needs, evidence); err != nil {
			return all, err
		}
		for _, name := range r.Access.Env {
			if !slices.Contains(policy.Values(d.gate.Policy.Sandbox.Env), name) {
				d.addEntry("env", name, evidence)
			}
		}
	}
	return all, nil
}

// addLacking proposes an entry for each of needs that the policy would ask about.
func (d *drafter) addLacking(needs action.Needs, evidence string) error {
	consider := func(key, value string, one action.Needs) error {
		got, err := d.gate.Check(action.Action{Argv: []string{"true"}, Needs: one})
		if err == nil && got.Effect == record.Ask && !got.AdminOnly {
			d.addEntry(key, value, evidence)
		}
		return err
	}
	var errs []error
	for _, host := range needs.Hosts {
		errs = append(errs, consider("hosts", host, action.Needs{Hosts: []string{host}}))
	}
	for _, path := range needs.Read {
		errs = append(errs, consider("read", path, action.Needs{Read: []string{path}}))
	}
	for _, path := range needs.Write {
		errs = append(errs, consider("write", path, action.Needs{Write: []string{path}}))
	}
	return errors.Join(errs...)
}

func (d *drafter) consider(u *use) error {
	decision, err := d.gate.Check(u.action)
	if err != nil || decision.Effect == record.Deny || decision.AdminOnly {
		return err
	}
	for _, socket := range u.sockets {
		if !slices.Contains(policy.Values(d.gate.Policy.Sandbox.Sockets), socket) {
			d.addEntry("sockets", socket, u.evidence())
		}
	}
	if decision.Effect == record.Allow {
		return nil
	}
	proposal, ok := d.rulesFor(u.action, decision)
	if ok {
		proposal.Evidence = append([]string{u.evidence()}, askingRules(decision)...)
		d.add(proposal)
		return nil
	}
	if decision.Rule != policy.NeedsRule {
		d.Skipped = append(d.Skipped, u.evidence())
	}
	// Without a rule to carry it, access can only be given to every command.
	return d.addLacking(u.action.Needs, u.evidence())
}

// rulesFor drafts the rules for one action, and tries them by themselves.
func (d *drafter) rulesFor(a action.Action, asked record.Decision) (p Proposal, ok bool) {
	env := shell.Env{Dir: a.Cwd, Home: d.gate.Home(), Path: os.Getenv("PATH")}
	p.Rules = d.gate.Policy.DraftRules(a, env)
	if len(p.Rules) == 0 {
		return p, false
	}
	if a.Tool != nil {
		p.Test = fmt.Sprintf("{%s: %q, expect: allow}", cmp.Or(a.Tool.Kind, "tool"), cmp.Or(a.Tool.Subject, a.Tool.Name))
	} else {
		p.Test = d.commandTest(a, asked.Needs)
	}
	text := fmt.Sprintf("rules: [%s]\ntests: [%s]", strings.Join(p.Rules, ", "), p.Test)
	alone, err := policy.Parse([]byte(text), "draft", policy.Options{Workspace: d.gate.Workspace})
	if err != nil {
		return p, false // A word is too long for a pattern, or has several lines.
	}
	got, err := alone.Decide(a, env)
	return p, err == nil && got.Effect == record.Allow
}

func (d *drafter) commandTest(a action.Action, needs action.Needs) string {
	test := fmt.Sprintf("{run: %q", a.String())
	if dir, err := filepath.Rel(d.gate.Workspace, a.Cwd); err == nil && dir != "." {
		test += fmt.Sprintf(", cwd: %q", dir)
	}
	test += ", expect: allow"
	if !needs.IsZero() {
		test += ", reaches: " + policy.FormatNeeds(needs)
	}
	return test + "}"
}

// askingRules names the rules that a drafted allow must follow, since it lifts none in another file.
func askingRules(d record.Decision) (notes []string) {
	for _, part := range append([]record.Part{{Effect: d.Effect, Rule: d.Rule, Source: d.Source}}, d.Parts...) {
		note := fmt.Sprintf("the rule %q (%s) asks about it: put this after that rule, in the same file", part.Rule, part.Source)
		if part.Effect == record.Ask && !slices.Contains([]string{"default", "outside", policy.NeedsRule}, part.Rule) && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func (d *drafter) addEntry(key, value, evidence string) {
	p := Proposal{Key: key, Value: value, Evidence: []string{evidence}}
	if key == "read" || key == "write" || key == "hosts" && !strings.ContainsAny(value, "*/") {
		p.Test = fmt.Sprintf("{reaches: {%s: [%q]}}", key, value)
	}
	if _, err := policy.Parse(fmt.Appendf(nil, "sandbox: {%s: [%q]}", key, value), "draft", policy.Options{Workspace: d.gate.Workspace}); err != nil {
		d.Skipped = append(d.Skipped, evidence)
		return
	}
	d.add(p)
}

// add keeps a proposal, or adds its evidence to an equal one.
func (d *drafter) add(p Proposal) {
	i := slices.IndexFunc(d.Proposals, func(other Proposal) bool {
		return slices.Equal(other.Rules, p.Rules) && other.Key == p.Key && other.Value == p.Value
	})
	if i < 0 {
		d.Proposals = append(d.Proposals, p)
		return
	}
	for _, line := range p.Evidence {
		if !slices.Contains(d.Proposals[i].Evidence, line) {
			d.Proposals[i].Evidence = append(d.Proposals[i].Evidence, line)
		}
	}
}
