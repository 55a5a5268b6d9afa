package shell

import (
	"encoding/binary"
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript is the size in bytes of the longest script or argument analysed.
const maxScript = 1 << 20

const (
	maxDepth    = 1000     // levels of syntax, calls and wrappers
	maxSteps    = 1 << 20  // statements and words visited
	maxExpanded = 32 << 20 // bytes parsed or produced by expansion

	lookupSteps = 8 // what a question to the file system counts as
)

var (
	errTooLong  = errors.New("the script is over 1 MiB; put it in a file and run that")
	errTooDeep  = errors.New("the script is nested too deeply to judge (the limit is 1000 levels of syntax); split it up")
	errTooLarge = errors.New("the script expands too far to judge (the limits are a million steps and 32 MiB); split it up")
)

type analyzer struct {
	env     Env
	parts   []Part
	emitted map[string]bool
	lookups map[[2]string]string // doubts by directory and program name
	copies  map[string][]Word    // what the script links or copies, by new base name

	err                    error
	depth, steps, expanded int
	unrolled               int // product of the lengths of the for lists being walked
	inputReaders           int // commands seen that can take just a part of standard input

	frame
	functions []*function
	declared  map[*syntax.FuncDecl]*function
	traps     []trap
	anyTime   *state // covers every state since the first trap was set
}

// Analyze lists the parts of the command argv, in the order they are written,
// with substitutions before the command that uses them. A script arrives as
// the -c argument of a shell. The error is only for input past a limit; what
// cannot be known, such as a script that does not parse, is an Unknown part.
func Analyze(argv []string, env Env) ([]Part, error) {
	c := call{}
	shown := make([]string, len(argv))
	for i, arg := range argv {
		if len(arg) > maxScript {
			return nil, errTooLong
		}
		c.argv = append(c.argv, Word{Text: arg})
		shown[i] = show(arg)
	}
	c.text = strings.Join(shown, " ")
	a := &analyzer{
		env: env, unrolled: 1, frame: frame{exits: &exits{}},
		copies:  map[string][]Word{},
		emitted: map[string]bool{}, lookups: map[[2]string]string{}, declared: map[*syntax.FuncDecl]*function{},
	}
	w := state{dir: env.Dir, vars: map[string]value{"IFS": known(defaultIFS), "TMPDIR": known(tempDir)}}
	for name, text := range env.Vars {
		w.vars[name] = known(text)
	}
	if env.Path != "" {
		w.vars["PATH"] = known(env.Path)
	}
	if env.Home != "" {
		w.vars["HOME"] = known(env.Home)
	}
	if len(argv) == 0 {
		a.unknown(w, "", "there is no command")
	}
	a.program(w, c)
	a.deferred()
	if a.err != nil {
		return nil, a.err
	}
	return a.parts, nil
}

func show(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\n'\"\\$`;&|<>()*?#") {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}

// emit adds a part, once: loops and branches visit the same text many times.
func (a *analyzer) emit(p Part) {
	if !a.work(2 + len(p.Argv)*(1+len(p.Aliases))/4) {
		return
	}
	if p.Kind == Command && oneOf(baseName(p.Argv[0]), "read mapfile readarray exec head dd sed grep od") {
		a.inputReaders++
	}
	if p.Kind == Command {
		a.matchWords(p.Argv)
	}
	if a.sourcing != "" {
		p.Text = inSourcedFile(p, a.sourcing)
	}
	key := p.key()
	if a.spend(len(key)) && !a.emitted[key] {
		a.emitted[key] = true
		a.parts = append(a.parts, p)
	}
}

// key is equal for equal parts. Aliases follow from the rest.
func (p Part) key() string {
	var key []byte
	add := func(s string, flag bool) {
		n := uint64(len(s)) << 1
		if flag {
			n++
		}
		key = append(binary.AppendUvarint(key, n), s...)
	}
	for _, s := range append([]string{string(p.Kind), p.Text, p.Dir, p.Path, p.Doubt}, p.Vars...) {
		add(s, p.Harmless)
	}
	if p.Launcher != nil {
		add(joinWords(p.Launcher.Argv).Text, true)
	}
	for _, w := range p.Argv {
		add("", w.Many)
		add(w.Text, w.Open)
	}
	return string(key)
}

func (a *analyzer) unknown(w state, text, why string) {
	a.emit(Part{Kind: Unknown, Text: text, Dir: w.dir, Doubt: why})
}

// spend counts one step of the given size and reports whether to go on.
func (a *analyzer) spend(bytes int) bool {
	a.steps++
	a.expanded += bytes
	if a.err == nil && (a.steps > maxSteps || a.expanded > maxExpanded) {
		a.err = errTooLarge
	}
	return a.err == nil
}

// work counts steps that produce no text, and reports whether to go on.
func (a *analyzer) work(steps int) bool {
	a.steps += steps
	return a.spend(0)
}

// chargeCopy counts the work of copying states and comparing them with each other.
func (a *analyzer) chargeCopy(ws ...state) {
	for _, w := range ws {
		a.work((16 + len(w.vars) + len(w.funcs) + len(w.args) + len(w.pushed)) * (len(ws) + 3) / 16)
	}
}

// enter goes one level down. Call leave whatever it returns.
func (a *analyzer) enter() bool {
	a.depth++
	if a.depth > maxDepth && a.err == nil {
		a.err = errTooDeep
	}
	return a.spend(0)
}

func (a *analyzer) leave() { a.depth-- }

// text is the source of a node of the script being walked.
func (a *analyzer) text(n syntax.Node) string {
	end := min(int(n.End().Offset()), len(a.src))
	return a.src[min(int(n.Pos().Offset()), end):end]
}
