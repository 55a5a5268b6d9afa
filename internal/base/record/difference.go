package record

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A Difference is a way, other than a [Block], in which a command met something
// else than the real machine.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Target is an absolute path, a host:port, or the name of a variable.
	Target string `json:"target,omitempty"`
	// Detail says what differed, and reads on from Target.
	Detail string `json:"detail"`
	// Need is the path or variable that an access grant would open. It is empty where none would help.
	Need string `json:"need,omitempty"`
	// Create is the command that makes Need, where it does not exist yet.
	Create []string `json:"create,omitempty"`
	// Run is the earlier run that wrote a [Discarded] file.
	Run string `json:"run,omitempty"`
}

// A DifferenceKind is a sort of [Difference].
type DifferenceKind string

// The kinds of difference.
const (
	// Masked is a path that the command names, which the host has and the sandbox does not.
	Masked DifferenceKind = "masked"
	// Withheld is a variable of the user's that the command, or a file that it read, names.
	Withheld DifferenceKind = "withheld"
	// Discarded is a file in the private home, which is new for each command.
	Discarded DifferenceKind = "discarded"
	// Unanswered is a permitted host that could not be reached.
	Unanswered DifferenceKind = "unanswered"
	// NoServer is a port on loopback on which nothing listens, or no longer will.
	NoServer DifferenceKind = "no_server"
	// ScratchFull says that the private folders in memory ran out of space.
	ScratchFull DifferenceKind = "scratch_full"
	// Unshared is a run that had neither its session's /tmp nor its servers.
	Unshared DifferenceKind = "unshared"
	// Stale is a file that git takes for changed, as its change was held or blocked.
	Stale DifferenceKind = "stale"
	// Unlinked is a hard link that became a copy before the command changed it.
	Unlinked DifferenceKind = "unlinked"
)

// A finding is a block or a difference, as a note words it. One of the two is set.
type finding struct {
	block      *Block
	difference *Difference
}

func (f finding) target() string {
	if f.block != nil {
		return f.block.Target
	}
	return f.difference.Target
}

// rank is lower for what is more often the reason that a command fails.
func (f finding) rank() int {
	b := f.block
	if b != nil {
		switch {
		case b.Kind == Limit, b.Kind == Sign, b.Kind == Credential:
			return 0
		case b.Need == "" && b.Kind == Network:
			return 5 // Mostly UDP, for which programs have another way.
		case b.Kind == Read:
			return 3
		}
		return 2
	}
	switch f.difference.Kind {
	case ScratchFull:
		return 0
	case Unanswered:
		return 1
	case Discarded, Masked:
		return 3
	case Withheld, Unshared:
		return 4
	}
	return 6
}

// findings returns r's blocks and differences, the likeliest cause first: what
// the command itself names, and then by kind.
func findings(r *Record) []finding {
	var all []finding
	for i := range r.Blocked {
		all = append(all, finding{block: &r.Blocked[i]})
	}
	for i := range r.Differences {
		all = append(all, finding{difference: &r.Differences[i]})
	}
	words := Words(r)
	unnamed := func(f finding) int {
		name := filepath.Base(f.target())
		host, _, _ := strings.Cut(name, ":")
		if slices.ContainsFunc(words, func(word string) bool { return filepath.Base(word) == name || strings.Contains(word, "//"+host) }) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b finding) int {
		if a.rank() == 0 || b.rank() == 0 {
			return a.rank() - b.rank()
		}
		return cmp.Or(unnamed(a)-unnamed(b), a.rank()-b.rank())
	})
	return all
}

// maxWords bounds what [Words] returns.
const maxWords = 200

// Words splits r's command at blanks, quotes and the shell's punctuation. It
// serves only to guess what a command was about.
func Words(r *Record) []string {
	words := strings.FieldsFunc(strings.Join(r.Action.Argv, " "), func(c rune) bool { return strings.ContainsRune(" \t\n\"'`;|&()<>=,[]", c) })
	return words[:min(len(words), maxWords)]
}

// describeFinding returns one line. A block's begins with blocked.
func describeFinding(f finding, blocked string) string {
	if f.block == nil {
		return describeDifference(*f.difference)
	}
	b := *f.block
	b.Target, b.Restriction = shorten(b.Target, maxSummaryText), shorten(b.Restriction, maxSummaryText)
	return blocked + " " + describeBlock(b)
}

func describeDifference(d Difference) string {
	return strings.TrimSpace(shorten(d.Target, maxSummaryText) + " " + d.Detail)
}
