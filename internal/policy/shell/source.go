package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// otherShells replaces how a sourced file finds its own name in zsh and ksh.
// Bash parses those, and fails only if it gets there, but the parser refuses them.
var otherShells = strings.NewReplacer("${(%):-%x}", "${0}", "${(%):-%N}", "${0}", "${.sh.file}", "${0}")

// source judges the commands in a file that the shell reads with source or ".".
func (a *analyzer) source(w state, c call) flow {
	script, unreadable := a.sourcedText(w, c)
	p := c.part(w)
	p.Harmless = unreadable == ""
	a.emit(p)
	if unreadable != "" {
		a.unknown(w, c.text, unreadable)
		return either(w)
	}
	inner := w
	if len(c.argv) > 2 {
		inner.args, inner.argsKnown = c.argv[2:], true
	}
	outer, returned := a.frame, a.returned
	a.sourcing, a.returned = c.text, nil
	f := a.script(inner, script).or(either(a.returned...))
	a.frame, a.returned = outer, returned
	return f.each(func(after *state) {
		if len(c.argv) > 2 {
			after.args, after.argsKnown = nil, false
		}
		// Such files hold secrets, which must not reach a request or a record as the words of a later command.
		for name, v := range after.vars {
			if v != w.vars[name] {
				after.put(name, value{number: v.number, integer: v.integer, unstable: v.unstable})
			}
		}
	})
}

// sourcedText returns the contents of the file, or else why they cannot be relied on.
func (a *analyzer) sourcedText(w state, c call) (script, unreadable string) {
	const unseen = "the commands are in a file that remit cannot read first"
	if a.env.ReadScript == nil || len(c.argv) < 2 || c.argv[1].Open || a.sourcing != "" || !a.work(lookupSteps) {
		return "", unseen
	}
	name := c.argv[1].Text
	file := resolve(w.dir, name)
	if file == "" || !strings.Contains(name, "/") && a.mayBeOnPath(w, name) {
		return "", unseen
	}
	if a.inLoop || !a.work(len(a.parts)) || slices.ContainsFunc(a.parts, func(p Part) bool { return p.mayChange(file) }) {
		return "", "the script may change the file before the shell reads it"
	}
	script, ok := a.env.ReadScript(file)
	if !ok {
		return "", unseen
	}
	return otherShells.Replace(script), ""
}

// mayBeOnPath reports whether bash may find a bare name before it tries the current directory.
func (a *analyzer) mayBeOnPath(w state, name string) bool {
	dirs := w.get("PATH")
	return !dirs.known || slices.ContainsFunc(strings.Split(dirs.text, ":"), func(dir string) bool {
		return a.work(lookupSteps) && fspath.Exists(resolve(w.dir, path.Join(dir, name)))
	})
}

// mayChange reports whether the part writes to file, or is given it or a folder above it.
func (p Part) mayChange(file string) bool {
	leadsToFile := func(target string) bool {
		return target == "" || fspath.SameFile(target, file) || strings.HasPrefix(file+"/", target+"/")
	}
	if p.Kind == Write {
		return leadsToFile(p.Path)
	}
	return p.Kind == Command && !p.Harmless && slices.ContainsFunc(p.Argv[1:], func(arg Word) bool {
		return arg.Open || strings.HasSuffix(arg.Text, path.Base(file)) || leadsToFile(resolve(p.Dir, arg.Text))
	})
}

// inSourcedFile returns the text to show for a part that comes from a file,
// whose own text may hold a secret.
func inSourcedFile(p Part, source string) string {
	if p.Kind == Command && !p.Argv[0].Open {
		return show(baseName(p.Argv[0])) + " (in " + source + ")"
	}
	return source
}
