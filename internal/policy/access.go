package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/egress/hosts"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/shell"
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
			subject = p.base.workspace + "/" + subject
		}
		in := p.territory(action.Needs{}, "")
		v = p.strictest(func(js judges) verdict { return js.path(kind, subject, in, true) })
		v = stricter(v, p.covered(kind, subject))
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
	return v.decision()
}

func invalid(reason string) verdict {
	return verdict{Effect: record.Deny, Rule: "invalid", Source: builtIn, Reason: reason}
}

// A territory is where an action is at home. Its paths are free of links.
type territory struct {
	workspace          string
	writable, readable []string
	hosts              []string
	// home is the private one, if there is one.
	home string
}

func (p *Policy) territory(needs action.Needs, home string) territory {
	t := territory{workspace: resolve(p.base.workspace), home: home}
	t.writable = append(resolveAll(append(Values(p.Sandbox.Write), needs.Write...)), t.workspace)
	t.readable = resolveAll(append(Values(p.Sandbox.Read), needs.Read...))
	t.hosts = append(Values(p.Sandbox.Hosts), needs.Hosts...)
	return t
}

// holds reports whether path, which is free of links, is inside.
func (t territory) holds(path string) bool {
	if withinAny(path, t.writable) || t.home != "" && layout.Within(path, t.home) {
		return true
	}
	// Beside a workspace in /tmp lie other checkouts, not scratch space.
	if rest, ok := strings.CutPrefix(t.workspace, "/tmp/"); ok {
		if top, _, _ := strings.Cut(rest, "/"); layout.Within(path, "/tmp/"+top) {
			return false
		}
	}
	return withinAny(path, []string{"/tmp", "/dev/shm"})
}

// isDevice spots the names that mean a stream of the command's own. Some are
// links, which here would lead to remit's streams.
func isDevice(path string) bool {
	if number, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		return strings.Trim(number, "0123456789") == ""
	}
	name, ok := strings.CutPrefix(path, "/dev/")
	return ok && slices.Contains([]string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr"}, name)
}

// path judges a read or an edit of an absolute path, or of an unknown one if it
// is empty. Unless confineReads is set, a read that no rule matches is left to
// the sandbox.
func (js judges) path(kind Kind, path string, in territory, confineReads bool) verdict {
	switch {
	case isDevice(path):
		return fine("inside", "it is a stream, not a file")
	case path == "":
		v := fine("inside", "the sandbox decides what can be read")
		if kind == Edit {
			v = js.outside().because("the path is only known when it runs")
		}
		return stricter(v, js.restriction("the path is only known when it runs, so it may be what this rule restricts", kind, Read))
	}
	spelt, target := filepath.Clean(path), resolve(path)
	v := js.match(func(l *Layer) verdict { return l.matchPath(kind, spelt, target) }, func(js judges) verdict {
		switch {
		case in.holds(target), kind == Read && withinAny(target, in.readable):
			return fine("inside", "it is inside the sandbox's folders")
		case kind == Read && !confineReads:
			return fine("inside", "the sandbox decides what can be read")
		}
		return js.outside().because(target + " is outside the writable folders")
	})
	if kind == Edit {
		v = stricter(v, js.forbidPath(Read, spelt, target))
	}
	return v
}

// matchPath lets an allow cover only the target, and others either spelling.
func (l *Layer) matchPath(kind Kind, spelt, target string) verdict {
	v := l.last(kind, func(r *Rule) bool {
		return layout.Matches(r.glob, target) || r.Effect != record.Allow && layout.Matches(resolveGlob(r.glob), target)
	})
	if spelt != target {
		if named := l.last(kind, func(r *Rule) bool { return layout.Matches(r.glob, spelt) }); named.Effect != record.Allow {
			v = stricter(v, named)
		}
	}
	return v
}

// forbidPath returns the verdict of a deny rule on the path, if one holds.
func (js judges) forbidPath(kind Kind, spelt, target string) verdict {
	for _, l := range js {
		if v := l.matchPath(kind, spelt, target); v.Effect == record.Deny {
			return v
		}
	}
	return verdict{}
}

// covered denies a path that the sandbox hides or, for an edit, protects.
func (p *Policy) covered(kind Kind, path string) verdict {
	spelt, target := filepath.Clean(path), resolve(path)
	lists := []grant{{"hide", p.Sandbox.Hide}}
	if kind == Edit {
		lists = append(lists, grant{"protect", p.Sandbox.Protect})
	}
	for _, list := range lists {
		for _, entry := range list.entries {
			if layout.Matches(entry.Value, spelt) || layout.Matches(resolveGlob(entry.Value), target) {
				return verdict{Effect: record.Deny, Rule: "sandbox." + list.key, Source: entry.Source, Reason: "sandbox." + list.key + " covers " + target}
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
