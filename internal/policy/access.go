package policy

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/layout"
)

// DecideAccess judges a tool's use of a path, a host, or the tool's own name.
// A relative path starts at the workspace. For [Run], subject is a script.
func (p *Policy) DecideAccess(kind Kind, subject string) record.Decision {
	var v verdict
	switch kind {
	case Run:
		d, err := p.Decide(action.FromScript(subject), shell.Env{})
		if err == nil {
			return d
		}
		v = invalid(err.Error())
	case Read, Edit:
		if subject == "~" || strings.HasPrefix(subject, "~/") {
			subject = p.base.home + subject[1:]
		} else if !filepath.IsAbs(subject) {
			subject = cmp.Or(p.within, p.base.workspace) + "/" + subject
		}
		in := p.territory("")
		v = p.strictest(func(js judges) verdict { return js.path(kind, subject, in, true) })
		v = stricter(v, p.covered(kind, in.locate(subject)))
	case Fetch:
		v = p.strictest(func(js judges) verdict { return js.host(subject, judges.fallback) })
	case Tool:
		v = p.strictest(func(js judges) verdict {
			return js.match(func(l *Layer) verdict {
				return l.last(Tool, func(r *Rule) bool { return r.words[0].matches(subject) })
			}, judges.fallback)
		})
	default:
		v = invalid("there is no kind of rule called " + string(kind))
	}
	v.reserved = v.reserved || p.reservesAll()
	return v.decision()
}

func invalid(reason string) verdict {
	return verdict{Effect: record.Deny, Rule: "invalid", Source: builtIn, Reason: reason}
}

// path judges a read or an edit of an absolute path, or of an unknown one if it
// is empty. Unless confineReads is set, a read that no rule matches is left to
// the sandbox.
func (js judges) path(kind Kind, path string, in territory, confineReads bool) verdict {
	switch {
	case isDevice(path):
		return fine("inside", "it is a stream, not a file")
	case path == "", kind == Edit && fspath.WithinAny(filepath.Clean(path), []string{"/proc", "/dev/fd"}):
		// The links in /proc lead elsewhere for the command than for remit.
		v := fine("inside", "the sandbox decides what can be read")
		if kind == Edit {
			v = js.outside().because("the path is only known when it runs")
		}
		return stricter(v, js.restriction("the path is only known when it runs, so it may be what this rule restricts", kind, Read))
	}
	at := in.locate(path)
	v := js.match(func(l *Layer) verdict { return l.matchPath(kind, at) }, func(js judges) verdict {
		switch {
		case in.holds(at.target), kind == Read && fspath.WithinAny(at.target, in.readable):
			return fine("inside", "it is inside the sandbox's folders")
		case kind == Read && !confineReads:
			return fine("inside", "the sandbox decides what can be read")
		}
		return js.outside().because(at.target + " is outside the writable folders")
	})
	if kind == Edit {
		v = stricter(v, js.forbidPath(Read, at))
	}
	return v
}

// matchPath lets an allow cover only the target, and others either spelling.
func (l *Layer) matchPath(kind Kind, at location) verdict {
	v := l.last(kind, func(r *Rule) bool {
		return layout.Matches(r.glob, at.target) || r.Effect != record.Allow && layout.Matches(at.resolveGlob(r.glob), at.target)
	})
	if at.spelt != at.target {
		if named := l.last(kind, func(r *Rule) bool { return layout.Matches(r.glob, at.spelt) }); named.Effect != record.Allow {
			v = stricter(v, named)
		}
	}
	return v
}

// forbidPath returns the verdict of a deny rule on the path, if one holds.
func (js judges) forbidPath(kind Kind, at location) verdict {
	for _, l := range js {
		if v := l.matchPath(kind, at); v.Effect == record.Deny {
			return v
		}
	}
	return verdict{}
}

// covered denies a path that the sandbox hides or, for an edit, protects.
func (p *Policy) covered(kind Kind, at location) verdict {
	if kind == Edit && p.closed(at.target) {
		return p.denyClosed()
	}
	lists := []keyedList{{"hide", p.Sandbox.Hide}}
	if kind == Edit {
		lists = append(lists, keyedList{"protect", p.Sandbox.Protect})
	}
	for _, list := range lists {
		for _, entry := range list.entries {
			if layout.Matches(entry.Value, at.spelt) || layout.Matches(at.resolveGlob(entry.Value), at.target) {
				return verdict{Effect: record.Deny, Rule: "sandbox." + list.key, Source: entry.Source, Reason: "sandbox." + list.key + " covers " + at.target}
			}
		}
	}
	return verdict{}
}

func (js judges) host(host string, otherwise func(judges) verdict) verdict {
	want, err := hosts.Parse(host)
	if err != nil {
		return invalid(err.Error())
	}
	return js.match(func(l *Layer) verdict { return l.matchHost(want) }, otherwise)
}

// matchHost reads a restriction of "*" as one of every host, public or not.
func (l *Layer) matchHost(want hosts.Pattern) verdict {
	return l.last(Fetch, func(r *Rule) bool {
		return r.host.Covers(want) || r.Effect != record.Allow && r.Pattern == "*"
	})
}
