package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

type function struct {
	body           *syntax.Stmt
	src, sourcing  string
	declaredIn     state
	called, active bool
}

type trap struct {
	script, text string
	sourcing     string
	posix        bool
	onlyAtExit   bool
}

func (a *analyzer) declareFunction(w *state, c *syntax.FuncDecl) {
	if c.Name == nil || len(w.funcs) >= maxNames {
		a.unknown(*w, a.text(c), "the function has no name, or there are too many to follow")
		return
	}
	name := c.Name.Value
	if oneOf(name, "command_not_found_handle declare typeset local export readonly let nameref") {
		a.unknown(*w, a.text(c), "a function named "+name+" changes how other commands run")
	}
	f := a.declared[c]
	if f == nil {
		f = &function{body: c.Body, src: a.src, sourcing: a.sourcing, declaredIn: *w}
		a.declared[c], a.functions = f, append(a.functions, f)
	}
	w.define(name, f)
}

func (a *analyzer) callFunction(w state, f *function, args []Word, text string) flow {
	if f.active {
		a.unknown(w, text, "the function calls itself")
		return either(w)
	}
	f.called, f.active = true, true
	outer := a.frame
	returned, jumped := a.returned, a.jumped
	var locals []string
	a.src, a.locals = f.src, &locals
	a.inLoop, a.returned = false, nil
	a.sourcing = f.sourcing
	inner := w
	inner.args, inner.argsKnown = args, true
	out := a.stmt([]state{inner}, f.body)
	restore := func(after *state) {
		after.args, after.argsKnown = w.args, w.argsKnown
		for _, name := range locals {
			after.put(name, w.mergeValue(name).or(after.mergeValue(name)))
		}
	}
	out = out.or(either(a.returned...)).each(restore)
	a.aborted = union(a.aborted, flow{ok: a.aborted}.each(restore).ok)
	a.frame, f.active = outer, false
	a.returned, a.jumped = returned, jumped
	return out
}

func (a *analyzer) setTrap(w state, c call) {
	args := c.argv[1:]
	if len(args) > 0 && args[0] == (Word{Text: "--"}) {
		args = args[1:]
	}
	switch {
	case len(args) == 0:
	case args[0].Open:
		a.unknown(w, c.text, "the text of the trap is computed")
	case len(a.traps) >= maxNames:
		a.unknown(w, c.text, "there are too many traps to follow")
	case len(args) > 1 && !oneOf(args[0].Text, "- -p -l"):
		other := slices.ContainsFunc(args[1:], func(signal Word) bool { return signal.Open || !oneOf(signal.Text, "EXIT 0") })
		t := trap{script: args[0].Text, text: c.text, sourcing: a.sourcing, posix: a.posix, onlyAtExit: !other}
		if !slices.Contains(a.traps, t) {
			a.traps = append(a.traps, t)
		}
		if a.anyTime == nil {
			a.anyTime = &w
		}
	}
}

// observe notes a state in which a trap may fire.
func (a *analyzer) observe(w state) {
	if a.anyTime != nil {
		*a.anyTime = a.anyTime.or(w)
	}
}

// deferred judges traps, and functions that nothing was seen to call.
func (a *analyzer) deferred() {
	for traps, funcs := 0, 0; a.spend(0); {
		switch {
		case traps < len(a.traps):
			t, w := a.traps[traps], *a.anyTime
			traps++
			a.frame = frame{posix: t.posix, sourcing: t.sourcing, exits: &exits{}}
			after := a.script(w, t.script).all()
			if !t.onlyAtExit && (!cover(w, after).equal(w) || a.strayJump) {
				a.unknown(w, t.text, "the trap changes the shell's state at a moment that cannot be known")
			}
		case funcs < len(a.functions):
			f := a.functions[funcs]
			funcs++
			if !f.called {
				a.frame = frame{exits: &exits{}}
				a.callFunction(f.declaredIn, f, []Word{anyWords()}, "")
			}
		default:
			return
		}
	}
}
