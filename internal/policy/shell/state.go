package shell

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

const (
	tempDir    = "/tmp" // TMPDIR in every sandbox
	defaultIFS = " \t\n"
	maxStates  = 8   // states told apart at one point of a script
	maxNames   = 256 // variables followed, and functions
)

// value is what is known of a variable or an expansion. The zero value is any text.
type value struct {
	text     string
	example  string // see Word
	known    bool
	number   bool // empty or an integer, so inert in arithmetic
	integer  bool // declared -i: what is assigned is evaluated
	unstable bool // read-only or converting: an assignment may not hold
}

func known(text string) value { return value{text: text, known: true, number: isNumber(text)} }

func isNumber(s string) bool { return strings.Trim(strings.TrimPrefix(s, "-"), "0123456789") == "" }

// or covers both values.
func (v value) or(o value) value {
	if v == o {
		return v
	}
	return value{number: v.number && o.number, integer: v.integer || o.integer, unstable: v.unstable || o.unstable}
}

// A state is one that the shell may be in. Copies share maps and slices, so
// these are replaced and never changed.
type state struct {
	dir, oldDir string   // "" if unknown
	pushed      []string // the known top of the directory stack
	vars        map[string]value
	funcs       map[string][]*function // a nil element: may be undefined
	args        []Word                 // $1 and on
	argsKnown   bool
	doubt       string // why programs may no longer be what they seem
	untracked   bool   // variables are no longer followed
	cdUnknown   bool   // cd may go elsewhere than its argument says
}

func (w state) get(name string) value {
	switch name {
	case "?", "#", "$", "!", "RANDOM", "SRANDOM", "SECONDS", "LINENO", "BASHPID", "PPID", "UID", "EUID",
		"EPOCHSECONDS", "OPTIND", "PIPESTATUS", "SHLVL", "HISTCMD":
		return value{number: true, integer: true}
	case "_", "-", "0", "@", "*", "REPLY", "OPTARG", "MAPFILE", "FUNCNAME", "DIRSTACK", "OLDPWD", "GROUPS", "EPOCHREALTIME":
		return value{}
	}
	if w.untracked || strings.HasPrefix(name, "BASH") {
		return value{integer: w.untracked}
	}
	if v, ok := w.vars[name]; ok {
		return v
	}
	if name == "PWD" {
		return value{text: w.dir, known: w.dir != "" && !strings.Contains(w.dir, "..")}
	}
	return value{}
}

// inherited reports whether a variable is untouched by the script, and so
// unset or chosen by whoever set up the sandbox.
func (w state) inherited(name string) bool {
	_, set := w.vars[name]
	return !set && !w.untracked && !strings.HasPrefix(name, "BASH") &&
		!oneOf(name, "_ REPLY OPTARG MAPFILE FUNCNAME DIRSTACK OLDPWD PWD")
}

// mergeValue is get for a value about to be merged with another.
func (w state) mergeValue(name string) value {
	v := w.get(name)
	v.number = v.number || w.inherited(name)
	return v
}

func (w *state) put(name string, v value) {
	w.untracked = w.untracked || len(w.vars) >= maxNames
	if w.untracked {
		w.vars = nil
		return
	}
	w.vars = maps.Clone(w.vars)
	w.vars[name] = v
}

func (w state) equal(o state) bool {
	return w.dir == o.dir && w.oldDir == o.oldDir && w.doubt == o.doubt && w.untracked == o.untracked &&
		w.cdUnknown == o.cdUnknown && w.argsKnown == o.argsKnown && slices.Equal(w.args, o.args) &&
		slices.Equal(w.pushed, o.pushed) && (shared(w.vars, o.vars) || maps.Equal(w.vars, o.vars)) &&
		(shared(w.funcs, o.funcs) || maps.EqualFunc(w.funcs, o.funcs, slices.Equal))
}

// shared reports whether a and b are one map, as they are in most copies of a state.
func shared[V any](a, b map[string]V) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// or covers both states, forgetting where they differ.
func (w state) or(o state) state {
	if w.equal(o) {
		return w
	}
	j := w
	if w.dir != o.dir {
		j.dir = ""
	}
	if w.oldDir != o.oldDir {
		j.oldDir = ""
	}
	if !slices.Equal(w.pushed, o.pushed) {
		j.pushed = nil
	}
	if !o.argsKnown || !slices.Equal(w.args, o.args) {
		j.args, j.argsKnown = nil, false
	}
	if w.doubt == "" {
		j.doubt = o.doubt
	}
	j.untracked, j.cdUnknown = w.untracked || o.untracked, w.cdUnknown || o.cdUnknown
	j.vars, j.funcs = map[string]value{}, map[string][]*function{}
	for _, side := range []state{w, o} {
		for name := range side.vars {
			j.vars[name] = w.mergeValue(name).or(o.mergeValue(name))
		}
		for name := range side.funcs {
			bodies := slices.Clone(w.bodies(name))
			for _, f := range o.bodies(name) {
				if !slices.Contains(bodies, f) {
					bodies = append(bodies, f)
				}
			}
			j.funcs[name] = bodies
		}
	}
	return j
}

func (w state) bodies(name string) []*function {
	if bodies, ok := w.funcs[name]; ok {
		return bodies
	}
	return []*function{nil}
}

func (w *state) define(name string, bodies ...*function) {
	funcs := map[string][]*function{}
	maps.Copy(funcs, w.funcs)
	funcs[name] = bodies
	w.funcs = funcs
}

// union lists the distinct states. When there are too many it gives up first
// on variables, then on directories.
func union(lists ...[]state) []state {
	var distinct []state
	for _, list := range lists {
		for _, w := range list {
			if !slices.ContainsFunc(distinct, w.equal) {
				distinct = append(distinct, w)
			}
		}
	}
	if len(distinct) <= maxStates {
		return distinct
	}
	var byDir []state
	for _, w := range distinct {
		i := slices.IndexFunc(byDir, func(o state) bool { return o.dir == w.dir })
		if i >= 0 {
			byDir[i] = byDir[i].or(w)
		} else {
			byDir = append(byDir, w)
		}
	}
	if len(byDir) <= maxStates {
		return byDir
	}
	return []state{cover(byDir[0], byDir[1:])}
}

func cover(w state, others []state) state {
	for _, o := range others {
		w = w.or(o)
	}
	return w
}

// flow holds the states after a command, by its exit status.
type flow struct{ ok, failed []state }

func either(ws ...state) flow { return flow{ws, ws} }

func (f flow) all() []state { return union(f.ok, f.failed) }

func (f flow) or(o flow) flow { return flow{union(f.ok, o.ok), union(f.failed, o.failed)} }

// each returns the flow with change applied to a copy of every state.
func (f flow) each(change func(*state)) flow {
	f = flow{slices.Clone(f.ok), slices.Clone(f.failed)}
	for _, ws := range [][]state{f.ok, f.failed} {
		for i := range ws {
			change(&ws[i])
		}
	}
	return f
}

// oneOf reports whether word is in the space-separated list.
func oneOf(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word && item != "" {
			return true
		}
	}
	return false
}
