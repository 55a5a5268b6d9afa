package binding

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy/shell"
)

// A command is one start of a program.
type command struct {
	name string // without its folder or version
	args []shell.Word
	dir  string   // "" if unknown
	env  []string // later entries win
}

func (c command) getenv(name string) string { return state.Getenv(c.env)(name) }

// with adds assignments, which may refer to earlier values as PATH=bin:$PATH does.
func (c command) with(assignments []string) command {
	for _, entry := range assignments {
		entry = os.Expand(strings.ReplaceAll(entry, `"`, ""), func(name string) string {
			if name == "PWD" {
				return c.dir
			}
			return c.getenv(name)
		})
		c.env = append(slices.Clip(c.env), entry)
	}
	return c
}

// values lists what is given to the options, as -f X, -fX, -sf X or --file=X.
func (c command) values(options string) (values []string) {
	for i, arg := range c.args {
		if arg.Text == "--" {
			break
		}
		flag, value, attached := strings.Cut(arg.Text, "=")
		short := len(arg.Text) > 2 && arg.Text[0] == '-' && arg.Text[1] != '-'
		switch {
		case arg.Open:
		case attached && oneOf(flag, options):
			values = append(values, value)
		case short && !oneOf(flag, options) && oneOf(arg.Text[:2], options):
			values = append(values, arg.Text[2:])
		case oneOf(arg.Text, options) || short && oneOf("-"+arg.Text[len(arg.Text)-1:], options):
			if i+1 < len(c.args) && !c.args[i+1].Open {
				values = append(values, c.args[i+1].Text)
			}
		}
	}
	return values
}

// operands lists the known arguments that are not options.
func (c command) operands() (operands []string) {
	for _, arg := range c.args {
		if !arg.Open && arg.Text != "" && arg.Text[0] != '-' {
			operands = append(operands, arg.Text)
		}
	}
	return operands
}

// has reports whether one of words comes before any "--".
func (c command) has(words string) bool {
	for _, arg := range c.args {
		if arg.Text == "--" {
			break
		}
		if !arg.Open && oneOf(arg.Text, words) {
			return true
		}
	}
	return false
}

func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// parts binds a command line, or with nested, a package script. The bare
// programs of those come from node_modules, for which the lockfile stands.
func (b *binder) parts(parts []shell.Part, nested bool) {
	env, codeOnInput := b.Env, false
	var inputs []string
	for _, p := range parts {
		b.directory(p.Dir)
		switch p.Kind {
		case shell.Chdir:
			b.directory(p.Path)
		case shell.Write:
			b.redirect(p)
		case shell.Read:
			inputs = append(inputs, p.Path)
		}
		if p.Kind != shell.Command || len(p.Argv) == 0 || p.Argv[0].Open || b.err != nil {
			continue
		}
		word := p.Argv[0].Text
		c := command{name: toolName(word), args: p.Argv[1:], dir: p.Dir, env: env}.with(p.Vars)
		if !shell.IsBuiltin(word) && (!nested || strings.Contains(word, "/")) {
			b.program(c, word)
		}
		switch {
		case word == "export":
			env = c.with(slices.DeleteFunc(c.operands(), func(s string) bool { return !strings.Contains(s, "=") })).env
		case c.name == "cat":
			for _, operand := range c.operands() {
				inputs = append(inputs, join(c.dir, operand))
			}
		case nested && !shell.IsBuiltin(word) && !oneOf(c.name, "rm rimraf cp mv touch tee mkdir chmod ln"):
			b.everyOperand(c)
		}
		codeOnInput = b.interpret(c) || codeOnInput
		b.tool(c)
	}
	// Parts do not say which pipe leads where, so every input counts.
	if codeOnInput {
		for _, input := range inputs {
			b.file(input)
		}
	}
}

// toolName turns /usr/bin/python3.12 into python.
func toolName(word string) string {
	if word == "." {
		return "source"
	}
	return strings.TrimRight(path.Base(word), "0123456789.")
}

func (b *binder) directory(dir string) {
	if dir != "" && b.first("directory", dir) {
		resolved, _ := b.locate(dir)
		b.fact(action.File, b.show(dir)+"/", "directory "+resolved)
	}
}

// search lists the places where a name is sought, in order.
func (c command) search(name string) (places []string) {
	if strings.Contains(name, "/") {
		return []string{join(c.dir, name)}
	}
	for entry := range strings.SplitSeq(c.getenv("PATH"), ":") {
		if entry == "" {
			entry = "."
		}
		places = append(places, join(c.dir, entry+"/"+name))
	}
	return places
}

// program binds the file that a command's first word leads to.
func (b *binder) program(c command, word string) {
	if !b.first("program", word, c.dir, c.getenv("PATH")) {
		return
	}
	for _, place := range c.search(word) {
		// A writable place that is passed over is held too: it could take over.
		sum, held := b.hold(place)
		info := b.regular(place)
		if info == nil || info.Mode()&0o111 == 0 && !strings.Contains(word, "/") {
			continue
		}
		if sum == "" {
			resolved, _ := b.locate(place)
			sum = fmt.Sprintf("%d bytes of %d at %s", info.Size(), info.ModTime().UnixNano(), resolved)
		}
		b.fact(action.Program, word, sum)
		b.shebang(c, held.text)
		return
	}
	b.fact(action.Program, word, action.Absent)
}

func (b *binder) shebang(c command, text string) {
	text, ok := strings.CutPrefix(text, "#!")
	line, _, _ := strings.Cut(text[:min(len(text), 256)], "\n")
	words := strings.Fields(line)
	if !ok || len(words) == 0 {
		return
	}
	b.program(c, join(c.dir, words[0]))
	if path.Base(words[0]) == "env" {
		if i := slices.IndexFunc(words[1:], func(w string) bool { return w[0] != '-' && !strings.Contains(w, "=") }); i >= 0 {
			b.program(c, words[1+i])
		}
	}
}

func (b *binder) everyOperand(c command) {
	for _, operand := range c.operands() {
		b.existing(join(c.dir, operand))
	}
}
