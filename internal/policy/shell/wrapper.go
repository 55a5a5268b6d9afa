package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments.
// Lists of option names are separated by spaces.
type wrapper struct {
	short, long string // options that take a value
	operands    int    // arguments before the command
	transparent bool   // it adds no power, so it needs no rule
	opaque      string // options with which it is not transparent
	chdir       string // options that name the command's directory
	script      string // options whose value a shell runs
	assigns     bool   // NAME=value may come before the command
}

func wrapperNamed(name string) (s wrapper, ok bool) {
	switch name {
	case "env":
		s = wrapper{short: "uCSa", long: "unset chdir split-string argv0", transparent: true, chdir: "C chdir", assigns: true}
	case "timeout":
		s = wrapper{short: "ks", long: "kill-after signal", operands: 1, transparent: true}
	case "nice":
		s = wrapper{short: "n", long: "adjustment", transparent: true}
	case "nohup":
		s = wrapper{transparent: true}
	case "stdbuf":
		s = wrapper{short: "ioe", long: "input output error", transparent: true}
	case "time":
		s = wrapper{short: "fo", long: "format output", transparent: true, opaque: "o output"}
	case "sudo", "doas":
		s = wrapper{short: "CDghpRrTtUu", long: "close-from chdir group host prompt chroot role command-timeout type other-user user", chdir: "D chdir", assigns: true}
	case "xargs":
		s = wrapper{short: "adEILnPs", long: "arg-file delimiter max-args max-procs max-chars process-slot-var"}
	case "watch":
		s = wrapper{short: "nq", long: "interval equexit"}
	case "flock":
		s = wrapper{short: "wE", long: "wait timeout conflict-exit-code", operands: 1}
	case "setsid", "busybox", "toybox", "unbuffer", "chronic", "fakeroot", "valgrind", "setpriv", "prlimit", "caffeinate",
		"ccache", "sccache", "eatmydata", "catchsegv", "dbus-run-session", "torsocks", "proxychains", "proxychains4", "entr", "firejail", "numactl", "linux32", "linux64":
	case "parallel":
		s = wrapper{short: "aCdEIjLnNPsS", long: "arg-file colsep delimiter jobs joblog max-args max-procs results sshlogin timeout delay halt retries tmpdir workdir"}
	case "hyperfine":
		s = wrapper{short: "wmMrpscSnu", long: "warmup min-runs max-runs runs prepare setup cleanup shell command-name export-json export-csv export-markdown", script: "p s c prepare setup cleanup"}
	case "pkexec", "run0", "systemd-run", "dotenv":
		s = wrapper{short: "upEe", long: "user unit property setenv"}
	case "cross-env":
		s = wrapper{assigns: true}
	case "ld.so", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1", "ld-musl-x86_64.so.1", "ld-musl-aarch64.so.1":
		s = wrapper{long: "library-path preload argv0 audit"}
	case "ssh-agent":
		s = wrapper{short: "aEOPt"}
	case "npx", "bunx", "pnpx", "uvx":
		s = wrapper{short: "pcw", long: "package call workspace from with python", script: "c call"}
	case "strace", "ltrace":
		s = wrapper{short: "abeEIoOpPsSuUX", long: "output attach user env"}
	case "ionice":
		s = wrapper{short: "cn", long: "class classdata"}
	case "taskset", "chrt", "chroot", "setarch", "faketime", "gosu", "su-exec", "sg":
		s = wrapper{operands: 1}
	case "unshare", "nsenter":
		s = wrapper{short: "SGwRt", long: "setuid setgid wd root target", chdir: "w wd"}
	case "xvfb-run":
		s = wrapper{short: "efnpsw", long: "error-file auth-file server-num server-args wait"}
	case "su", "runuser", "script":
		s = wrapper{short: "cgGsu", long: "command group shell user", script: "c command"}
	default:
		return s, false
	}
	return s, true
}

// wrapped judges a wrapper, whose part is p, and the command in its arguments.
func (a *analyzer) wrapped(w state, c call, p Part, s wrapper, unmodified bool) {
	name := baseName(c.argv[0])
	o := parseOptions(c.argv[1:], s.short, s.long)
	rest := o.rest
	if name == "env" && len(rest) > 0 && rest[0] == (Word{Text: "-"}) {
		rest, o.list = rest[1:], append(o.list, option{name: "i"})
	}
	for n := s.operands; n > 0 && len(rest) > 0; n-- {
		o.unsure, rest = o.unsure || rest[0].Many, rest[1:]
	}
	for ; s.assigns && len(rest) > 0 && !rest[0].Many && strings.Contains(rest[0].Text, "="); rest = rest[1:] {
		variable, text, _ := strings.Cut(rest[0].Text, "=")
		v := known(text)
		if rest[0].Open {
			v = value{}
		}
		a.assign(&w, variable, v, c.text)
		c.vars = append(slices.Clone(c.vars), rest[0].Text)
	}
	p.Harmless = unmodified && s.transparent && !o.has(s.opaque) && len(rest) > 0
	a.emit(p)
	if o.unsure {
		a.unknown(w, c.text, "a computed argument hides which command "+name+" runs")
	}
	for _, dir := range o.values(s.chdir) {
		w.dir = a.enterDir(w.dir, dir, c.text)
	}
	scripts := o.values(s.script)
	switch name {
	case "env":
		for _, variable := range o.values("u unset") {
			a.unset(&w, variable, value{}, c.text)
		}
		if o.has("i ignore-environment") {
			w.put("HOME", value{})
			w.put("TMPDIR", value{})
			for variable := range a.env.Vars {
				w.put(variable, value{})
			}
		}
		for _, split := range o.values("S split-string") {
			if split.Open || strings.ContainsAny(split.Text, `\'"$#`) {
				a.unknown(w, c.text, "env splits the text by rules of its own")
			}
			rest = prepend("env", append(literalWords(split.Text), rest...))
		}
	case "xargs":
		rest, c.stdin = xargsCommand(o, c.argv), value{}
	case "parallel":
		if o.has("I") {
			a.unknown(w, c.text, "parallel builds its commands from its input")
		}
		if !o.has("version help") {
			a.parallel(w, c, rest)
		}
		rest = nil
	case "hyperfine":
		for _, arg := range rest {
			if !strings.HasPrefix(arg.Text, "-") {
				scripts = append(scripts, arg)
			}
		}
		rest = nil
	case "sg":
		scripts, rest = []Word{joinWords(parseOptions(rest, "", "").rest)}, nil
	case "setarch":
		rest = parseOptions(rest, "", "").rest
	case "watch":
		if !o.has("x exec") {
			scripts, rest = []Word{joinWords(rest)}, nil
		}
	case "flock":
		if len(rest) > 1 && oneOf(rest[0].Text, "-c --command") {
			scripts, rest = rest[1:2], nil
		}
	case "su", "runuser", "script":
		if !o.has("u user") {
			if len(rest) > 0 {
				scripts = append(scripts, parseOptions(rest[1:], s.short, s.long).values(s.script)...)
			}
			rest = nil
			if len(scripts) == 0 {
				rest = []Word{{Text: "sh"}}
			}
		}
	case "sudo", "doas":
		if len(rest) == 0 && o.has("s i shell login") {
			rest = []Word{{Text: "sh"}}
		}
	}
	for _, script := range scripts {
		a.program(w, c.withScript(script))
	}
	a.program(w, c.launch(p, rest, oneOf(name, runnerPrograms)))
}

// enterDir emits a program's change of directory and returns the new one.
func (a *analyzer) enterDir(from string, to Word, text string) string {
	if !a.work(lookupSteps) {
		return ""
	}
	dir := resolveWord(from, to)
	a.emit(Part{Kind: Chdir, Text: text, Dir: from, Path: dir})
	return dir
}

func xargsCommand(o options, argv []Word) []Word {
	command := o.rest
	if len(command) == 0 {
		command = []Word{{Text: "echo"}}
	}
	markers := o.values("I replace")
	for _, arg := range argv[1 : len(argv)-len(o.rest)] {
		// The marker of -i is optional, so it is always attached.
		if _, marker, ok := strings.Cut(arg.Text, "i"); ok && strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--") {
			markers = append(markers, Word{Text: marker})
		}
	}
	if len(markers) > 4 {
		return []Word{anyWords()}
	}
	for _, marker := range markers {
		if marker == (Word{}) {
			marker.Text = "{}"
		}
		command = substitute(command, marker.Text, false)
	}
	if len(markers) > 0 && !o.has("L l n max-lines max-args") {
		return command
	}
	return append(slices.Clone(command), anyWords())
}

// substitute opens each word at the marker that input replaces.
func substitute(words []Word, marker string, many bool) []Word {
	words = slices.Clone(words)
	for i, word := range words {
		before, _, found := strings.Cut(word.Text, marker)
		if found {
			words[i] = Word{Text: before, Open: true, Many: many || word.Many}
		}
	}
	return words
}

func (a *analyzer) find(w state, c call) {
	c.stdin = value{}
	for args := c.argv[1:]; len(args) > 0 && a.err == nil; args = args[1:] {
		action := args[0]
		if action.Many && strings.IndexAny(action.Text+"-", "-") == 0 {
			a.unknown(w, c.text, "an unquoted expansion may give find a command to run")
		}
		// A computed word may be -exec, which matters only if a terminator follows.
		maybe := action.Open && action.mayBe("-exec")
		if !maybe && !oneOf(action.Text, "-exec -execdir -ok -okdir") {
			continue
		}
		end := 1
		for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || args[end-1].Text != "{}") {
			end++
		}
		a.work(end / 16)
		if maybe && (end == len(args) || strings.HasPrefix(args[1].Text, "-")) {
			continue
		}
		inner := w
		if strings.HasSuffix(action.Text, "dir") {
			inner.dir = ""
		}
		a.program(inner, c.with(substitute(args[1:end], "{}", end < len(args) && args[end].Text == "+")))
		if !maybe {
			args = args[end-1:]
		}
	}
}
