package shell

import (
	"slices"
	"strconv"
	"strings"
)

// holdsCommand reports whether programs run the value of a variable.
func holdsCommand(name string) bool {
	return strings.HasSuffix(name, "PAGER") || strings.HasSuffix(name, "EDITOR") || strings.HasSuffix(name, "ASKPASS") ||
		oneOf(name, "VISUAL BROWSER GIT_SSH GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND LESSOPEN LESSCLOSE RSYNC_RSH "+
			"CC CXX RUSTC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER GOCACHEPROG") ||
		strings.HasPrefix(name, "CARGO_TARGET_") && strings.HasSuffix(name, "_RUNNER")
}

// inertSetting reports whether a value of a variable that can inject code does not.
func inertSetting(name string, v value) bool {
	var flags string
	switch {
	case !v.known:
		return false
	case strings.HasSuffix(name, "PAGER"):
		return v.text == "" || v.text == "cat"
	case strings.HasSuffix(name, "EDITOR"):
		return oneOf(v.text, "true :")
	case name == "GOFLAGS":
		flags = "-count -mod -race -v -short -tags -trimpath -buildvcs -p -timeout"
	case name == "NODE_OPTIONS":
		flags = "--max-old-space-size --max_old_space_size --no-warnings --no-deprecation --enable-source-maps --trace-warnings --experimental-vm-modules"
	default:
		return oneOf(name+"="+v.text, "GOWORK=off GOPROXY=off GOTOOLCHAIN=local GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null")
	}
	for field := range strings.FieldsSeq(v.text) {
		flag, _, _ := strings.Cut(field, "=")
		if !oneOf(flag, flags) {
			return false
		}
	}
	return true
}

// variableCommand judges the command in a variable where it is set, since which
// later program runs it cannot be told.
func (a *analyzer) variableCommand(w state, name string, v value, text string) {
	c := call{text: text}
	switch {
	case inertSetting(name, v) || v.known && v.number:
	case name == "GIT_CONFIG_PARAMETERS":
		a.unknown(w, text, name+" may define an alias for git")
	case name == "GOFLAGS":
		a.optionCommands(w, c, "go", literalWords(v.text))
	case holdsCommand(name):
		a.runText(w, c, Word{Text: strings.TrimLeft(v.text, "|-"), Open: !v.known})
	}
}

// unset removes a variable. Without one that holds a command, less can run.
func (a *analyzer) unset(w *state, name Word, v value, text string) {
	if !name.Open && (holdsCommand(name.Text) || oneOf(name.Text, "GOFLAGS NODE_OPTIONS")) {
		w.put(name.Text, value{integer: w.get(name.Text).integer, unstable: w.get(name.Text).unstable})
		return
	}
	a.assignNamed(w, name, v, text)
}

// runText judges text that a program gives to a shell, with arguments of its own.
func (a *analyzer) runText(w state, c call, text Word) {
	c.stdin = value{}
	if !text.Open && strings.TrimSpace(text.Text) == "" {
		return
	}
	if !strings.ContainsAny(text.Text, ";&)}\n") {
		text.Text += ` "$@"`
	}
	a.program(w, c.withScript(text, Word{Text: "sh"}, anyWords()))
}

var quoteRemover = strings.NewReplacer(`'`, "", `"`, "", `\`, "")

func withoutQuotes(text string) string { return quoteRemover.Replace(text) }

func literalWords(text string) (words []Word) {
	for field := range strings.FieldsSeq(text) {
		words = append(words, Word{Text: field})
	}
	return words
}

// commandOptions lists the options of a program, or of git's subcommand, whose value is run.
func commandOptions(name string) string {
	switch name {
	case "go":
		return "-exec --exec -toolexec --toolexec -vettool"
	case "tar":
		return "--to-command --use-compress-program -I --rsh-command --info-script"
	case "rg":
		return "--pre --hostname-bin"
	case "sort":
		return "--compress-program"
	case "split":
		return "--filter"
	case "rsync":
		return "-e --rsh"
	case "coreutils":
		return "--coreutils-prog"
	case "man":
		return "-P --pager"
	case "nodemon":
		return "-x --exec"
	case "git rebase":
		return "-x --exec"
	case "git difftool":
		return "-x --extcmd"
	case "git grep":
		return "-O --open-files-in-pager"
	case "git fetch", "git pull", "git clone", "git ls-remote", "git push", "git archive":
		return "--upload-pack --receive-pack --exec"
	case "git filter-branch":
		return "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter"
	}
	return ""
}

func (a *analyzer) optionCommands(w state, c call, name string, args []Word) {
	flags := commandOptions(name)
	for i := 0; flags != "" && i < len(args) && a.spend(0); i++ {
		arg := args[i]
		flag, attached, isAttached := strings.Cut(arg.Text, "=")
		switch {
		case isAttached && oneOf(flag, flags):
			a.runText(w, c, Word{Text: attached, Open: arg.Open})
		case len(arg.Text) > 2 && oneOf(arg.Text[:2], flags):
			a.runText(w, c, Word{Text: arg.Text[2:], Open: arg.Open})
		case oneOf(arg.Text, flags) && i+1 < len(args):
			a.runText(w, c, args[i+1])
		}
	}
}

// gitEnvironment lists the settings that the script gives git through variables.
func (w state) gitEnvironment() (settings []option) {
	for i := 0; ; i++ {
		key, set := w.vars["GIT_CONFIG_KEY_"+strconv.Itoa(i)]
		if !set {
			return settings
		}
		setting := Word{Open: true}
		v := w.get("GIT_CONFIG_VALUE_" + strconv.Itoa(i))
		if key.known {
			setting = Word{Text: key.text + "=" + v.text, Open: !v.known}
		}
		settings = append(settings, option{"c", setting})
	}
}

// gitRunsSetting reports whether git runs the value of a lower-case key.
func gitRunsSetting(key string) bool {
	last := key[strings.LastIndexByte(key, '.')+1:]
	return strings.HasPrefix(key, "pager.") ||
		oneOf(last, "pager editor sshcommand fsmonitor external askpass gitproxy helper program command cmd textconv clean smudge process driver difffilter uploadpack receivepack")
}

// parallel judges the command of GNU parallel. With none, its inputs are the commands.
func (a *analyzer) parallel(w state, c call, rest []Word) {
	end := slices.IndexFunc(rest, func(word Word) bool { return strings.HasPrefix(word.Text, ":::") })
	if end < 0 {
		end = len(rest)
	}
	if end > 0 {
		script := joinWords(rest[:end])
		if strings.Contains(script.Text, "{=") {
			script.Open = true
		}
		script.Text = openPlaceholders(script.Text)
		a.runText(w, c, script)
		return
	}
	if len(rest) == 0 || rest[0].Text != ":::" || slices.ContainsFunc(rest[1:], func(word Word) bool { return strings.HasPrefix(word.Text, ":::") }) {
		a.unknown(w, c.text, "parallel builds its commands from its input")
		return
	}
	for _, script := range rest[1:] {
		a.runText(w, c, script)
	}
}

// openPlaceholders turns {}, {.}, {1} and the like into arguments that are not known.
func openPlaceholders(script string) string {
	pieces := strings.Split(script, "{")
	for i := 1; i < len(pieces); i++ {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(pieces[i], "0123456789./#%"), "}"); ok {
			pieces[i] = `"$@"` + rest
		} else {
			pieces[i] = "{" + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}
