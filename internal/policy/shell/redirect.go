package shell

import (
	"os"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// resolve makes name absolute, or "" if that takes a directory that is unknown.
// A ".." stays after a symbolic link, where only the kernel knows its meaning.
func resolve(dir, name string) string {
	if !path.IsAbs(name) {
		if dir == "" {
			return ""
		}
		name = dir + "/" + name
	}
	out := make([]byte, 0, len(name))
	verbatim := len(name) > 4096
	for elem := range strings.SplitSeq(name, "/") {
		if elem == ".." && !verbatim {
			info, err := os.Lstat(string(out))
			verbatim = err == nil && info.Mode()&os.ModeSymlink != 0
			if !verbatim {
				out = out[:max(strings.LastIndexByte(string(out), '/'), 0)]
				continue
			}
		}
		if elem != "" && elem != "." {
			out = append(append(out, '/'), elem...)
		}
	}
	if len(out) == 0 {
		return "/"
	}
	return string(out)
}

func resolveWord(dir string, name Word) string {
	if strings.HasPrefix(name.example, tempDir+"/") {
		return resolve(dir, name.example)
	}
	if name.Open {
		return ""
	}
	return resolve(dir, name.Text)
}

// redirects emits the files that redirections open. It returns the text they
// put on standard input, if that is known.
func (a *analyzer) redirects(w *state, c call, redirs []*syntax.Redirect) (stdin value) {
	for _, r := range redirs {
		var input value
		text := a.src[min(int(r.Pos().Offset()), len(a.src)):]
		text = text[:min(len(text), max(int(r.Word.End().Offset())-int(r.Pos().Offset()), 0))]
		if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
			name := strings.Trim(r.N.Value, "{}")
			a.assignNamed(w, Word{Text: name}, value{number: w.mergeValue(name).number}, text)
		}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = a.hereDocument(w, r)
		case syntax.WordHdoc:
			input = a.scalar(w, r.Word)
		default:
			targets, numbers := a.words(w, []*syntax.Word{r.Word})
			for _, target := range targets {
				a.noteRedirectedCopy(c, r.Op, target)
				a.open(*w, r.Op, target, numbers, text)
			}
		}
		if r.N != nil && strings.Trim(r.N.Value, "0") == "" || r.N == nil && r.Op.String()[0] == '<' {
			stdin = input
		}
	}
	return stdin
}

func (a *analyzer) open(w state, op syntax.RedirOperator, target Word, number bool, text string) {
	if op == syntax.DplIn || op == syntax.DplOut {
		if number || !target.Open && isNumber(strings.TrimSuffix(target.Text, "-")) {
			return
		}
		if target.Open || strings.ContainsAny(target.Text, "$`<>~*?[{\\'\"") {
			a.unknown(w, text, "bash expands the target of >& twice")
		}
	}
	if target == (Word{Text: "/dev/fd/", Open: true}) && strings.HasSuffix(text, ")") && strings.IndexAny(strings.TrimLeft(text, "0123456789&<>| "), "(") == 0 {
		return // a process substitution, whose commands are judged
	}
	if !a.work(lookupSteps * (1 + strings.Count(target.Text, ".."))) {
		return
	}
	p := Part{Kind: Write, Text: text, Dir: w.dir, Path: resolveWord(w.dir, target)}
	if strings.HasPrefix(target.Text, "/dev/tcp/") || strings.HasPrefix(target.Text, "/dev/udp/") {
		p.Kind, p.Path = Connect, ""
		if host, port, ok := strings.Cut(target.Text[len("/dev/tcp/"):], "/"); ok && !target.Open {
			if strings.Contains(host, ":") {
				host = "[" + host + "]"
			}
			p.Path = host + ":" + port
		}
		a.emit(p)
		return
	}
	if op != syntax.RdrIn && op != syntax.DplIn {
		a.emit(p)
	}
	if op == syntax.RdrIn || op == syntax.RdrInOut {
		p.Kind = Read
		a.emit(p)
	}
}

func (a *analyzer) hereDocument(w *state, r *syntax.Redirect) value {
	if r.Hdoc == nil {
		return known("")
	}
	// Inside $( ), bash also ends the document at its delimiter followed by ")".
	end := withoutQuotes(a.text(r.Word))
	for line := range strings.Lines(strings.ReplaceAll(a.text(r.Hdoc), "\\\n", "") + "\n" + r.Hdoc.Lit()) {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), end); ok && strings.Contains(rest, ")") && a.substituting > 0 {
			a.unknown(*w, end, "it is unclear where the here-document ends")
		}
	}
	var v value
	delimiter := a.text(r.Word)
	if strings.ContainsAny(delimiter, `'"\`) {
		v = known(restoreReturns(r.Hdoc.Lit()))
		if strings.Contains(delimiter, "$") || len(r.Hdoc.Parts) > 1 {
			a.unknown(*w, delimiter, "it is unclear where the here-document ends")
		}
	} else {
		// Bash joins continued lines and finds the end before it parses any expansion.
		lines := strings.Split(strings.ReplaceAll(a.text(r.Hdoc), "\\\n", ""), "\n")
		for _, line := range lines[:len(lines)-1] {
			if line == delimiter || r.Op == syntax.DashHdoc && strings.TrimLeft(line, "\t") == delimiter {
				a.unknown(*w, delimiter, "it is unclear where the here-document ends")
			}
		}
		v, _ = a.unsplit(w, r.Hdoc, document)
	}
	if r.Op == syntax.DashHdoc && v.known {
		lines := strings.Split(v.text, "\n")
		for i := range lines {
			lines[i] = strings.TrimLeft(lines[i], "\t")
		}
		v = known(strings.Join(lines, "\n"))
	}
	return v
}
