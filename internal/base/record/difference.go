package record

// A Difference is a way, other than a [Block], in which a command met something
// else than the real machine.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Target is an absolute path, a host:port, or the name of a variable.
	Target string `json:"target,omitempty"`
	// Detail says what differed.
	Detail string `json:"detail"`
}

// A DifferenceKind is a sort of [Difference].
type DifferenceKind string

// The kinds of difference.
const (
	// Unshared is a run that had neither its session's /tmp nor its servers.
	Unshared DifferenceKind = "unshared"
	// Stale is a file that git takes for changed, as its change was held or blocked.
	Stale DifferenceKind = "stale"
	// Unlinked is a hard link that became a copy before the command changed it.
	Unlinked DifferenceKind = "unlinked"
)

func describeDifference(d Difference) string {
	if d.Target == "" {
		return d.Detail
	}
	return shorten(d.Target, maxSummaryText) + " " + d.Detail
}
