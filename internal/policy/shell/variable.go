package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxValue is the size of the longest value that is followed.
const maxValue = 64 << 10

// injectsCode reports whether a variable can change which code a program runs.
func injectsCode(name string) bool {
	for prefix := range strings.FieldsSeq(`LD_ DYLD_ GIT_CONFIG GIT_SSH GIT_TRACE NPM_CONFIG_ YARN_ PNPM_ BASH_FUNC_
		CARGO_TARGET_ CARGO_BUILD_ CARGO_ALIAS_ RUSTC RUSTUP_ PERL5 LUA_ PIP_ UV_ BUNDLE_ GEM_ LESS XDG_`) {
		if strings.HasPrefix(name, prefix) || prefix == "NPM_CONFIG_" && strings.HasPrefix(strings.ToUpper(name), prefix) {
			return true
		}
	}
	return strings.HasPrefix(name, "CGO_") && name != "CGO_ENABLED" ||
		strings.HasSuffix(name, "PAGER") || strings.HasSuffix(name, "EDITOR") || strings.HasSuffix(name, "ASKPASS") ||
		oneOf(name, "PATH HOME SHELL ENV VISUAL BROWSER EXECIGNORE GCONV_PATH GLIBC_TUNABLES OPENSSL_CONF ZDOTDIR "+
			"GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_EXEC_PATH GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL "+
			"NODE_OPTIONS NODE_PATH PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONWARNINGS PYTHONBREAKPOINT "+
			"PYTEST_ADDOPTS PYTEST_PLUGINS RUBYOPT RUBYLIB PERLLIB PHPRC CLASSPATH JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS "+
			"_JAVA_OPTIONS JDK_JAVA_OPTIONS MAVEN_OPTS GRADLE_OPTS GOFLAGS GOROOT GOENV GOTOOLCHAIN GOPROXY GOCACHEPROG GOAUTH GOWORK "+
			"CC CXX CPP AR AS LD FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG COMPILER_PATH GCC_EXEC_PREFIX MAKE MAKEFLAGS MAKEFILES "+
			"RUSTFLAGS RUSTDOC RUSTDOCFLAGS CARGO_HOME CARGO_ENCODED_RUSTFLAGS RIPGREP_CONFIG_PATH TAR_OPTIONS RSYNC_RSH")
}

// assign sets a variable and notes what follows from its name.
func (a *analyzer) assign(w *state, name string, v value, text string) {
	a.chargeCopy(*w)
	if a.err != nil {
		return
	}
	a.variableCommand(*w, name, v, text)
	old := w.get(name)
	switch {
	case oneOf(name, "PS4 BASH_ENV PROMPT_COMMAND BASH_ALIASES BASH_CMDS SHELLOPTS BASHOPTS POSIXLY_CORRECT BASH_COMPAT") ||
		strings.HasPrefix(name, "BASH_FUNC_"):
		a.unknown(*w, text, name+" changes what bash runs")
	case oneOf(name, "CDPATH OLDPWD PWD DIRSTACK"):
		w.cdUnknown = true
	case injectsCode(name) && w.doubt == "" && !inertSetting(name, v):
		w.doubt = name + " is set, which can change the code that runs"
	}
	if old.integer {
		a.evaluate(*w, v, text)
		v = value{number: true}
	}
	if old.unstable {
		a.mayAbort(*w)
		v = value{number: old.number && v.number}
	}
	if len(v.text) > maxValue {
		v = value{}
	}
	v.integer, v.unstable = old.integer, old.unstable
	w.put(name, v)
}

// assignNamed sets the variable that an argument of a builtin names.
func (a *analyzer) assignNamed(w *state, name Word, v value, text string) {
	if name.Open || strings.Contains(name.Text, "[") {
		a.unknown(*w, text, "the name of the variable is computed or has a subscript, which may hold a command")
		return
	}
	a.assign(w, name.Text, v, text)
}

// assigned expands the right side of an assignment. It also returns the
// assignment as an argument.
func (a *analyzer) assigned(w *state, as *syntax.Assign) (value, Word) {
	name := as.Name.Value
	v, word := a.unsplit(w, as.Value, bare)
	a.arithmetic(w, as.Index)
	if as.Array != nil {
		end := int(as.Array.End().Offset())
		if end < len(a.src) && !strings.ContainsAny(a.src[end:end+1], " \t\n;&|)") {
			a.unknown(*w, a.text(as), "text follows the array, so bash reads it as a word")
		}
		v = value{number: true}
		for _, elem := range as.Array.Elems {
			a.arithmetic(w, elem.Index)
			if elem.Value != nil {
				_, numbers := a.words(w, []*syntax.Word{elem.Value})
				v.number = v.number && numbers
			}
		}
	}
	old := w.mergeValue(name)
	switch {
	case as.Append && as.Index == nil && old.known && v.known && !old.integer:
		v = known(old.text + v.text)
	case as.Append || as.Index != nil:
		v = value{number: old.number && v.number}
	}
	if !v.known && (as.Append || as.Index != nil || as.Array != nil) {
		word = Word{Open: true}
	}
	word.Text = name + "=" + word.Text
	return v, word
}

// markArray stops following a variable's value: assigning to an array leaves
// its other elements in place.
func (w *state) markArray(name string) {
	w.put(name, value{number: w.get(name).number, integer: w.get(name).integer, unstable: true})
}

// declared is one argument of export, local and the like.
type declared struct {
	word     Word
	value    value
	compound bool // written as an array or an element
}

func (a *analyzer) declaration(w state, c *syntax.DeclClause) flow {
	argv := []Word{{Text: c.Variant.Value}}
	var args []declared
	for _, as := range c.Args {
		switch {
		case as.Name == nil:
			words, _ := a.words(&w, []*syntax.Word{as.Value})
			args = append(args, declaredWords(words)...)
		case as.Naked:
			a.arithmetic(&w, as.Index)
			args = append(args, declared{word: Word{Text: as.Name.Value}})
		default:
			v, word := a.assigned(&w, as)
			args = append(args, declared{word, v, as.Array != nil || as.Index != nil})
		}
	}
	for _, arg := range args {
		argv = append(argv, arg.word)
	}
	a.emit(Part{Kind: Command, Text: a.text(c), Argv: argv, Dir: w.dir, Harmless: true})
	a.declare(&w, c.Variant.Value, args, a.text(c))
	return either(w)
}

func declaredWords(words []Word) (args []declared) {
	for _, word := range words {
		arg := declared{word: word}
		_, text, _ := strings.Cut(word.Text, "=")
		if word.Many {
			arg.word = anyWords()
		} else if !word.Open {
			arg.value = known(text)
		}
		args = append(args, arg)
	}
	return args
}

func (a *analyzer) declare(w *state, builtin string, args []declared, text string) {
	flags := ""
	for len(args) > 0 && !args[0].word.Open && strings.IndexAny(args[0].word.Text, "-+") == 0 {
		flags, args = flags+args[0].word.Text, args[1:]
	}
	has := func(letters string) bool { return strings.ContainsAny(flags, letters) }
	switch {
	case builtin == "nameref" || has("n") && builtin != "export":
		a.unknown(*w, text, "a name reference makes one variable stand for another")
	case has("fF"):
		if builtin == "readonly" || has("r") {
			a.unknown(*w, text, "a read-only function outlives its redefinition")
		} else if builtin == "export" || has("x") {
			w.doubt = "a function is exported, which can replace a program"
		}
		return
	}
	for _, arg := range args {
		name, _, assigns := strings.Cut(arg.word.Text, "=")
		if !syntax.ValidName(name) || arg.word.Open && !assigns {
			a.unknown(*w, text, "the name of the variable is computed or has a subscript, which may hold a command")
			continue
		}
		old, v := w.mergeValue(name), arg.value
		local := a.locals != nil && !oneOf(builtin, "export readonly")
		if local && !slices.Contains(*a.locals, name) {
			*a.locals = append(*a.locals, name)
		}
		if assigns && !arg.compound && (has("aA") || old.unstable) && !v.number && (!v.known || strings.HasPrefix(v.text, "(")) {
			a.unknown(*w, text, evaluatesText)
		}
		if has("i") {
			old.integer = true
			w.put(name, old)
		}
		switch {
		case assigns && (has("gpluc+") || builtin == "local" && !local || a.posix && builtin != "export"):
			a.assign(w, name, value{number: old.number && v.number}, text) // it may fail, or be converted or shadowed
		case assigns:
			a.assign(w, name, v, text)
		case local:
			a.assign(w, name, value{number: old.number}, text)
		}
		if arg.compound || has("aA") {
			w.markArray(name)
		} else if builtin == "readonly" || has("rluc") {
			v = w.mergeValue(name)
			v.unstable = true
			w.put(name, v)
		}
	}
}
