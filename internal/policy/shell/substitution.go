package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// substitution walks a command substitution. Bash cuts out the text between
// backquotes before it parses that text, so this does the same.
func (a *analyzer) substitution(w state, p *syntax.CmdSubst, q quoting) {
	if p.TempFile || p.ReplyVar {
		a.unknown(w, a.text(p), "this kind of substitution can change the shell's state")
	}
	if !p.Backquotes {
		a.captured(w, p, p.Stmts)
		return
	}
	raw := a.text(p)
	var src []byte
	i := 1
	for ; i < len(raw) && raw[i] != '`'; i++ {
		if raw[i] == '\\' && i+1 < len(raw) {
			i++
			if raw[i] == '\n' {
				continue
			}
			if strings.IndexByte("$`\\", raw[i]) < 0 && (q != doubleQuoted || raw[i] != '"') {
				src = append(src, '\\')
			}
		}
		src = append(src, raw[i])
	}
	if i != len(raw)-1 {
		a.unknown(w, raw, "it is unclear where the backquotes end")
	}
	a.subshell(func() { a.script(w, string(src)) })
}

// captured walks the statements of whole, which is $( ) or <( ).
func (a *analyzer) captured(w state, whole syntax.Node, stmts []*syntax.Stmt) {
	if strings.Contains(a.text(whole), "<<") && a.semicolonFollowsDocument(whole) {
		a.unknown(w, a.text(whole), "bash may join the commands around a ; that follows a here-document in a substitution")
	}
	a.subshell(func() {
		a.substituting++
		a.list([]state{w}, stmts, false)
	})
}

// semicolonFollowsDocument spots a fault of bash 5.2, which prints a substitution
// and runs that text. It then leaves out the first ; after a here-document.
func (a *analyzer) semicolonFollowsDocument(whole syntax.Node) bool {
	document, semicolon := whole.End(), whole.Pos()
	for n := range syntax.Preorder(whole) {
		a.work(1)
		switch n := n.(type) {
		case *syntax.Redirect:
			if (n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc) && document.After(n.OpPos) {
				document = n.OpPos
			}
		case *syntax.Stmt:
			if n.Semicolon.After(semicolon) {
				semicolon = n.Semicolon
			}
		}
	}
	return semicolon.After(document)
}

// output is what is known of the text that a substitution yields.
func (a *analyzer) output(w state, stmts []*syntax.Stmt) value {
	if !a.posix && w.funcs["command"] == nil && len(stmts) == 1 && isSilentLookup(stmts[0]) {
		return known("")
	}
	v := value{number: printsNumbers(w, stmts)}
	if len(stmts) != 1 || len(stmts[0].Redirs) > 0 || w.doubt != "" {
		return v
	}
	c, ok := stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(c.Args) == 0 || len(c.Assigns) > 0 || w.funcs[c.Args[0].Lit()] != nil {
		return v
	}
	_, pwdSet := w.vars["PWD"]
	name := c.Args[0].Lit()
	switch {
	case name == "pwd" && len(c.Args) == 1 && !pwdSet:
		return w.get("PWD")
	case name == "mktemp" && w.get("TMPDIR") == known(tempDir):
		v.example = temporaryName(c.Args[1:])
	case name == "date" && v.number:
		v.example = "0"
	}
	return v
}

// isSilentLookup recognises "command -v NAME &>/dev/null".
func isSilentLookup(s *syntax.Stmt) bool {
	c, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(c.Args) == 3 && c.Args[0].Lit() == "command" && c.Args[1].Lit() == "-v" && c.Args[2].Lit() != "" &&
		len(s.Redirs) == 1 && s.Redirs[0].Op == syntax.RdrAll && s.Redirs[0].Word.Lit() == "/dev/null"
}

// temporaryName stands for the name that mktemp prints, if that is in /tmp.
func temporaryName(args []*syntax.Word) string {
	name, inTemp := "", false
	for _, arg := range args {
		text := arg.Lit()
		switch {
		case oneOf(text, "-d -q -u --directory"):
		case oneOf(text, "-t -dt --tmpdir"):
			inTemp = true
		case name != "" || text == "" || text[0] == '-' || strings.ContainsAny(text, `\*?[{~`):
			return ""
		default:
			name = text
		}
	}
	switch {
	case name == "":
		return tempDir + "/tmp.XXXXXXXXXX"
	case inTemp:
		return tempDir + "/" + name
	case strings.HasPrefix(name, tempDir+"/"):
		return name
	}
	return ""
}

// printsNumbers recognises the everyday commands whose output is only integers.
func printsNumbers(w state, stmts []*syntax.Stmt) bool {
	if len(stmts) != 1 || w.doubt != "" {
		return false
	}
	s := stmts[0]
	if pipe, ok := s.Cmd.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
		s = pipe.Y
	}
	c, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(c.Args) == 0 || len(c.Assigns) > 0 || w.funcs[c.Args[0].Lit()] != nil {
		return false
	}
	for _, r := range s.Redirs {
		if r.Op != syntax.RdrIn {
			return false
		}
	}
	name := c.Args[0].Lit()
	for _, arg := range c.Args[1:] {
		text := arg.Lit()
		if !oneOf(name+text, "wc-l wc-c wc-w date+%s date+%s%N id-u id-g") && (name != "seq" || text == "" || !isNumber(text)) {
			return false
		}
	}
	return name == "nproc" || len(c.Args) > 1
}
