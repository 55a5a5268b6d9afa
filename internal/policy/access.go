package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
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
		in := p.scope("")
		v = p.strictest(func(ls layerSet) verdict { return ls.path(kind, subject, in, true) })
		v = stricter(v, p.sandboxDenies(kind, in.locate(subject)))
	case Fetch:
		v = p.strictest(func(ls layerSet) verdict { return ls.host(subject, layerSet.fallback) })
	case Tool:
		v = p.strictest(func(ls layerSet) verdict {
			return ls.match(func(l *Layer) verdict {
				return l.last(Tool, func(r *Rule) bool { return r.matchesTool(subject) })
			}, layerSet.fallback)
		})
	default:
		v = invalid("there is no kind of rule called " + string(kind))
	}
	v.reserved = v.reserved || p.ReservesAll()
	return v.decision()
}

// OpensRead reports whether a trusted rule allows a tool to read an absolute
// path, and nothing keeps that path from being opened beyond the sandbox.
func (p *Policy) OpensRead(path string) bool {
	at := p.scope("").locate(path)
	named := slices.ContainsFunc(p.trusted(), func(l *Layer) bool { return l.matchPath(Read, at).Effect == record.Allow })
	return named && p.ceiling.permits("read", path) && p.DecideAccess(Read, path).Effect == record.Allow
}

func invalid(reason string) verdict {
	return verdict{Effect: record.Deny, Rule: "invalid", Source: builtIn, Reason: reason}
}

// path judges a read or an edit of an absolute path, or of an unknown one if it
// is empty. Unless confineReads is set, a read that no rule matches is left to
// the sandbox.
func (ls layerSet) path(kind Kind, path string, in scope, confineReads bool) verdict {
	switch {
	case isDevice(path):
		return builtInAllow("inside", "it is a stream, not a file")
	case path == "", kind == Edit && fspath.WithinAny(filepath.Clean(path), []string{"/proc", "/dev/fd"}):
		// The links in /proc lead elsewhere for the command than for remit.
		v := builtInAllow("inside", "the sandbox decides what can be read")
		if kind == Edit {
			v = ls.outside().because("the path is only known when it runs")
		}
		return stricter(v, ls.restriction("the path is only known when it runs, so it may be what this rule restricts", kind, Read))
	}
	at := in.locate(path)
	v := ls.match(func(l *Layer) verdict { return l.matchPath(kind, at) }, func(ls layerSet) verdict {
		switch {
		case in.contains(at.target), kind == Read && fspath.WithinAny(at.target, in.readable):
			return builtInAllow("inside", "it is inside the sandbox's folders")
		case kind == Read && !confineReads:
			return builtInAllow("inside", "the sandbox decides what can be read")
		}
		return ls.outside().because(at.target + " is outside the writable folders")
	})
	if kind == Edit {
		v = stricter(v, ls.forbidPath(Read, at))
	}
	return v
}

// matchPath lets an allow cover only the target, and others either spelling.
func (l *Layer) matchPath(kind Kind, at location) verdict {
	v := l.last(kind, func(r *Rule) bool {
		return layout.Matches(r.glob, at.target) || r.Effect != record.Allow && layout.Matches(at.resolveGlob(r.glob), at.target)
	})
	if at.written != at.target {
		named := l.last(kind, func(r *Rule) bool { return layout.Matches(r.glob, at.written) })
		if named.Effect != record.Allow {
			v = stricter(v, named)
		}
	}
	return v
}

// forbidPath returns the verdict of a deny rule on the path, if one holds.
func (ls layerSet) forbidPath(kind Kind, at location) verdict {
	for _, l := range ls {
		v := l.matchPath(kind, at)
		if v.Effect == record.Deny {
			return v
		}
	}
	return verdict{}
}

// sandboxDenies denies a path that the sandbox hides or, for an edit, protects.
func (p *Policy) sandboxDenies(kind Kind, at location) verdict {
	if kind == Edit && p.outsideTaskFolder(at.target) {
		return p.denyOutsideTaskFolder()
	}
	matches := func(glob string) bool {
		return layout.Matches(glob, at.written) || layout.Matches(at.resolveGlob(glob), at.target)
	}
	deny := func(key, source string) verdict {
		return verdict{Effect: record.Deny, Rule: key, Source: source, Reason: key + " covers " + at.target}
	}
	for _, ban := range p.Hidden() {
		if matches(ban.Pattern) && !slices.ContainsFunc(ban.Except, func(glob string) bool { return layout.Matches(at.resolveGlob(glob), at.target) }) {
			return deny("sandbox.hide", ban.Source)
		}
	}
	for _, entry := range p.Sandbox.Protect {
		if kind == Edit && matches(entry.Value) {
			return deny("sandbox.protect", entry.Source)
		}
	}
	return verdict{}
}

func (ls layerSet) host(host string, otherwise func(layerSet) verdict) verdict {
	want, err := hosts.Parse(host)
	if err != nil {
		return invalid(err.Error())
	}
	return ls.match(func(l *Layer) verdict { return l.matchHost(want) }, otherwise)
}

// matchHost reads a restriction of "*" as one of every host, public or not.
func (l *Layer) matchHost(want hosts.Pattern) verdict {
	return l.last(Fetch, func(r *Rule) bool {
		return r.host.Covers(want) || r.Effect != record.Allow && r.Pattern == "*"
	})
}
