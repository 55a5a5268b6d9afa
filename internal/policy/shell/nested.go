package shell

import (
	"slices"
	"strings"
)

// shell judges the start of a shell, and opens its script if the text is known.
func (a *analyzer) shell(w state, c call, p Part, unmodified bool) {
	name := baseName(c.argv[0])
	args := c.argv[1:]
	letters, plain := "", true
	for len(args) > 0 && !args[0].Open && strings.IndexAny(args[0].Text, "-+") == 0 {
		option := args[0].Text
		args = args[1:]
		if option == "--" || option == "-" {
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
	script, onStdin := c.stdin, !strings.Contains(letters, "c")
	switch {
	case len(args) > 0 && args[0].Open && (args[0].Many || strings.IndexAny(args[0].Text+"-", "-+") == 0 || strings.HasPrefix(args[0].Text, "/dev/")):
		script = value{}
	case strings.Contains(letters, "c") && len(args) > 0:
		script = value{text: args[0].Text, known: !args[0].Open}
		args = args[1:]
		if len(args) > 0 && !args[0].Many {
			args = args[1:]
		}
	case len(args) > 0 && !strings.Contains(letters, "s"):
		file := resolveWord(w.dir, args[0])
		if strings.HasPrefix(file, "/dev/") || strings.HasPrefix(file, "/proc/") {
			a.unknown(w, c.text, "the shell reads its script from another command")
		}
		a.emit(p)
		return
	}
	familiar := oneOf(name, "bash sh dash")
	p.Harmless = unmodified && familiar && plain && script.known && !strings.Contains(letters, "l")
	a.emit(p)
	if !script.known {
		a.unknown(w, c.text, "the shell's script is computed or comes from another command")
		return
	}
	if !familiar {
		a.unknown(w, c.text, name+" may read the script differently from bash")
	}
	child := w.child(c.vars, a.env.Vars)
	child.args, child.argsKnown = args, true
	child.cdUnknown = child.cdUnknown || strings.Contains(letters, "P")
	readers := a.inputReaders
	a.subshell(func() {
		a.posix, a.locals = name != "bash", nil
		a.script(child, script.text)
	})
	if onStdin && a.inputReaders > readers {
		a.unknown(w, c.text, "the script comes on standard input, and may consume or replace part of itself")
	}
}

// child is the state of a new shell, which inherits only what was exported.
func (w state) child(set []string, exported map[string]string) state {
	child := w
	child.oldDir, child.pushed = "", nil
	child.funcs = nil
	child.vars = map[string]value{}
	for name, v := range w.vars {
		if _, ok := exported[name]; !ok && !oneOf(name, "HOME TMPDIR PATH") && !slices.Contains(set, name+"="+v.text) {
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
