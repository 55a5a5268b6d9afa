package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const evaluatesText = "bash evaluates text here that may hold a command"

func (w state) positional() []Word {
	if !w.argsKnown {
		return []Word{anyWords()}
	}
	return w.args
}

func (w state) lookup(name string) value {
	n, err := strconv.Atoi(name)
	if err != nil || n < 1 {
		return w.get(name)
	}
	args := w.positional()
	switch {
	case slices.ContainsFunc(args[:min(n, len(args))], func(arg Word) bool { return arg.Many }):
		return value{}
	case n > len(args):
		return known("")
	case args[n-1].Open:
		return value{}
	}
	return known(args[n-1].Text)
}

func (a *analyzer) parameter(w *state, f *fields, p *syntax.ParamExp, q quoting) {
	if p.Param == nil {
		a.unknown(*w, a.text(p), "this expansion is not understood")
		f.hidden(true, false)
		return
	}
	name := p.Param.Value
	v := w.lookup(name)
	v.number = v.number || syntax.ValidName(name) && w.inherited(name)
	if oneOf(name, "$ RANDOM BASHPID") {
		v.example = "0"
	}
	if !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil {
		switch {
		case name != "@":
			f.add(*w, v, q != bare)
		case q != doubleQuoted || !f.split:
			f.hidden(true, false)
		default:
			a.work(len(w.args))
			f.spread(w.positional())
		}
		return
	}
	a.mayAbort(*w)
	index, _ := p.Index.(*syntax.Word)
	whole := index != nil && oneOf(index.Lit(), "@ *")
	if !whole {
		a.arithmetic(w, p.Index)
	}
	if p.Excl && !whole && p.Names == 0 && (!v.known || !syntax.ValidName(v.text)) {
		a.unknown(*w, a.text(p), evaluatesText)
	}
	number := p.Length || p.Index != nil && p.Exp == nil && p.Repl == nil && !p.Excl && v.number
	if p.Slice != nil {
		a.arithmetic(w, p.Slice.Offset)
		a.arithmetic(w, p.Slice.Length)
	}
	if p.Repl != nil {
		a.unsplit(w, p.Repl.Orig, q)
		a.unsplit(w, p.Repl.With, q)
	}
	many := q == bare || whole || name == "@" || p.Excl
	if p.Exp != nil {
		operand, _ := a.unsplit(w, p.Exp.Word, q)
		many = many || p.Exp.Word != nil && strings.Contains(a.text(p.Exp.Word), "@")
		switch p.Exp.Op {
		case syntax.OtherParamOps:
			if !operand.known || operand.text == "P" {
				a.unknown(*w, a.text(p), evaluatesText)
			}
		case syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if p.Excl {
				a.unknown(*w, a.text(p), "the name of the variable is computed")
			}
			a.assign(w, name, value{number: v.number && operand.number}, a.text(p))
			fallthrough
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
			if name == "TMPDIR" && v == known(tempDir) && p.Index == nil && !p.Excl {
				f.add(*w, v, q != bare)
				return
			}
			number = v.number && operand.number && !p.Excl
		}
	}
	f.hidden(many, number)
}

// spread appends "$@".
func (f *fields) spread(args []Word) {
	for i, arg := range args {
		if i > 0 {
			f.finish()
		}
		f.quoted(arg.Text)
		if arg.Open {
			f.hidden(arg.Many, false)
		}
	}
}

func (a *analyzer) mayAbort(w state) {
	a.chargeCopy(a.aborted...)
	if a.err == nil {
		a.aborted = union(a.aborted, []state{w})
	}
}

// inert reports whether evaluating text as arithmetic can run or assign nothing.
// Bash evaluates the value of each variable named, and expands subscripts in it.
func (a *analyzer) inert(w state, text string, depth int) bool {
	if !a.work(4) || depth > 4 || len(text) > 256 || strings.ContainsAny(text, "[$`=") || strings.Contains(text, "++") || strings.Contains(text, "--") {
		return false
	}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n+-*/%()<>!&|^~?:,", r) }) {
		if name[0] >= '0' && name[0] <= '9' {
			continue
		}
		if !syntax.ValidName(name) {
			return false
		}
		v := w.mergeValue(name)
		if !v.number && (!v.known || len(v.text) > 16 || !a.inert(w, v.text, depth+1)) {
			return false
		}
	}
	return true
}

func (a *analyzer) evaluate(w state, v value, text string) {
	if !v.number && (!v.known || !a.inert(w, v.text, 0)) {
		a.unknown(w, text, "arithmetic on text that is not known to be a number may run a command")
	}
}

func (a *analyzer) arithmetic(w *state, x syntax.ArithmExpr) {
	var target syntax.ArithmExpr
	switch x := x.(type) {
	case nil:
		return
	case *syntax.Word:
		v, _ := a.unsplit(w, x, doubleQuoted)
		a.evaluate(*w, v, a.text(x))
		a.mayAbort(*w)
	case *syntax.ParenArithm:
		a.arithmetic(w, x.X)
	case *syntax.UnaryArithm:
		a.arithmetic(w, x.X)
		if x.Op == syntax.Inc || x.Op == syntax.Dec {
			target = x.X
		}
	case *syntax.BinaryArithm:
		if name, ok := x.X.(*syntax.Word); !ok || x.Op != syntax.Assgn || name.Lit() == "" {
			a.arithmetic(w, x.X)
		}
		op := x.Op.String()
		if strings.HasSuffix(op, "=") && !oneOf(op, "== != <= >=") {
			target = x.X
		}
		a.arithmetic(w, x.Y)
	default:
		a.unknown(*w, a.text(x), "this arithmetic is not understood")
	}
	if target == nil {
		return
	}
	name, _, _ := strings.Cut(a.text(target), "[")
	if !syntax.ValidName(name) {
		a.unknown(*w, a.text(x), "the name of the variable is computed")
		return
	}
	// The assignment may sit in a branch of the expression that is not taken.
	a.assign(w, name, value{number: w.mergeValue(name).number}, a.text(x))
}

// condition walks the inside of [[ ]].
func (a *analyzer) condition(w *state, x syntax.TestExpr) value {
	switch x := x.(type) {
	case *syntax.Word:
		return a.scalar(w, x)
	case *syntax.ParenTest:
		a.condition(w, x.X)
	case *syntax.UnaryTest:
		v := a.condition(w, x.X)
		if x.Op == syntax.TsVarSet && (!v.known || strings.Contains(v.text, "[")) {
			a.unknown(*w, a.text(x), evaluatesText)
		}
	case *syntax.BinaryTest:
		left, right := a.condition(w, x.X), a.condition(w, x.Y)
		if oneOf(x.Op.String(), "-eq -ne -lt -le -gt -ge") {
			a.evaluate(*w, left, a.text(x))
			a.evaluate(*w, right, a.text(x))
		}
	}
	return value{}
}
