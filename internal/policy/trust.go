package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy/source"
)

// Untrusted returns the workspace's layer if it is not trusted, else nil.
func (p *Policy) Untrusted() *Layer {
	for _, l := range p.Layers {
		if !l.Trusted {
			return l
		}
	}
	return nil
}

func (p *Policy) applyTrust(opts Options) (err error) {
	l := p.Untrusted()
	if l == nil {
		return nil
	}
	l.Trusted = opts.TrustWorkspace
	if !l.Trusted && opts.StateDir != "" {
		l.Trusted, err = source.Trusted(opts.StateDir, cmp.Or(opts.Origin, opts.Workspace), l.Digest)
		if err != nil {
			return err
		}
	}
	if !l.Trusted {
		l.leaveOutAccess(p.trusted())
	}
	return nil
}

// leaveOutAccess removes what would widen the sandbox. Allow rules stay, as
// exceptions to the file's own restrictions, but it lists them where they fail
// to lift the default of the others.
func (l *Layer) leaveOutAccess(others layerSet) {
	leave := func(source, format string, args ...any) {
		l.LeftOut = append(l.LeftOut, Entry{Value: fmt.Sprintf(format, args...), Source: source})
	}
	fallback := others.fallback()
	if l.Default.Effect != "" && rank(l.Default.Effect) < rank(fallback.Effect) {
		leave(l.Default.Source, "default: %s", l.Default.Effect)
	}
	if l.Outside.Effect != "" && rank(l.Outside.Effect) < rank(others.outside().Effect) {
		leave(l.Outside.Source, "outside: %s", l.Outside.Effect)
	}
	for i := range l.Rules {
		r := &l.Rules[i]
		if rank(r.Effect) < rank(fallback.Effect) {
			leave(r.Source, "%s %s: %s", r.Effect, r.Kind, r.Pattern)
		}
		if !r.Needs.IsZero() {
			leave(r.Source, "the needs of %s", r.name())
			r.Needs = action.Needs{}
		}
	}
	for _, list := range l.Sandbox.accessLists() {
		for _, entry := range list.entries {
			leave(entry.Source, "sandbox.%s: %s", list.key, entry.Value)
		}
	}
	if l.watch.Value == watchWrites {
		leave(l.watch.Source, "sandbox.watch: %s", watchWrites)
		l.watch = Entry{}
	}
	if l.level.Value == record.Reduced {
		leave(l.level.Source, "sandbox.level: %s", record.Reduced)
		l.level = Entry{}
	}
	// An edit ends the trust in a file, and must not uncover its secrets.
	hide := slices.Concat(l.Sandbox.Hide, l.Sandbox.secretFiles())
	l.Sandbox = Sandbox{Hide: hide, Shown: l.Sandbox.Shown, Protect: l.Sandbox.Protect, HTTP: l.leaveOutSecrets(), Limits: l.Sandbox.Limits}
}

func (p *Policy) trusted() layerSet {
	return slices.DeleteFunc(slices.Clone(p.Layers), func(l *Layer) bool { return !l.Trusted })
}

// strictest asks the trusted layers, and apart from them the untrusted one, so
// that none of its matches can displace their default.
func (p *Policy) strictest(judge func(layerSet) verdict) verdict {
	l := p.Untrusted()
	if l == nil {
		return judge(p.Layers)
	}
	v, own := judge(p.trusted()), judge(layerSet{l})
	if rank(own.Effect) > rank(v.Effect) || own.Effect == v.Effect && v.Source == builtIn {
		own.granting, own.covered = v.granting, v.covered
		own.reserved = v.reserved
		return own
	}
	return v
}
