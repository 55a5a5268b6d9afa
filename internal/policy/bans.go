package policy

import (
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/layout"
)

// ForbidsHost returns the deny rule that keeps every command from a host, given
// with its port, if there is one.
func (p *Policy) ForbidsHost(hostport string) (record.Decision, bool) {
	v := p.forbidHost(hostport)
	return v.decision(), v.Effect != ""
}

// ForbidsResolved is [Policy.ForbidsHost] for an address behind a permitted
// name. A rule for every host was already applied to the name.
func (p *Policy) ForbidsResolved(addrport string) (record.Decision, bool) {
	want, err := hosts.Parse(addrport)
	if err != nil {
		return invalid(err.Error()).decision(), true
	}
	for _, l := range p.Layers {
		v := l.last(Fetch, func(r *Rule) bool { return r.Pattern[0] != '*' && r.host.Covers(want) })
		if v.Effect == record.Deny {
			return v.decision(), true
		}
	}
	return record.Decision{}, false
}

func (p *Policy) forbidHost(host string) verdict {
	// What does not parse is the zero pattern, which no list covers either.
	want, _ := hosts.Parse(host)
	for _, l := range p.Layers {
		v := l.matchHost(want)
		if v.Effect == record.Deny {
			return v
		}
	}
	return verdict{}
}

// Bans returns the deny rules of kind, which is [Read] or [Edit], for the
// sandbox. A rule's exceptions are the later ones of its layer that do not deny.
func (p *Policy) Bans(kind Kind) []layout.Ban { return p.bans(kind, record.Deny) }

// BansAndAsks is [Policy.Bans] for a process whose accesses nobody can be asked about.
func (p *Policy) BansAndAsks(kind Kind) []layout.Ban { return p.bans(kind, record.Ask) }

func (p *Policy) bans(kind Kind, least record.Effect) []layout.Ban {
	var bans []layout.Ban
	for _, l := range p.Layers {
		later := globIndex{at: map[string][]string{}, beneath: map[string][]string{}}
		for i := len(l.Rules) - 1; i >= 0; i-- {
			r := &l.Rules[i]
			switch {
			case r.Kind != kind, r.expired():
			case rank(r.Effect) < rank(least):
				later.add(r.glob)
			default:
				except := later.near(r.glob)
				if !slices.ContainsFunc(except, func(glob string) bool { return globCovers(glob, r.glob) }) {
					bans = append(bans, layout.Ban{Pattern: r.glob, Except: except, Source: r.Source})
				}
			}
		}
	}
	return bans
}

// A globIndex files globs by their literal start, so that each of many rules
// need not be compared with all the others.
type globIndex struct{ at, beneath map[string][]string }

func (x globIndex) add(glob string) {
	dir, _ := splitGlob(glob)
	x.at[dir] = append(x.at[dir], glob)
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		x.beneath[dir] = append(x.beneath[dir], glob)
	}
}

// near returns the globs that start above, at or beneath the start of glob.
// No other can match a path that it matches.
func (x globIndex) near(glob string) []string {
	dir, _ := splitGlob(glob)
	globs := slices.Concat(x.beneath[dir], x.at[dir])
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		globs = append(globs, x.at[dir]...)
	}
	return globs
}
