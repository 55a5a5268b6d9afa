package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxUnrolled is how many turns of nested for loops are followed one by one.
const maxUnrolled = 256

// frame is the context of the statement being walked.
type frame struct {
	src      string
	posix    bool      // the shell may not be bash
	inLoop   bool      // break and continue work
	locals   *[]string // nil outside a function
	sourcing string    // the command that sources the file being walked, if any
	*exits

	substituting int // depth of $( ) and <( )
}

// exits collects the states that leave the normal order of one shell process.
type exits struct {
	jumped    []state // by break or continue
	returned  []state
	aborted   []state // by an expansion error, after which bash goes on at the next line
	strayJump bool    // break, continue or return had nothing to leave
}

// subshell runs walk where no change reaches the current shell.
func (a *analyzer) subshell(walk func()) {
	outer := a.frame
	a.exits, a.inLoop = &exits{}, false
	walk()
	a.frame = outer
}

// list walks statements in order. Those that cannot be reached are judged too.
func (a *analyzer) list(ws []state, stmts []*syntax.Stmt, topLevel bool) flow {
	f, last := either(ws...), ws
	for i, s := range stmts {
		if a.err != nil {
			break
		}
		if topLevel && i > 0 && s.Pos().Line() > stmts[i-1].Pos().Line() {
			a.chargeCopy(a.aborted...)
			f = f.or(either(a.aborted...))
		}
		ws = f.all()
		if len(ws) == 0 {
			a.subshell(func() { a.stmt(last, s) })
			continue
		}
		f, last = a.stmt(ws, s), ws
	}
	if topLevel {
		f = f.or(flow{failed: a.aborted})
	}
	return f
}

func (a *analyzer) stmt(ws []state, s *syntax.Stmt) (f flow) {
	defer a.leave()
	for _, w := range ws {
		a.observe(w)
	}
	if !a.enter() || s == nil {
		return either(ws...)
	}
	a.matchStatement(s)
	if s.Background {
		foreground := *s
		foreground.Background = false
		a.subshell(func() { a.stmt(ws, &foreground) })
		return either(ws...)
	}
	a.chargeCopy(ws...)
	switch cmd := s.Cmd.(type) {
	case *syntax.CallExpr:
		for _, w := range ws {
			f = f.or(a.simple(w, cmd, s.Redirs))
		}
	default:
		if len(s.Redirs) > 0 {
			ws = slices.Clone(ws)
			for i := range ws {
				a.redirects(&ws[i], call{}, s.Redirs)
			}
			f.failed = ws
		}
		f = f.or(a.compound(ws, cmd))
	}
	if s.Negated {
		f.ok, f.failed = f.failed, f.ok
	}
	for _, w := range slices.Concat(f.ok, f.failed) {
		a.observe(w)
	}
	return f
}

// branch walks stmts in the states ws. If there is none, they are judged in
// the fallback states and lead nowhere.
func (a *analyzer) branch(ws, fallback []state, stmts ...*syntax.Stmt) flow {
	if len(ws) == 0 {
		a.subshell(func() { a.list(fallback, stmts, false) })
		return flow{}
	}
	return a.list(ws, stmts, false)
}

func (a *analyzer) compound(ws []state, cmd syntax.Command) (f flow) {
	switch c := cmd.(type) {
	case nil:
		return either(ws...)
	case *syntax.Block:
		return a.list(ws, c.Stmts, false)
	case *syntax.Subshell:
		a.subshell(func() { a.list(ws, c.Stmts, false) })
		return either(ws...)
	case *syntax.TimeClause:
		if c.Stmt != nil && strings.HasPrefix(a.text(c.Stmt), "--") {
			for _, w := range ws {
				a.unknown(w, a.text(c), "the -- after time hides where its command starts")
			}
		}
		return a.stmt(ws, c.Stmt)
	case *syntax.BinaryCmd:
		if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
			a.subshell(func() { a.stmt(ws, c.X) })
			a.subshell(func() { a.stmt(ws, c.Y) })
			return either(ws...)
		}
		x := a.stmt(ws, c.X)
		if c.Op == syntax.AndStmt {
			return a.branch(x.ok, ws, c.Y).or(flow{failed: x.failed})
		}
		return a.branch(x.failed, ws, c.Y).or(flow{ok: x.ok})
	case *syntax.IfClause:
		for rest := ws; ; c = c.Else {
			if c == nil {
				return f.or(flow{ok: rest})
			}
			if len(c.Cond) == 0 {
				return f.or(a.branch(rest, ws, c.Then...))
			}
			cond := a.branch(rest, ws, c.Cond...)
			f, rest = f.or(a.branch(cond.ok, ws, c.Then...)), cond.failed
		}
	}
	for _, w := range ws {
		f = f.or(a.clause(w, cmd))
	}
	return f
}

// clause walks the compound commands that expand words of their own.
func (a *analyzer) clause(w state, cmd syntax.Command) flow {
	switch c := cmd.(type) {
	case *syntax.WhileClause:
		return a.loop(w, func(w state) []state {
			cond := a.list([]state{w}, c.Cond, false).all()
			return union(cond, a.branch(cond, []state{w}, c.Do...).all())
		})
	case *syntax.ForClause:
		return a.forLoop(w, c)
	case *syntax.CaseClause:
		a.scalar(&w, c.Word)
		var out, fallen []state
		for _, item := range c.Items {
			a.chargeCopy(w)
			if a.err != nil {
				break
			}
			for _, pattern := range item.Patterns {
				a.scalar(&w, pattern)
			}
			after := a.list(union([]state{w}, fallen), item.Stmts, false).all()
			out = union(out, after)
			if item.Op != syntax.Break {
				fallen, w = after, cover(w, after)
			}
		}
		return either(union(out, []state{w})...)
	case *syntax.FuncDecl:
		a.declareFunction(&w, c)
	case *syntax.ArithmCmd:
		a.arithmetic(&w, c.X)
	case *syntax.LetClause:
		for _, x := range c.Exprs {
			a.arithmetic(&w, x)
		}
	case *syntax.TestClause:
		a.condition(&w, c.X)
	case *syntax.DeclClause:
		return a.declaration(w, c)
	case *syntax.CoprocClause:
		a.subshell(func() { a.stmt([]state{w}, c.Stmt) })
		a.unknown(w, a.text(c), "the name of a coprocess cannot be told from its command")
	default:
		a.unknown(w, a.text(cmd), "this syntax is not understood")
	}
	return either(w)
}

// looping runs walk as the inside of a loop. The states that jump stay on
// record for the loops around it, since break and continue take a count.
func (a *analyzer) looping(walk func()) {
	outer := a.inLoop
	a.inLoop = true
	walk()
	a.inLoop = outer
	if !outer {
		a.jumped = nil
	}
}

// loop repeats turn until one state covers the start of every turn.
func (a *analyzer) loop(w state, turn func(state) []state) flow {
	a.looping(func() {
		for a.spend(0) {
			next := cover(w, turn(w))
			next = cover(next, a.jumped)
			if next.equal(w) {
				return
			}
			w = next
		}
	})
	return either(w)
}

func (a *analyzer) forLoop(w state, c *syntax.ForClause) flow {
	body := func(w state) []state { return a.list([]state{w}, c.Do, false).all() }
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		counter := c.Loop.(*syntax.CStyleLoop)
		a.arithmetic(&w, counter.Init)
		return a.loop(w, func(w state) []state {
			a.arithmetic(&w, counter.Cond)
			after := cover(w, body(w))
			after = cover(after, a.jumped)
			a.arithmetic(&after, counter.Post)
			return []state{after}
		})
	}
	items, numbers := w.positional(), false
	if iter.InPos.IsValid() {
		items, numbers = a.words(&w, iter.Items)
	}
	name, text := iter.Name.Value, a.text(iter)
	if c.Select || len(items) == 0 || len(items)*a.unrolled > maxUnrolled || slices.ContainsFunc(items, isOpen) {
		return a.loop(w, func(w state) []state {
			a.assign(&w, name, value{number: numbers}, text)
			return body(w)
		})
	}
	ws := []state{w}
	a.unrolled *= len(items)
	a.looping(func() {
		for _, item := range items {
			ws = slices.Clone(ws)
			for i := range ws {
				a.assign(&ws[i], name, known(item.Text), text)
			}
			after := a.list(ws, c.Do, false).all()
			ws = union(after, a.jumped)
		}
	})
	a.unrolled /= len(items)
	return either(ws...)
}
