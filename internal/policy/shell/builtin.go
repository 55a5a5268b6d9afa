package shell

import (
	"path"
	"slices"
	"strings"
)

const harmlessBuiltins = "true false : test [ echo printf pwd set shopt shift read mapfile readarray getopts unset wait " +
	"export local declare typeset readonly cd pushd popd dirs exit return break continue trap eval exec command builtin " +
	"type umask ulimit times jobs disown caller help hash unalias"

// IsBuiltin reports whether bash runs name itself, without a look at PATH.
func IsBuiltin(name string) bool {
	return oneOf(name, harmlessBuiltins) || oneOf(name, "source . alias enable let fc bind compgen complete history kill")
}

// builtin judges a command that is not a function.
func (a *analyzer) builtin(w state, c call) flow {
	defer a.leave()
	if !a.enter() || len(c.argv) == 0 {
		return either(w)
	}
	name, args := c.argv[0].Text, c.argv[1:]
	if c.argv[0].Open || !IsBuiltin(name) {
		a.program(w, c)
		return either(w)
	}
	if oneOf(name, "source .") {
		return a.source(w, c)
	}
	p := c.part(w)
	p.Harmless = oneOf(name, harmlessBuiltins)
	a.emit(p)
	switch name {
	case "cd", "pushd", "popd":
		return a.changeDir(w, c)
	case "exit", "return", "break", "continue":
		return a.jump(w, name, args)
	case "eval":
		if len(args) > 0 && args[0] == (Word{Text: "--"}) {
			args = args[1:]
		}
		src := joinWords(args)
		if !src.Open {
			return a.script(w, src.Text)
		}
		a.unknown(w, c.text, "the text to evaluate is computed")
	case "command", "builtin":
		o := parseOptions(args, "", "")
		if !o.has("v V") {
			return a.builtin(w, c.with(o.rest))
		}
	case "exec":
		o := parseOptions(args, "a", "")
		a.program(w, c.with(o.rest))
		// A program of many tools picks one by the name it is given.
		names := o.values("a")
		if len(names) > 0 && len(o.rest) > 0 && oneOf(baseName(o.rest[0]), "busybox toybox coreutils") {
			a.program(w, c.with(slices.Concat(names[len(names)-1:], o.rest[1:])))
		}
	case "trap":
		a.setTrap(w, c)
	case "alias":
		if slices.ContainsFunc(args, func(arg Word) bool { return arg.Open || strings.Contains(arg.Text, "=") }) {
			a.unknown(w, c.text, "alias makes bash run text as commands")
		}
	case "let", "fc", "bind", "compgen", "complete":
		if len(args) > 0 || name == "fc" {
			a.unknown(w, c.text, name+" makes bash run text as commands")
		}
	case "enable", "hash":
		withPath := parseOptions(args, "p", "")
		if len(withPath.values("p")) == 1 {
			for _, hashed := range withPath.rest {
				a.noteCopy(withPath.values("p")[0], hashed)
			}
		}
		o := parseOptions(args, "", "")
		if o.has("p f") || o.unsure || name == "enable" && len(o.rest) > 0 {
			w.doubt = name + " has changed what a name runs"
		}
	case "jobs":
		o := parseOptions(args, "", "")
		if o.has("x") || o.unsure {
			return a.builtin(w, c.with(o.rest)).or(either(w))
		}
	case "test", "[":
		a.test(w, c)
	case "set", "shopt":
		a.setOptions(&w, c)
	case "export", "local", "declare", "typeset", "readonly":
		a.declare(&w, name, declaredWords(args), c.text)
	case "shift":
		if len(args) == 0 && len(w.args) > 0 && !w.args[0].Many {
			w.args = w.args[1:]
		} else {
			w.args, w.argsKnown = nil, false
		}
	default:
		a.store(&w, c)
	}
	return either(w)
}

func (a *analyzer) jump(w state, name string, args []Word) flow {
	switch {
	case name == "exit":
	case name == "return" && (a.locals != nil || a.sourcing != ""):
		a.returned = union(a.returned, []state{w})
	case name != "return" && a.inLoop:
		a.jumped = union(a.jumped, []state{w})
	default:
		a.strayJump = true
		return either(w)
	}
	if len(args) > 1 || len(args) == 1 && (args[0].Many || args[0].Open || !isNumber(args[0].Text)) {
		return either(w) // with a bad argument it may carry on
	}
	return flow{}
}

// store handles the builtins that set the variables their arguments name.
func (a *analyzer) store(w *state, c call) {
	var names []Word
	var o options
	array := false
	args := c.argv[1:]
	switch c.argv[0].Text {
	case "read":
		o = parseOptions(args, "adinNptu", "")
		names, array = append(o.values("a"), o.rest...), o.has("a")
	case "mapfile", "readarray":
		o = parseOptions(args, "dnOsuCc", "")
		names, array = o.rest, true
		o.unsure = o.unsure || o.has("C")
	case "printf":
		o = parseOptions(args, "v", "")
		names = o.values("v")
		if len(o.rest) > 0 && strings.Contains(o.rest[0].Text, "%n") {
			o.unsure = true
		}
	case "wait":
		names = parseOptions(args, "p", "").values("p")
	case "getopts":
		o = parseOptions(args, "", "")
		if len(o.rest) > 1 {
			names = o.rest[1:2]
		}
	case "unset":
		o = parseOptions(args, "", "")
		for _, arg := range o.rest {
			bodies := w.funcs[arg.Text]
			if bodies != nil && !slices.Contains(bodies, nil) {
				w.define(arg.Text, append(slices.Clone(bodies), nil)...)
			}
			a.unset(w, arg, value{number: a.locals == nil && w.mergeValue(arg.Text).number}, c.text)
		}
	}
	if o.unsure {
		a.unknown(*w, c.text, "an argument may make "+c.argv[0].Text+" set a variable or run a command")
	}
	for _, name := range names {
		a.assignNamed(w, name, value{}, c.text)
		if array {
			w.markArray(name.Text)
		}
	}
}

// test looks for -v, which evaluates a subscript in its operand.
func (a *analyzer) test(w state, c call) {
	args := c.argv[1:]
	for i, arg := range args {
		if i+1 == len(args) || arg.Many {
			continue
		}
		next := args[i+1]
		if arg.mayBe("-v") && (next.Open || strings.Contains(next.Text, "[")) {
			a.unknown(w, c.text, evaluatesText)
		}
	}
	// One unquoted expansion can supply both the flag and the operand.
	if c.splitsText {
		a.unknown(w, c.text, "an unquoted expansion may make test evaluate a command; quote it")
	}
}

func (a *analyzer) setOptions(w *state, c call) {
	isSet, isValue := c.argv[0].Text == "set", false
	for i, arg := range c.argv[1:] {
		flag := strings.IndexAny(arg.Text, "-+") == 0
		switch {
		case isSet && !isValue && arg == (Word{Text: "--"}):
			w.args, w.argsKnown = c.argv[i+2:], true
			return
		case isSet && !isValue && (arg.Text == "-" && !arg.Open || !flag && arg.Text != ""):
			w.args, w.argsKnown = nil, false
			return
		case arg.Open || changesSyntax(arg.Text) || flag && strings.ContainsAny(arg.Text, "kHPB"):
			a.unknown(*w, c.text, "the option may change how the shell reads commands")
		case arg.Text == "":
			w.args, w.argsKnown = nil, false
		}
		isValue = flag && strings.Contains(arg.Text, "o")
	}
}

func (a *analyzer) changeDir(w state, c call) flow {
	name := c.argv[0].Text
	o := parseOptions(c.argv[1:], "", "")
	target, pushed := Word{Open: true}, w.pushed
	switch {
	case name == "popd" && len(c.argv) == 1 && len(pushed) > 0:
		target, pushed = Word{Text: pushed[0], Open: pushed[0] == ""}, pushed[1:]
	case name == "pushd" && len(c.argv) == 2 && len(o.rest) == 1 && strings.IndexAny(o.rest[0].Text, "+-") != 0:
		target, pushed = o.rest[0], slices.Concat([]string{w.dir}, pushed)
	case name != "cd":
		pushed = nil
	case len(o.rest) == 0:
		target = Word{Text: w.get("HOME").text, Open: !w.get("HOME").known}
	case o.rest[0] == Word{Text: "-"}:
		target = Word{Text: w.oldDir, Open: w.oldDir == "" || w.cdUnknown}
	default:
		target = o.rest[0]
	}
	if w.cdUnknown && (name == "popd" || !path.IsAbs(target.Text)) {
		target.Open = true
	}
	// cd drops ".." by text, and follows symbolic links instead if that fails.
	dirs := []string{resolveWord(w.dir, target)}
	if dirs[0] != "" && !o.has("P") && path.Clean(dirs[0]) != dirs[0] {
		dirs = append(dirs, path.Clean(dirs[0]))
	}
	f := flow{failed: []state{w}}
	for _, dir := range dirs {
		a.emit(Part{Kind: Chdir, Text: c.text, Dir: w.dir, Path: dir})
		after := w
		after.dir, after.oldDir = dir, w.dir
		after.pushed = pushed
		_, set := w.vars["PWD"]
		if set || o.has("P") {
			after.put("PWD", value{})
		}
		f.ok = append(f.ok, after)
	}
	return f
}

// joinWords joins words with spaces, as eval and watch do.
func joinWords(words []Word) Word {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return Word{Text: strings.Join(texts, " "), Open: slices.ContainsFunc(words, isOpen)}
}
