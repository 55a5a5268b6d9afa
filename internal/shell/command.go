package shell

import (
	"os"
	"path"
	"path/filepath"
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

	splitsText bool // some argument splits into words that may be other than numbers
}

func (c call) with(argv []Word) call {
	c.argv = argv
	return c
}

func (c call) part(w world) Part {
	return Part{Kind: Command, Text: c.text, Argv: c.argv, Dir: w.dir, Vars: c.vars}
}

func (a *analyzer) emitHarmless(w world, c call) {
	p := c.part(w)
	p.Harmless = true
	a.emit(p)
}

func (a *analyzer) simple(w world, expr *syntax.CallExpr, redirs []*syntax.Redirect) flow {
	c := call{text: a.text(expr)}
	for i := range expr.Args {
		words, numbers := a.words(&w, expr.Args[i:i+1])
		c.argv = append(c.argv, words...)
		c.splitsText = c.splitsText || !numbers && slices.ContainsFunc(words, func(word Word) bool { return word.Many })
	}
	inner := w
	for _, as := range expr.Assigns {
		v, word := a.assigned(&inner, as)
		if a.assign(&inner, as.Name.Value, v, a.text(as)); as.Array != nil || as.Index != nil {
			inner.markArray(as.Name.Value)
		}
		if word.Open {
			word.Text = a.text(as)
		}
		c.vars = append(c.vars, word.Text)
	}
	if len(c.argv) == 0 {
		a.redirects(&inner, redirs)
		return either(inner)
	}
	// Redirections do not see the command's own variables.
	before, assigned := w, inner
	if c.stdin = a.redirects(&w, redirs); !w.equal(before) {
		inner = inner.or(w)
	}
	f := a.dispatch(inner, c)
	if len(expr.Assigns) > 0 {
		f = f.each(func(after *world) {
			for _, as := range expr.Assigns {
				name := as.Name.Value
				if isBuiltin(c.argv[0].Text) || w.funcs[c.argv[0].Text] != nil || c.argv[0].Open {
					after.put(name, w.held(name).or(after.held(name)))
				} else {
					after.put(name, w.held(name))
				}
				if name == "IFS" && c.argv[0].Text == "read" {
					after.put(name, w.held(name))
				}
			}
			if !isBuiltin(c.argv[0].Text) && w.funcs[c.argv[0].Text] == nil && !strings.ContainsAny(c.text, "{([") && after.doubt == assigned.doubt {
				after.doubt = w.doubt // no expansion can have assigned anything
			}
		})
	}
	if len(redirs) > 0 {
		f = f.or(flow{failed: []world{w}})
	}
	return f
}

// dispatch runs a name as bash does: a function, else a builtin, else a program.
func (a *analyzer) dispatch(w world, c call) (f flow) {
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
func (a *analyzer) program(w world, c call) {
	defer a.leave()
	if !a.enter() || len(c.argv) == 0 {
		return
	}
	if c.argv[0].Open {
		a.unknown(w, c.text, "the name of the command is computed")
		return
	}
	p := c.part(w)
	if p.Doubt = w.doubt; p.Doubt == "" {
		p.Doubt = a.shadowed(w.dir, c.argv[0].Text)
	}
	name := baseName(c.argv[0])
	if name != c.argv[0].Text {
		p.Aliases = [][]Word{prepend(name, c.argv[1:])}
	}
	dir, _ := path.Split(c.argv[0].Text)
	genuine := p.Doubt == "" && (dir == "" || oneOf(dir, "/bin/ /usr/bin/") && !a.writable(c.argv[0].Text))
	switch s, starts := starterNamed(name); {
	case starts:
		a.start(w, c, p, s, genuine)
	case oneOf(name, "bash rbash sh dash ash zsh ksh mksh fish csh tcsh"):
		a.shell(w, c, p, genuine)
	case name == "find":
		a.emit(p)
		a.find(w, c)
	case name == "git":
		a.git(w, c, p)
	default:
		p.Harmless = genuine && oneOf(name, "true false echo printf test [ pwd")
		p.Aliases = append(p.Aliases, subcommandSpellings(name, c.argv[1:])...)
		a.emit(p)
		a.toolStarts(w, c, name)
	}
}

func prepend(name string, args []Word) []Word { return slices.Concat([]Word{{Text: name}}, args) }

func (a *analyzer) writable(abs string) bool {
	if a.env.Writable == nil {
		return false
	}
	resolved, err := filepath.EvalSymlinks(abs)
	return a.env.Writable(abs) || err == nil && a.env.Writable(resolved)
}

// shadowed says why PATH may lead a bare name to a file the command controls.
func (a *analyzer) shadowed(dir, name string) string {
	key := [2]string{dir, name}
	doubt, ok := a.lookups[key]
	if ok || strings.Contains(name, "/") {
		return doubt
	}
	for entry := range strings.SplitSeq(a.env.Path, ":") {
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

// shell judges the start of a shell, and opens its script if the text is known.
func (a *analyzer) shell(w world, c call, p Part, genuine bool) {
	name := baseName(c.argv[0])
	args, letters, plain := c.argv[1:], "", true
	for len(args) > 0 && !args[0].Open && strings.IndexAny(args[0].Text, "-+") == 0 {
		option := args[0].Text
		if args = args[1:]; option == "--" || option == "-" {
			break
		}
		values := strings.Count(option, "o") + strings.Count(option, "O")
		if strings.HasPrefix(option, "--") {
			if oneOf(option, "--version --help") {
				a.emit(p)
				return
			}
			plain, values = plain && oneOf(option, "--noprofile --norc"), 0
			if oneOf(option, "--rcfile --init-file") {
				values = 1
			}
		} else {
			letters += option[1:]
		}
		for ; values > 0 && len(args) > 0; values, args = values-1, args[1:] {
			if args[0].Open || changesSyntax(args[0].Text) {
				a.unknown(w, c.text, "the option changes how the shell reads commands")
			}
		}
	}
	if strings.ContainsAny(letters, "ikH") {
		a.unknown(w, c.text, "the option changes how the shell reads commands")
	}
	script := c.stdin
	switch {
	case len(args) > 0 && args[0].Open && (args[0].Many || strings.IndexAny(args[0].Text+"-", "-+") == 0 || strings.HasPrefix(args[0].Text, "/dev/")):
		script = value{}
	case strings.Contains(letters, "c") && len(args) > 0:
		script = value{text: args[0].Text, known: !args[0].Open}
		if args = args[1:]; len(args) > 0 && !args[0].Many {
			args = args[1:]
		}
	case len(args) > 0 && !strings.Contains(letters, "s"):
		if file := resolveWord(w.dir, args[0]); strings.HasPrefix(file, "/dev/") || strings.HasPrefix(file, "/proc/") {
			a.unknown(w, c.text, "the shell reads its script from another command")
		}
		a.emit(p)
		return
	}
	familiar := oneOf(name, "bash sh dash")
	p.Harmless = genuine && familiar && plain && script.known && !strings.Contains(letters, "l")
	a.emit(p)
	if !script.known {
		a.unknown(w, c.text, "the shell's script is computed or comes from another command")
		return
	}
	if !familiar {
		a.unknown(w, c.text, name+" may read the script differently from bash")
	}
	child := w.child(c.vars)
	child.args, child.argsKnown = args, true
	child.lostCd = child.lostCd || strings.Contains(letters, "P")
	a.subshell(func() {
		a.posix, a.locals = name != "bash", nil
		a.script(child, script.text)
	})
}

// child is the state of a new shell, which inherits only what was exported.
func (w world) child(set []string) world {
	child := w
	child.oldDir, child.pushed, child.funcs = "", nil, nil
	child.vars = map[string]value{}
	for name, v := range w.vars {
		if name != "HOME" && !slices.Contains(set, name+"="+v.text) {
			v = value{number: v.number}
		}
		child.vars[name] = v
	}
	child.vars["IFS"] = known(defaultIFS)
	for name, bodies := range w.funcs {
		if w.doubt != "" {
			child.define(name, append(slices.Clone(bodies), nil)...)
		}
	}
	return child
}

// changesSyntax reports whether a set or shopt option breaks the analysis.
func changesSyntax(option string) bool {
	return oneOf(option, "keyword posix history histexpand physical lastpipe expand_aliases cdable_vars autocd extdebug "+
		"braceexpand localvar_inherit localvar_unset") || strings.HasPrefix(option, "compat")
}
