package binding

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/policy/shell"
)

// An interpreter runs the script that its first operand names. Lists are
// separated by spaces. An option that is not listed makes the script unsure.
type interpreter struct {
	names   string
	letters string // one-letter options without a value
	flags   string // longer ones
	valued  string // options whose value is not code
	inline  string // options whose value is the code
	script  string // options whose value is the script
	loads   string // options whose value is a further file
	endings string // tried after the script's name
}

func interpreters() []interpreter {
	return []interpreter{
		{names: "bash sh dash ash zsh ksh mksh rbash fish csh tcsh", letters: "aeflnuvx", flags: "--noprofile --norc --posix --login",
			valued: "-o -O", inline: "-c", loads: "--rcfile --init-file"},
		{names: "python pypy", letters: "bBdEIOPqsSuv", valued: "-W -X", inline: "-c", script: "-m", endings: "/__main__.py"},
		{names: "node nodejs tsx ts-node", inline: "-e --eval -p --print", endings: ".js /index.js /package.json",
			loads: "-r --require --import --loader --experimental-loader --env-file"},
		{names: "ruby", letters: "wnpal", valued: "-I", inline: "-e", loads: "-r", endings: ".rb"},
		{names: "perl", letters: "wWTnpal", valued: "-I", inline: "-e -E"},
		{names: "php", valued: "-d", inline: "-r", script: "-f", loads: "-c"},
		{names: "lua luajit Rscript tclsh julia", inline: "-e"},
	}
}

// interpret binds the scripts that a command names. It reports whether the
// command may instead take its code from a pipe, redirection or substitution.
func (b *binder) interpret(c command) (codeOnInput bool) {
	computed := slices.ContainsFunc(c.args, func(w shell.Word) bool { return w.Open })
	switch {
	case c.name == "eval":
		return computed
	case c.name == "source":
		for _, name := range c.operands()[:min(1, len(c.operands()))] {
			for _, place := range append(c.search(name), join(c.dir, name)) {
				b.file(place)
			}
		}
		return computed || c.has("/dev/stdin")
	case oneOf(c.name, "awk gawk mawk nawk sed"):
		for _, name := range c.values("-f --file") {
			b.file(join(c.dir, name))
		}
		return c.has("-f") && c.has("- /dev/stdin")
	case oneOf(c.name, "deno bun java") || oneOf(c.name, "go uv") && c.has("run"):
		b.everyOperand(b.moved(c, "-C --cwd --directory"))
	}
	for _, in := range interpreters() {
		if oneOf(c.name, in.names) {
			b.preloads(c, in)
			return b.script(c, in)
		}
	}
	return false
}

// preloads binds the files that run before the script.
func (b *binder) preloads(c command, in interpreter) {
	if oneOf("node", in.names) {
		for field := range strings.FieldsSeq(c.getenv("NODE_OPTIONS")) {
			b.existing(join(c.dir, field[strings.IndexByte(field, '=')+1:]))
		}
	}
	if name := c.getenv("BASH_ENV"); name != "" && c.name == "bash" {
		b.file(join(c.dir, name))
	}
	for _, name := range c.values(in.loads) {
		b.module(join(c.dir, name), in)
	}
}

// module binds a script, and where that is no file, what its name may stand for.
func (b *binder) module(abs string, in interpreter) {
	b.file(abs)
	if abs != "" && b.regular(abs) == nil {
		for ending := range strings.FieldsSeq(in.endings) {
			b.existing(abs + ending)
		}
	}
}

func (b *binder) script(c command, in interpreter) (codeOnInput bool) {
	unsure := false
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		if arg.Open || oneOf(arg.Text, "- /dev/stdin") {
			b.everyOperand(c)
			return true
		}
		if !strings.HasPrefix(arg.Text, "-") {
			b.module(join(c.dir, arg.Text), in)
			if unsure {
				b.everyOperand(c)
			}
			return unsure
		}
		option, value, attached := strings.Cut(arg.Text, "=")
		if !strings.HasPrefix(option, "--") {
			letters := strings.TrimLeft(arg.Text[1:], in.letters)
			if letters == "" {
				continue
			}
			option, value, attached = "-"+letters[:1], letters[1:], len(letters) > 1
		}
		if !oneOf(option, in.valued+" "+in.inline+" "+in.script+" "+in.loads) {
			unsure = unsure || option != "--" && !oneOf(option, in.flags)
			continue
		}
		if !attached {
			if i++; i == len(c.args) || c.args[i].Open {
				return true
			}
			value = c.args[i].Text
		}
		switch {
		case oneOf(option, in.inline):
			return false
		case option == "-m":
			b.pythonModule(c, value, c.args[i+1:])
			return false
		case oneOf(option, in.script):
			b.file(join(c.dir, value))
			return false
		}
	}
	return true
}

// pythonModule binds the local files that python -m would prefer to an
// installed module, then treats that module as a tool.
func (b *binder) pythonModule(c command, module string, args []shell.Word) {
	for root := range strings.SplitSeq(".:"+c.getenv("PYTHONPATH"), ":") {
		at := join(c.dir, root)
		if at == "" {
			continue
		}
		for name := range strings.SplitSeq(module, ".") {
			at = join(at, name)
			b.file(at + ".py")
			b.file(at + "/__init__.py")
		}
		b.file(at + "/__main__.py")
	}
	c.name, c.args = module, args
	b.tool(c)
}
