package shell

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call is a simple command after expansion.
type call struct {
	text  string
	argv  []Word
	vars  []string
	stdin value

	unexpanded [][]Word
	launcher   *Launcher

	splitsText bool // some argument splits into words that may be other than numbers
}

func (c call) with(argv []Word) call {
	c.argv = argv
	c.unexpanded, c.launcher = nil, nil
	return c
}

// launch is the call that c, whose part is p, makes with its last arguments.
func (c call) launch(p Part, argv []Word, runner bool) call {
	inner := c.with(argv)
	if p.Doubt == "" {
		inner.launcher = cmp.Or(c.launcher, &Launcher{c.argv, runner})
	}
	return inner
}

// withScript is the call of sh -c by which a program runs text.
func (c call) withScript(script Word, args ...Word) call {
	return c.with(append([]Word{{Text: "sh"}, {Text: "-c"}, script}, args...))
}

func (c call) part(w state) Part {
	return Part{Kind: Command, Text: c.text, Argv: c.argv, Aliases: slices.Clip(c.unexpanded), Dir: w.dir, Vars: c.vars}
}

func (a *analyzer) emitHarmless(w state, c call) {
	p := c.part(w)
	p.Harmless = true
	a.emit(p)
}

func (a *analyzer) simple(w state, expr *syntax.CallExpr, redirs []*syntax.Redirect) flow {
	c := call{text: a.text(expr), unexpanded: a.unexpanded(expr)}
	for i := range expr.Args {
		words, numbers := a.words(&w, expr.Args[i:i+1])
		c.argv = append(c.argv, words...)
		c.splitsText = c.splitsText || !numbers && slices.ContainsFunc(words, func(word Word) bool { return word.Many })
	}
	inner := w
	for _, as := range expr.Assigns {
		if a.err != nil {
			return flow{}
		}
		v, word := a.assigned(&inner, as)
		a.assign(&inner, as.Name.Value, v, a.text(as))
		if as.Array != nil || as.Index != nil {
			inner.markArray(as.Name.Value)
		}
		if word.Open {
			word.Text = a.text(as)
		}
		c.vars = append(c.vars, word.Text)
	}
	if len(c.argv) == 0 {
		a.redirects(&inner, c, redirs)
		return either(inner)
	}
	// Redirections do not see the command's own variables.
	before, assigned := w, inner
	c.stdin = a.redirects(&w, c, redirs)
	if !w.equal(before) {
		inner = inner.or(w)
	}
	f := a.dispatch(inner, c)
	if len(expr.Assigns) > 0 {
		f = f.each(func(after *state) { after.dropAssignments(expr.Assigns, c, w, assigned.doubt) })
	}
	if len(redirs) > 0 {
		f = f.or(flow{failed: []state{w}})
	}
	return f
}

// dropAssignments ends the variables that were set for c alone, and the doubt that they raised.
// After a builtin or a function, bash may keep them.
func (w *state) dropAssignments(assigns []*syntax.Assign, c call, before state, raised string) {
	program := c.argv[0]
	inShell := IsBuiltin(program.Text) || before.funcs[program.Text] != nil
	for _, as := range assigns {
		name := as.Name.Value
		v := before.mergeValue(name)
		if (inShell || program.Open) && (name != "IFS" || program.Text != "read") {
			v = v.or(w.mergeValue(name))
		}
		w.put(name, v)
	}
	// Without these characters, no expansion can have assigned anything.
	if !inShell && !strings.ContainsAny(c.text, "{([") && w.doubt == raised {
		w.doubt = before.doubt
	}
}

// dispatch runs a name as bash does: a function, else a builtin, else a program.
func (a *analyzer) dispatch(w state, c call) (f flow) {
	if c.argv[0].Open {
		a.program(w, c)
		return either(w)
	}
	for _, body := range w.bodies(c.argv[0].Text) {
		if body == nil {
			f = f.or(a.builtin(w, c))
			continue
		}
		a.emitHarmless(w, c)
		f = f.or(a.callFunction(w, body, c.argv[1:], c.text))
	}
	return f
}

// program judges the start of a program, and whatever that starts in turn.
func (a *analyzer) program(w state, c call) {
	defer a.leave()
	if !a.enter() || len(c.argv) == 0 {
		return
	}
	if c.argv[0].Open {
		a.unknown(w, c.text, "the name of the command is computed")
		return
	}
	p := c.part(w)
	p.Doubt = w.doubt
	if p.Doubt == "" {
		p.Doubt = a.shadowed(w.dir, c.argv[0].Text)
	}
	// A runner finds the program in the project, wherever PATH leads.
	if c.launcher != nil && w.doubt == "" && (p.Doubt == "" || c.launcher.Runner) {
		p.Launcher = c.launcher
	}
	name := baseName(c.argv[0])
	if name != c.argv[0].Text {
		p.Aliases = append(p.Aliases, prepend(name, c.argv[1:]))
	}
	a.addAliases(w, c, &p)
	a.noteCopies(name, c.argv[1:])
	dir, _ := path.Split(c.argv[0].Text)
	unmodified := p.Doubt == "" && (dir == "" || oneOf(dir, "/bin/ /usr/bin/") && !a.writable(c.argv[0].Text))
	s, isWrapper := wrapperNamed(name)
	switch {
	case isWrapper:
		a.wrapped(w, c, p, s, unmodified)
	case oneOf(name, shells):
		a.shell(w, c, p, unmodified)
	case name == "find":
		a.emit(p)
		a.find(w, c)
	case name == "git":
		a.git(w, c, p)
	default:
		p.Harmless = unmodified && oneOf(name, "true false echo printf test [ pwd")
		p.Aliases = append(p.Aliases, subcommandSpellings(name, c.argv[1:])...)
		p.Plain = plainTool(c.argv)
		a.emit(p)
		a.optionCommands(w, c, name, c.argv[1:])
		a.toolStarts(w, c, p, name)
	}
}

func prepend(name string, args []Word) []Word { return slices.Concat([]Word{{Text: name}}, args) }

func (a *analyzer) writable(abs string) bool {
	return a.env.Writable != nil && a.env.Writable(abs)
}

// shadowed says why PATH may lead a bare name to a file the command controls.
func (a *analyzer) shadowed(dir, name string) string {
	key := [2]string{dir, name}
	doubt, ok := a.lookups[key]
	if ok || strings.Contains(name, "/") {
		return doubt
	}
	for entry := range strings.SplitSeq(a.env.Path, ":") {
		a.work(lookupSteps)
		file := resolve(dir, path.Join(entry, name))
		if file == "" {
			doubt = "PATH has a relative entry and the directory is unknown"
			break
		}
		info, err := os.Stat(file)
		if err != nil || info.IsDir() {
			continue
		}
		if !path.IsAbs(entry) || a.writable(file) {
			doubt = "PATH leads to " + file + ", which the command may be able to change"
			break
		}
		if info.Mode()&0o111 != 0 {
			break
		}
	}
	a.lookups[key] = doubt
	return doubt
}
