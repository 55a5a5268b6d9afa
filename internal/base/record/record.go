// Package record holds what happened to an action: the [Record] itself, the
// [Log] that keeps it, and the text that people and models get of it.
package record

import (
	"time"

	"github.com/remit/remit/internal/base/action"
)

// Version is the format of the records that this program writes.
const Version = 1

// A Record says who decided on an action, and what the action did.
type Record struct {
	Version   int           `json:"version"`
	ID        string        `json:"id"`
	Session   string        `json:"session"`
	Workspace string        `json:"workspace"`
	Started   time.Time     `json:"started"`
	Duration  int64         `json:"duration_ms"`
	Action    action.Action `json:"action"`
	Decision  Decision      `json:"decision"`
	// RootSession is set for a subagent, which has a session of its own. It is the top agent's.
	RootSession string `json:"root_session,omitempty"`
	// Approval is set for an action that the rules asked about, or whose changes were held.
	Approval *Approval `json:"approval,omitempty"`
	// AccessGrants holds the IDs of the access grants that widened the sandbox.
	AccessGrants []string `json:"access_grants,omitempty"`
	Outcome      Outcome  `json:"outcome"`
	// ExitCode is remit's own exit status: the command's, where it ended by itself.
	ExitCode int `json:"exit_code"`
	// Signal names the signal that killed the command, if one did.
	Signal string `json:"signal,omitempty"`
	// EndDir is the folder to which the command's first program last changed, if any.
	EndDir string `json:"end_dir,omitempty"`
	// LeftBehind is set if processes still ran when the command ended, and were killed.
	LeftBehind bool `json:"left_behind,omitempty"`
	// Error says why remit could not start or finish the run.
	Error string `json:"error,omitempty"`
	// Err is the value behind Error, in the record that a run returns. It is not stored.
	Err     error   `json:"-"`
	Blocked []Block `json:"blocked"`
	// BlockedOmitted counts the blocked attempts that did not fit in Blocked.
	BlockedOmitted int      `json:"blocked_omitted,omitempty"`
	Changes        []Change `json:"changes"`
	// Held lists the changes to protected paths that were not made without a person. Approval has their request.
	Held []Change `json:"held,omitempty"`
	// PutBack is set if remit put the whole run back, as git would otherwise be left half-way.
	PutBack bool `json:"put_back,omitempty"`
	// Quarantined is set only in records that the first release stored.
	Quarantined []Quarantined `json:"quarantined,omitempty"`
	// Differences lists what else was not as outside, where that may have mattered.
	Differences []Difference `json:"differences,omitempty"`
	// Undo is set if the run changed something.
	Undo *Undo `json:"undo,omitempty"`
	// Attempts counts the times in a row that this action was stopped in its session.
	Attempts  int       `json:"attempts,omitempty"`
	Isolation Isolation `json:"isolation"`
	// Allowable is set while a run's advice may offer remit allow.
	Allowable bool `json:"-"`
	// Next lists what the caller can do now, the best step first.
	Next []string `json:"next"`
}

// An Effect is what the rules say of an action.
type Effect string

// The effects, from the loosest to the strictest.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// A Decision is an effect and the rule behind it.
type Decision struct {
	Effect Effect `json:"effect"`
	// Rule is the rule's id, else its pattern, or "default".
	Rule string `json:"rule"`
	// Source is the rule's file and line, or "built-in".
	Source string `json:"source"`
	Reason string `json:"reason"`
	// Parts holds the first [MaxParts] things that the action does, with the
	// one that decided always among them.
	Parts []Part `json:"parts,omitempty"`
	// Needs is what the action gets beyond the sandbox, once permitted.
	Needs action.Needs `json:"needs,omitzero"`
	// AdminOnly marks an ask that only an administrator may approve.
	AdminOnly bool `json:"admin_only,omitempty"`
	// ByDefault is set if no rule matched, which Rule cannot show, as a rule may have any id. It is not stored.
	ByDefault bool `json:"-"`
}

// MaxParts bounds the parts that a [Decision] lists. All are judged.
const MaxParts = 100

// A Part is the decision on one thing that an action does.
type Part struct {
	Text string `json:"text"`
	// Kind is run, script, read, write, cd, connect, need or unknown.
	Kind   string `json:"kind"`
	Effect Effect `json:"effect"`
	Rule   string `json:"rule"`
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// An Approval is the request that an ask became, and its answer if it has one.
type Approval struct {
	Request string `json:"request"`
	// Scope is empty unless the request was granted.
	Scope string `json:"scope,omitempty"`
	By    string `json:"by,omitempty"`
	// Note is what was said with the answer, or why there was none.
	Note string `json:"note,omitempty"`
	// Changed says why an earlier approval of the same command did not cover this one.
	Changed []string `json:"changed,omitempty"`
	// Diff holds the lines that a request for held changes shows. Only the request stores them.
	Diff []string `json:"-"`
}

// Undo says how much of a run's changes can be put back.
type Undo struct {
	// Status is "full", "partial" or "none".
	Status string `json:"status"`
	// Reason says why it is not full.
	Reason string `json:"reason,omitempty"`
}

// An Outcome is how an action ended.
type Outcome string

// The outcomes. With the last four, the command did not start.
const (
	Succeeded           Outcome = "succeeded"
	Failed              Outcome = "failed"
	Blocked             Outcome = "blocked"
	Held                Outcome = "held"
	TimedOut            Outcome = "timed_out"
	Interrupted         Outcome = "interrupted"
	Error               Outcome = "error"
	Denied              Outcome = "denied"
	Refused             Outcome = "refused"
	ApprovalUnavailable Outcome = "approval_unavailable"
)

// remit's own exit statuses.
const (
	ExitTimedOut     = 124
	ExitError        = 125
	ExitNotPermitted = 126
	ExitNotFound     = 127
)

// A Kind is a sort of access.
type Kind string

// The kinds of access that the sandbox stops.
const (
	Read    Kind = "read"
	Write   Kind = "write"
	Network Kind = "network"
	Socket  Kind = "socket"
	Limit   Kind = "limit"
	// Sign is the use of the user's signing key, and Credential that of git's credential helper.
	Sign       Kind = "sign"
	Credential Kind = "credential"
)

// A Block is an access that the sandbox stopped.
type Block struct {
	Kind Kind `json:"kind"`
	// Target is an absolute path, a host:port, "METHOD host:port/path", or the name of a limit.
	Target string `json:"target"`
	// Restriction says what stopped it, with the policy's file and line where one did.
	Restriction string `json:"restriction"`
	Count       int    `json:"count"`
	// Need is the entry for the policy's read, write, hosts or sockets that
	// would permit the access. It is empty where none would.
	Need string `json:"need,omitempty"`
}

// A ChangeKind is what became of a path.
type ChangeKind string

// The net changes of a run.
const (
	Created  ChangeKind = "created"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// A Change is a path that differs after the run. A folder is listed only if
// nothing in it is.
type Change struct {
	// Path is relative to the workspace.
	Path   string     `json:"path"`
	Change ChangeKind `json:"change"`
}

// Quarantined is a protected path that appeared during the run and was moved away.
type Quarantined struct {
	Path    string `json:"path"`
	MovedTo string `json:"moved_to"`
}

// The levels of isolation, of a command that started.
const (
	Full    = "full"
	Reduced = "reduced"
)

// Isolation says how well the command was confined.
type Isolation struct {
	// Level is [Full] or [Reduced], or "none" for a command that did not start.
	Level string `json:"level"`
	// Missing lists what was not enforced, or could not be named.
	Missing []string `json:"missing"`
	// Unshared says why the run had a /tmp and a loopback of its own, in place of its session's.
	Unshared string `json:"unshared,omitempty"`
	// Limits lists the limits in force.
	Limits []EnforcedLimit `json:"limits,omitempty"`
}

// An EnforcedLimit is a limit and the means that held it.
type EnforcedLimit struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	By    string `json:"by"`
}
