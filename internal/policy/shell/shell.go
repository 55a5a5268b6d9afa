// Package shell works out what a command line will do without running it.
// Call Analyze: it lists every program started and every file the shell itself
// opens, and says where that cannot be known.
package shell

// Env describes the place where the command will run.
type Env struct {
	Dir  string // working directory, absolute
	Home string // HOME in the sandbox
	Path string // PATH in the sandbox
	// Vars holds further variables that the sandbox is known to set.
	Vars map[string]string
	// Writable reports whether the command may change what an absolute path
	// leads to. The path may hold links. Nil means nowhere.
	Writable func(abs string) bool
	// ReadScript returns the contents of a file that a script sources, if they
	// may be looked at. Nil means never.
	ReadScript func(abs string) (text string, ok bool)
	// MatchesText, if set, is offered the text of each statement and command.
	// What it accepts becomes a [Script] part.
	MatchesText func(text string) bool
}

// Kind is the sort of thing a Part does.
type Kind string

// The kinds of Part.
const (
	Command Kind = "run"
	Write   Kind = "write"
	Read    Kind = "read"
	Chdir   Kind = "cd"
	Connect Kind = "connect" // through /dev/tcp or /dev/udp; Path is host:port
	Script  Kind = "script"  // see Env.MatchesText; Path is the text
	Unknown Kind = "unknown"
)

// Word is one argument, as far as it can be known.
type Word struct {
	Text string
	Open bool // only the prefix Text is known
	Many bool // may become any number of words, or none

	// example is an open word with a placeholder for each random piece, such as the
	// name from mktemp. It says in which folder a path lies, and nothing else.
	example string
}

// A Launcher is a command such as "uv run pytest" or "xargs grep".
type Launcher struct {
	Argv []Word
	// Runner is set if it runs a project's own programs, as npx and uv run do.
	Runner bool
}

// Part is one thing a command line does.
type Part struct {
	Kind Kind
	Text string // as written, for display
	Argv []Word
	// Aliases are other spellings of Argv that deny and ask rules must see,
	// such as git without its global options.
	Aliases [][]Word
	// Plain is Argv without leading options that give it no further power, such
	// as git's --no-pager, or nil. An allow that matches it covers the part.
	Plain []Word
	// Launcher is the command that starts this one from its own arguments, if
	// an allow for that may cover this one too.
	Launcher *Launcher
	Dir      string // "" if unknown
	// Path is absolute, or "" if unknown. It is not resolved and may hold "..",
	// whose meaning depends on symbolic links.
	Path string
	// Harmless marks a builtin or transparent wrapper. It needs no rule, but
	// deny and ask rules still see it.
	Harmless bool
	// Doubt says why no allow rule may cover the part. For Unknown it says what
	// cannot be known.
	Doubt string
	Vars  []string // NAME=value set for the command
}
