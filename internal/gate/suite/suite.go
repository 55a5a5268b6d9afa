// Package suite runs the tests that policy files carry. Call [Run]. It asks the
// gate what would happen, and starts no command.
package suite

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A Report is the result of every layer's tests.
type Report struct {
	Tests  int `json:"tests"`
	Failed int `json:"failed"`
	// Failures may hold several for one test.
	Failures []Failure `json:"failures"`
}

// A Failure is one expectation that does not hold.
type Failure struct {
	// Source is the test's "file:line".
	Source  string `json:"source"`
	Subject string `json:"subject"`
	// Wanted and Got are effects, or "reached" and "blocked".
	Wanted string `json:"wanted"`
	Got    string `json:"got"`
	// Because names the deciding rule or restriction.
	Because string `json:"because"`
}

func (f Failure) String() string {
	return fmt.Sprintf("%s: %s: wanted %s, got %s: %s", f.Source, f.Subject, f.Wanted, f.Got, f.Because)
}

// Run tests all the layers of g's policy, as they decide together. An error
// means that a test could not be judged.
func Run(g *gate.Gate) (Report, error) {
	report := Report{Failures: []Failure{}}
	for _, l := range g.Policy.Layers {
		for _, test := range l.Tests {
			t := trial{gate: g, Test: test}
			if err := t.run(); err != nil {
				return Report{}, fmt.Errorf("%s: %w", test.Source, err)
			}
			if report.Tests++; len(t.failures) > 0 {
				report.Failed++
				report.Failures = append(report.Failures, t.failures...)
			}
		}
	}
	return report, nil
}

type trial struct {
	policy.Test
	gate     *gate.Gate
	failures []Failure
}

func (t *trial) run() (err error) {
	var a action.Action
	if t.Kind == policy.Run {
		a = action.FromScript(t.Subject)
	}
	// A test means the same from whichever folder it is run.
	if a.Cwd, err = fspath.Resolve(cmp.Or(t.Cwd, t.gate.Workspace)); err != nil {
		return err
	}
	if t.Expect != "" {
		if err := t.checkDecision(a); err != nil {
			return err
		}
	}
	if t.Reaches.IsZero() && t.Blocked.IsZero() {
		return nil
	}
	var s sandbox
	if s.files, s.connects, err = t.gate.Reach(a); err != nil {
		return err
	}
	t.checkReach(s, t.Reaches, reached)
	t.checkReach(s, t.Blocked, blocked)
	return nil
}

func (t *trial) checkDecision(a action.Action) (err error) {
	var d record.Decision
	if t.Kind != policy.Run {
		d = t.gate.Policy.DecideAccess(t.Kind, t.Subject)
	} else {
		d, err = t.gate.Check(a)
	}
	if err != nil {
		return err
	}
	because := strings.TrimSuffix(fmt.Sprintf("rule %s (%s): %s", yamlfile.Quote(d.Rule), d.Source, d.Reason), ": ")
	t.compare(string(t.Kind)+" "+yamlfile.Quote(t.Subject), string(t.Expect), string(d.Effect), because)
	return nil
}

func (t *trial) checkReach(s sandbox, targets action.Needs, wanted string) {
	for _, host := range targets.Hosts {
		got, because := s.host(host, t.gate.Policy)
		t.compare("host "+host, wanted, got, because)
	}
	for _, path := range targets.Read {
		got, because := s.path(path, false)
		t.compare("read "+path, wanted, got, because)
	}
	for _, path := range targets.Write {
		got, because := s.path(path, true)
		t.compare("write "+path, wanted, got, because)
	}
}

func (t *trial) compare(subject, wanted, got, because string) {
	if got != wanted {
		t.failures = append(t.failures, Failure{Source: t.Source, Subject: subject, Wanted: wanted, Got: got, Because: because})
	}
}

const (
	reached = "reached"
	blocked = "blocked"
)

// A sandbox is what a test's command would get.
type sandbox struct {
	files    *layout.Layout
	connects func(hostport string) bool
}

func (s sandbox) host(host string, p *policy.Policy) (result, because string) {
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), "443")
	}
	if s.connects(host) {
		return reached, "sandbox.hosts or the rule's needs list it"
	}
	if d, forbidden := p.ForbidsHost(host); forbidden {
		return blocked, fmt.Sprintf("rule %s (%s)", yamlfile.Quote(d.Rule), d.Source)
	}
	return blocked, "neither sandbox.hosts nor the rule's needs list " + host
}

// path says whether the machine's own file is reached, which a private copy is not.
func (s sandbox) path(path string, write bool) (result, because string) {
	target, err := fspath.Resolve(path)
	if err != nil {
		return blocked, err.Error()
	}
	zone, err := s.files.ForChange(target)
	switch {
	case err != nil:
		return blocked, err.Error()
	case zone.Access == layout.Writable:
		return reached, "it is in the writable " + zone.Path
	case !write && (zone.Access == layout.ReadOnly || zone.Access == layout.Protected):
		return reached, "it is in the readable " + zone.Path
	default:
		return blocked, cmp.Or(zone.Why, "the sandbox has its own "+zone.Path)
	}
}
