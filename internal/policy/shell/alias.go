package shell

import (
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxIdentities is how many other names of one program are followed.
const maxIdentities = 16

// noteCopies remembers the files that a command links or copies to a new name.
func (a *analyzer) noteCopies(name string, args []Word) {
	if !oneOf(name, "ln link cp install mv") {
		return
	}
	files := slices.DeleteFunc(slices.Clone(args), func(arg Word) bool { return strings.HasPrefix(arg.Text, "-") })
	n := len(files)
	if n > 1 {
		a.noteCopy(files[n-2], files[n-1])
	}
}

// noteRedirectedCopy does the same for cat FILE >NAME.
func (a *analyzer) noteRedirectedCopy(c call, op syntax.RedirOperator, to Word) {
	if len(c.argv) == 2 && baseName(c.argv[0]) == "cat" && op != syntax.RdrIn && op != syntax.DplOut {
		a.noteCopy(c.argv[1], to)
	}
}

func (a *analyzer) noteCopy(from, to Word) {
	if to.Open && to.example == "" {
		return
	}
	name := path.Base(to.Text)
	if to.Open {
		name = path.Base(to.example)
	}
	sources := a.copies[name]
	if len(sources) <= maxIdentities && !slices.Contains(sources, from) {
		a.copies[name] = append(sources, from)
	}
}

// identities lists the names of what a program is a link to or a copy of.
func (a *analyzer) identities(w state, program string) (names []Word) {
	files := []string{program}
	if !strings.Contains(program, "/") {
		files = nil
		if w.doubt == "" && a.shadowed(w.dir, program) == "" && a.copies[program] == nil {
			return nil
		}
		for entry := range strings.SplitSeq(w.get("PATH").text, ":") {
			if a.work(lookupSteps) && len(files) < 64 {
				files = append(files, path.Join(entry, program))
			}
		}
	}
	add := func(name Word) bool {
		isNew := name.Text != path.Base(program) && !slices.Contains(names, name)
		if isNew {
			names = append(names, name)
		}
		return isNew
	}
	for i := 0; i < len(files) && a.work(lookupSteps); i++ {
		if len(names) > maxIdentities || i > 128 {
			return append(names, anyWords())
		}
		file := resolve(w.dir, files[i])
		if target, err := os.Readlink(file); err == nil {
			add(Word{Text: path.Base(target)})
			files = append(files, resolve(path.Dir(file), target))
		}
		for _, source := range a.copies[path.Base(files[i])] {
			if source.Open {
				add(Word{Open: true})
			} else if add(Word{Text: baseName(source)}) {
				files = append(files, source.Text)
			}
		}
	}
	return names
}

const shells = "bash rbash sh dash ash zsh ksh mksh fish csh tcsh"

// startsOthers reports whether the arguments of a program can hide a command.
func startsOthers(name string) bool {
	_, starts := wrapperNamed(name)
	return starts || oneOf(name, shells) || oneOf(name, "git find")
}

// addAliases shows the rules what a link or a copy really runs.
func (a *analyzer) addAliases(w state, c call, p *Part) {
	for _, name := range a.identities(w, c.argv[0].Text) {
		argv := slices.Concat([]Word{name}, c.argv[1:])
		if !a.work(len(argv)) {
			return
		}
		p.Aliases = append(append(p.Aliases, argv), subcommandSpellings(name.Text, argv[1:])...)
		// A link to a program of many tools runs the tool that the link is named after.
		if startsOthers(name.Text) && !startsOthers(baseName(c.argv[0])) && !oneOf(name.Text, "busybox toybox ccache sccache") {
			a.program(w, c.with(argv))
		}
	}
}
