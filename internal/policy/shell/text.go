package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// matchText emits text as a [Script] part, if a rule is about it.
func (a *analyzer) matchText(text string) {
	if a.env.MatchesText == nil || !a.spend(len(text)/8) {
		return
	}
	text = strings.Join(strings.Fields(text), " ")
	if a.env.MatchesText(text) {
		a.emit(Part{Kind: Script, Text: text, Path: text})
	}
}

// matchStatement tries a statement as it is written, and with a space on each side of its operators.
func (a *analyzer) matchStatement(s *syntax.Stmt) {
	if a.env.MatchesText == nil {
		return
	}
	a.matchText(strings.TrimSuffix(a.text(s), ";"))
	var spaced strings.Builder
	a.writeSpaced(&spaced, s)
	a.matchText(spaced.String())
}

func (a *analyzer) writeSpaced(out *strings.Builder, s *syntax.Stmt) {
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		a.writeSpaced(out, cmd.X)
		out.WriteString(" " + cmd.Op.String() + " ")
		a.writeSpaced(out, cmd.Y)
	default:
		out.WriteString(a.text(cmd))
	}
	for _, r := range s.Redirs {
		out.WriteString(" ")
		if r.N != nil {
			out.WriteString(r.N.Value)
		}
		out.WriteString(r.Op.String())
		if r.Op != syntax.DplIn && r.Op != syntax.DplOut {
			out.WriteString(" ")
		}
		out.WriteString(a.text(r.Word))
	}
}

// matchWords tries a command as the program gets it, without the script's quoting.
func (a *analyzer) matchWords(argv []Word) {
	if a.env.MatchesText != nil && !slices.ContainsFunc(argv, isOpen) {
		a.matchText(joinWords(argv).Text)
	}
}

// unexpanded returns a command's words as they are written, with and without
// its assignments. A rule's author names ~, $HOME or /* in that way.
func (a *analyzer) unexpanded(expr *syntax.CallExpr) (spellings [][]Word) {
	text := a.text(expr)
	if len(expr.Assigns) == 0 && !strings.ContainsAny(text, "$~*?[{") || !a.spend(len(text)/8) {
		return nil
	}
	var words []Word
	for _, as := range expr.Assigns {
		words = append(words, Word{Text: withoutQuotes(a.text(as))})
	}
	for _, arg := range expr.Args {
		words = append(words, Word{Text: withoutQuotes(a.text(arg))})
	}
	if len(expr.Assigns) == 0 {
		return [][]Word{words}
	}
	return [][]Word{words, words[len(expr.Assigns):]}
}
