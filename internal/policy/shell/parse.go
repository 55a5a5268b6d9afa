package shell

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser takes a carriage return for a blank, but to bash it is a letter.
// It is parsed as this byte instead.
const returnPlaceholder = "\x1e"

func restoreReturns(s string) string { return strings.ReplaceAll(s, returnPlaceholder, "\r") }

// shallowReader stops the recursive parser before it can overflow the stack.
// The parser reads a little at a time, so each read can measure its depth.
type shallowReader struct{ rest *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var pc [1]uintptr
	if runtime.Callers(10*maxDepth, pc[:]) > 0 {
		return 0, errTooDeep
	}
	return r.rest.Read(p)
}

// parse returns the statements of src, up to the first that is in error.
func (a *analyzer) parse(src string) ([]*syntax.Stmt, error) {
	var unsure error
	if strings.ContainsAny(src, returnPlaceholder+"\x00") {
		unsure = errors.New("it holds a control character")
	}
	if strings.Contains(src, "$\\\n") || strings.Contains(src, `\\\`+"\n") {
		unsure = errors.New("a line is continued right after $ or an escaped backslash")
	}
	src = strings.ReplaceAll(src, "\r", returnPlaceholder)
	for a.spend(4 * len(src)) {
		file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{strings.NewReader(src)}, "")
		if errors.Is(err, errTooDeep) {
			a.err = errTooDeep
			break
		}
		if err != nil {
			file = &syntax.File{Stmts: statementsBeforeError(src)}
		}
		at := a.continuedComment(file, src)
		if at < 0 {
			return file.Stmts, cmp.Or(err, unsure)
		}
		src = src[:at] + " " + src[at+1:]
	}
	return nil, a.err
}

func statementsBeforeError(src string) []*syntax.Stmt {
	var stmts []*syntax.Stmt
	failed := false
	for s, err := range syntax.NewParser(syntax.KeepComments(true)).StmtsSeq(shallowReader{strings.NewReader(src)}) {
		failed = failed || err != nil
		if !failed {
			stmts = append(stmts, s)
		}
	}
	return stmts
}

// continuedComment returns the offset of the first backslash that ends a
// comment, or -1. The parser joins the next line to the command before such a
// comment, where bash starts a new command. The walk also bounds the depth of
// the tree, which long chains of operators build without recursion.
func (a *analyzer) continuedComment(file *syntax.File, src string) int {
	first, depth := -1, 0
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case nil:
			depth--
			return true
		case *syntax.Comment:
			start := min(int(n.Hash.Offset()), len(src))
			at := start + strings.IndexByte(src[start:], '\n') - 1
			if strings.HasSuffix(n.Text, "\\\n") && at > start && src[at] == '\\' && (first < 0 || at < first) {
				first = at
			}
		}
		if depth >= maxDepth {
			a.err = errTooDeep
			return false
		}
		depth++
		return true
	})
	return first
}

// script walks src in the current shell.
func (a *analyzer) script(w state, src string) flow {
	stmts, err := a.parse(src)
	if a.err != nil {
		return flow{}
	}
	outer := a.src
	a.src = src
	defer func() { a.src = outer }()
	a.matchText(src)
	if a.posix {
		a.checkPortable(w, stmts)
	}
	f := a.list([]state{w}, stmts, true)
	if err != nil {
		a.unknown(w, src, "the script does not parse: "+err.Error())
		return either(append(f.all(), w)...)
	}
	return f
}

// checkPortable reports syntax that another sh reads as different commands.
func (a *analyzer) checkPortable(w state, stmts []*syntax.Stmt) {
	for n := range syntax.Preorder(&syntax.File{Stmts: stmts}) {
		differs := false
		switch n := n.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
			differs = true
		case *syntax.ArithmExp:
			differs = n.Bracket
		case *syntax.SglQuoted:
			differs = n.Dollar
		case *syntax.Assign:
			differs = n.Append || n.Index != nil
		case *syntax.Stmt:
			differs = n.Cmd != nil && slices.ContainsFunc(n.Redirs, func(r *syntax.Redirect) bool {
				return (r.Op == syntax.RdrAll || r.Op == syntax.AppAll) && n.Cmd.End().After(r.OpPos)
			})
		}
		if differs {
			a.unknown(w, a.text(n), "sh may read this bash syntax differently")
		}
	}
}
