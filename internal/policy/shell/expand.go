package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func isOpen(w Word) bool { return w.Open }

func (w Word) mayBe(text string) bool {
	return w.Text == text || w.Open && strings.HasPrefix(text, w.Text)
}

func anyWords() Word { return Word{Open: true, Many: true} }

// fields builds the words that one written word expands to.
type fields struct {
	split      bool // split and glob unquoted text, as for an argument
	done       []Word
	text       []byte
	started    bool
	open       bool
	many       bool
	bracket    int    // one past the offset of an unquoted [, which a ] makes a pattern
	nonNumeric bool   // some piece may be other than digits
	example    []byte // the text from the first open piece on, with placeholders
	vague      bool   // some open piece has no placeholder
}

func (f *fields) quoted(s string) {
	f.started, f.nonNumeric = true, f.nonNumeric || !isNumber(s)
	if !f.open {
		f.text = append(f.text, s...)
	} else if !f.vague {
		f.example = append(f.example, s...)
		f.vague = len(f.example) > 4096
	}
}

func (f *fields) unquoted(c byte) {
	switch {
	case !f.split:
	case c == '*' || c == '?':
		f.hidden(true, false)
	case c == '[' && f.bracket == 0:
		f.bracket = len(f.text) + 1
	case c == ']' && f.bracket > 0:
		f.hidden(true, false)
	}
	f.quoted(string([]byte{c}))
}

// hidden adds text that cannot be known.
func (f *fields) hidden(many, number bool) {
	if f.bracket > 0 {
		f.text, many = f.text[:f.bracket-1], true
	}
	f.vague = true
	f.started, f.open = true, true
	f.many = f.many || many && f.split
	f.nonNumeric = f.nonNumeric || !number
}

// exampleText is the open word with its placeholders, if each open piece has one.
func (f *fields) exampleText() string {
	if !f.open || f.vague {
		return ""
	}
	return string(f.text) + string(f.example)
}

func (f *fields) finish() {
	if f.started {
		f.done = append(f.done, Word{Text: string(f.text), Open: f.open, Many: f.many, example: f.exampleText()})
	}
	*f = fields{split: f.split, done: f.done, nonNumeric: f.nonNumeric}
}

// add appends the result of an expansion.
func (f *fields) add(w state, v value, quoted bool) {
	ifs := w.get("IFS")
	switch {
	case v.example != "" && !f.vague && f.bracket == 0 && (quoted || !f.split || ifs.text == defaultIFS && !strings.ContainsAny(v.example, " \t\n*?[")):
		f.hidden(!quoted, v.number)
		f.example = append(f.example, v.example...)
		f.vague = len(f.example) > 4096
	case !v.known:
		f.hidden(!quoted, v.number)
	case quoted || !f.split:
		f.quoted(v.text)
	case !ifs.known || ifs.text != defaultIFS || strings.ContainsAny(v.text, `\(`):
		f.hidden(true, v.number)
	default:
		for _, c := range []byte(v.text) {
			if strings.IndexByte(defaultIFS, c) >= 0 {
				f.finish()
			} else {
				f.unquoted(c)
			}
		}
	}
}

// words expands arguments, and reports whether all of them are integers.
func (a *analyzer) words(w *state, written []*syntax.Word) (words []Word, numbers bool) {
	f := fields{split: true}
	for _, word := range written {
		if a.err != nil {
			break
		}
		variants, ok := expandBraces(word.Parts)
		if !ok {
			a.work(maxBraces)
		}
		if !ok || a.posix && len(variants) > 1 {
			a.scalar(w, word)
			f.hidden(true, isNumberRange(word.Lit()))
			f.finish()
			continue
		}
		for _, parts := range variants {
			a.pieces(w, &f, parts, bare)
			f.finish()
		}
	}
	return f.done, !f.nonNumeric
}

// scalar expands a word that is neither split nor globbed.
func (a *analyzer) scalar(w *state, word *syntax.Word) value {
	v, _ := a.unsplit(w, word, bare)
	return v
}

func (a *analyzer) unsplit(w *state, word *syntax.Word, q quoting) (value, Word) {
	var f fields
	if word != nil {
		a.pieces(w, &f, word.Parts, q)
	}
	if f.open {
		return value{number: !f.nonNumeric, example: f.exampleText()}, Word{Text: string(f.text), Open: true}
	}
	return known(string(f.text)), Word{Text: string(f.text)}
}

type quoting int

const (
	bare quoting = iota
	doubleQuoted
	document
)

func (a *analyzer) pieces(w *state, f *fields, parts []syntax.WordPart, q quoting) {
	for i, part := range parts {
		before, words := len(f.text), len(f.done)
		switch p := part.(type) {
		case *syntax.Lit:
			text := restoreReturns(p.Value)
			if q == bare && (strings.Contains(text, "<(") || strings.Contains(text, ">(")) {
				a.unknown(*w, text, "the word may hold a process substitution")
			}
			if q == bare && i == 0 && (strings.HasPrefix(text, "~/") || text == "~" && len(parts) == 1) {
				home := w.get("HOME")
				home.known = home.known && home.text != ""
				f.add(*w, home, true)
				text = text[1:]
			} else if q == bare && i == 0 && strings.HasPrefix(text, "~") {
				f.hidden(false, false)
			}
			f.literal(text, q)
		case *syntax.SglQuoted:
			if q != bare && strings.ContainsAny(p.Value, "$`") {
				a.unknown(*w, a.text(p), "single quotes do not stop expansion here")
			}
			v := known(restoreReturns(p.Value))
			if p.Dollar {
				v = decodeEscapes(v.text)
			}
			f.add(*w, v, true)
		case *syntax.DblQuoted:
			if len(p.Parts) == 0 {
				f.quoted("")
			}
			a.pieces(w, f, p.Parts, doubleQuoted)
		case *syntax.ParamExp:
			a.parameter(w, f, p, q)
			if f.open && p.Param != nil {
				a.spend(len(w.lookup(p.Param.Value).text))
			}
		case *syntax.ArithmExp:
			a.arithmetic(w, p.X)
			f.hidden(q == bare, true)
		case *syntax.CmdSubst:
			a.substitution(*w, p, q)
			f.add(*w, a.output(*w, p.Stmts), q != bare)
		case *syntax.ProcSubst:
			a.captured(*w, p, p.Stmts)
			f.quoted("/dev/fd/")
			f.hidden(false, false)
		default:
			text := a.text(p)
			if strings.ContainsAny(text, "$`<>") {
				a.unknown(*w, text, "the pattern may hold a substitution")
			}
			f.hidden(true, false)
		}
		if !a.spend(max(len(f.text)-before, 0)) || !a.work(len(f.done)-words) {
			return
		}
	}
}

func (f *fields) literal(s string, q quoting) {
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch {
		case c == '\\' && i+1 < len(s) && (q == bare || strings.IndexByte("$`\\", s[i+1]) >= 0 || q == doubleQuoted && s[i+1] == '"'):
			i++
			f.quoted(s[i : i+1])
		case q != bare:
			f.quoted(s[i : i+1])
		case c == '~' && i > 0 && (s[i-1] == '=' && syntax.ValidName(s[:i-1]) || s[i-1] == ':' && !f.split):
			f.hidden(false, false) // bash expands it in what looks like an assignment
		default:
			f.unquoted(c)
		}
	}
}

func baseName(w Word) string { return path.Base(w.Text) }
