package shell

import (
	"slices"
	"strings"
)

// These run the program that their arguments name, from the project's own environment.
const (
	runnerPrograms    = "npx bunx pnpx uvx"
	runnerSubcommands = "npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx bundle:exec uv:run poetry:run pipenv:run " +
		"pdm:run hatch:run pixi:run conda:run mamba:run micromamba:run mise:exec mise:x asdf:exec pyenv:exec rbenv:exec"
)

// IsRunner reports whether a command that starts with words is one such as npx or uv run.
func IsRunner(words []string) bool {
	return len(words) > 0 && oneOf(words[0], runnerPrograms) || len(words) > 1 && oneOf(words[0]+":"+words[1], runnerSubcommands)
}

// HasSubcommands reports whether a program's first operand is known to say what it does.
func HasSubcommands(name string) bool {
	return oneOf(name, "git npm pnpm yarn bun deno cargo go pip pip3 uv poetry docker podman kubectl helm terraform tofu gh hg svn "+
		"make apt apt-get dnf brew systemctl aws gcloud az mvn gradle bundle gem")
}

// git follows the global options, which hide the subcommand from a rule.
func (a *analyzer) git(w state, c call, p Part) {
	o := parseOptions(c.argv[1:], "Cc", "git-dir work-tree namespace config-env super-prefix attr-source")
	if len(o.list) > 0 {
		p.Aliases = append(p.Aliases, prepend("git", o.rest))
	}
	if len(o.list) > 0 && !o.unsure && !slices.ContainsFunc(o.list, addsPower) {
		p.Plain = prepend(c.argv[0].Text, o.rest)
	}
	if o.unsure && len(o.list) > 0 {
		p.Aliases = append(p.Aliases, prepend("git", []Word{anyWords()}))
	}
	for _, dir := range o.values("C") {
		w.dir = a.enterDir(w.dir, dir, c.text)
	}
	for _, dir := range o.values("git-dir work-tree") {
		a.enterDir(w.dir, dir, c.text)
	}
	p.Dir = w.dir
	if p.Doubt == "" && (o.has("config-env exec-path git-dir") || slices.ContainsFunc(o.values("c"), mayRunCode)) {
		p.Doubt = "an option of git can make it run other code"
	}
	var scripts []Word
	for _, opt := range slices.Concat(o.list, w.gitEnvironment()) {
		key, text, complete := strings.Cut(opt.value.Text, "=")
		if !oneOf(opt.name, "c config-env") {
			continue
		}
		if !a.spend(32 * len(o.rest)) {
			return
		}
		key = strings.ToLower(key)
		isAlias := strings.HasPrefix(key, "alias.")
		script, isScript := strings.CutPrefix(text, "!")
		switch {
		case opt.value.Open && !complete || isAlias && (opt.value.Open || opt.name == "config-env"):
			a.unknown(w, c.text, "a computed setting may define an alias for git")
		case isAlias && isScript:
			scripts = append(scripts, Word{Text: script + ` "$@"`})
		case isAlias:
			words := parseOptions(literalWords(withoutQuotes(text)), "Cc", "").rest
			p.Aliases = append(p.Aliases, prepend("git", slices.Concat(words, o.rest[min(1, len(o.rest)):])))
		case opt.name == "c" && gitRunsSetting(key) && mayRunCode(opt.value):
			scripts = append(scripts, Word{Text: script, Open: opt.value.Open})
		}
	}
	a.emit(p)
	if len(o.rest) > 2 && o.rest[0].Text == "bisect" && o.rest[1].Text == "run" {
		a.program(w, c.launch(p, o.rest[2:], false))
	}
	if len(o.rest) > 2 && o.rest[0].Text == "submodule" && o.rest[1].Text == "foreach" {
		scripts = append(scripts, joinWords(parseOptions(o.rest[2:], "", "").rest))
	}
	if len(o.rest) > 0 {
		a.optionCommands(w, c, "git "+o.rest[0].Text, o.rest[1:])
	}
	for _, script := range scripts {
		a.program(w, c.withScript(script, anyWords()))
	}
}

func mayRunCode(setting Word) bool {
	section, _, _ := strings.Cut(strings.ToLower(setting.Text), ".")
	key, text, complete := strings.Cut(strings.ToLower(setting.Text), "=")
	if !setting.Open && (key == "core.pager" || section == "pager") && (text == "" || oneOf(text, "cat false")) {
		return false
	}
	return !oneOf(section, "user color advice") && (!complete || !oneOf(key, "core.quotepath core.abbrev log.date log.decorate diff.renames"))
}

// addsPower reports whether a global option of git does more than shape its
// output or change to a folder, which is judged by itself.
func addsPower(opt option) bool {
	if opt.name == "c" {
		return mayRunCode(opt.value)
	}
	return !oneOf(opt.name, "C P no-pager no-optional-locks literal-pathspecs no-replace-objects no-advice")
}

// plainTool drops a build tool's leading options that quieten it or change its folder.
func plainTool(argv []Word) []Word {
	name, args := argv[0].Text, argv[1:]
	for len(args) > 1 && !args[0].Open {
		if oneOf(name+args[0].Text, "npm-s npm--silent pnpm-s pnpm--silent yarn-s yarn--silent make-s cargo-q cargo--quiet") {
			args = args[1:]
			continue
		}
		if !oneOf(name+args[0].Text, "go-C make-C npm--prefix pnpm-C pnpm--dir yarn--cwd") || args[1].Open {
			break
		}
		args = args[2:]
	}
	if len(args) == len(argv)-1 {
		return nil
	}
	return prepend(name, args)
}

// subcommandSpellings lists a command without the options before its subcommand.
// Which options take a value is not known, so each reading is listed.
func subcommandSpellings(name string, args []Word) (spellings [][]Word) {
	if sub, ok := strings.CutPrefix(name, "git-"); ok {
		return [][]Word{prepend("git", prepend(sub, args))}
	}
	if !HasSubcommands(name) {
		return nil
	}
	mayBeValue := false
	for i, arg := range args {
		if strings.IndexAny(arg.Text, "-+") == 0 {
			mayBeValue = arg.Text[0] == '-' && !strings.Contains(arg.Text, "=")
			continue
		}
		if len(spellings) == 16 {
			return append(spellings, prepend(name, []Word{anyWords()}))
		}
		if i > 0 {
			spellings = append(spellings, prepend(name, args[i:]))
		}
		if !mayBeValue {
			break
		}
		mayBeValue = false
	}
	return spellings
}

// toolStarts follows a build tool's change of directory, and the subcommands
// that run their arguments.
func (a *analyzer) toolStarts(w state, c call, p Part, name string) {
	args := c.argv[1:]
	for i, arg := range args {
		if arg.Text == "--" {
			break
		}
		flag, attached, isAttached := strings.Cut(arg.Text, "=")
		if !oneOf(name+flag, "go-C make-C make--directory npm--prefix npm-C pnpm-C pnpm--dir yarn--cwd cargo-C cargo--manifest-path uv--directory") {
			continue
		}
		if isAttached {
			a.enterDir(w.dir, Word{Text: attached, Open: arg.Open}, c.text)
		} else if i+1 < len(args) {
			a.enterDir(w.dir, args[i+1], c.text)
		}
	}
	if oneOf(name, "fd fdfind") {
		i := slices.IndexFunc(args, func(arg Word) bool { return oneOf(arg.Text, "-x -X --exec --exec-batch") })
		if i >= 0 && i+1 < len(args) {
			a.program(w, c.with(append(substitute(args[i+1:], "{", true), anyWords())))
		}
	}
	args = parseOptions(args, "C", "prefix dir directory cwd project filter").rest
	if len(args) > 2 && name == "direnv" && args[0].Text == "exec" {
		a.program(w, c.launch(p, args[2:], true))
	}
	if len(args) > 1 && oneOf(name+":"+args[0].Text, runnerSubcommands) {
		s, _ := wrapperNamed("npx")
		o := parseOptions(args[1:], s.short+"n", s.long+" name prefix env-file extra group project directory")
		for _, script := range o.values(s.script) {
			a.program(w, c.withScript(script))
		}
		a.program(w, c.launch(p, o.rest, true))
	}
}
