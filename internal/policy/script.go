package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds the parser's recursion. It is Linux's limit on one argument.
const maxScript = 128 << 10

// literalCommand returns the words of a script that is one simple command, in
// which bash expands nothing.
func literalCommand(script string) ([]string, bool) {
	// The parser drops NUL and reads CR as a space, and bash does neither.
	if len(script) > maxScript || strings.ContainsAny(script, "\x00\r") {
		return nil, false
	}
	// The parser joins the line after "# comment \" to the command; bash runs it apart.
	if strings.Contains(script, "#") && strings.Contains(script, "\\\n") {
		return nil, false
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || stmt.Background || len(stmt.Redirs) > 0 || len(call.Assigns) > 0 {
		return nil, false
	}
	argv := make([]string, len(call.Args))
	for i, arg := range call.Args {
		if argv[i], ok = literalWord(arg); !ok {
			return nil, false
		}
	}
	return argv, true
}

func literalWord(w *syntax.Word) (string, bool) {
	var b strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if mayExpand(part.Value) {
				return "", false
			}
			b.WriteString(unescape(part.Value, false))
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok || part.Dollar {
					return "", false
				}
				b.WriteString(unescape(lit.Value, true))
			}
		default:
			return "", false
		}
	}
	return b.String(), true
}

// mayExpand finds globs, braces and tildes in unquoted text. HEAD~1 has none.
func mayExpand(text string) bool {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '*', '?', '[', '{':
			return true
		case '~':
			if i == 0 || text[i-1] == '=' || text[i-1] == ':' {
				return true
			}
		}
	}
	return false
}

func unescape(text string, inDoubleQuotes bool) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!inDoubleQuotes || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
