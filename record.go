package remit

import (
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

// A Record says who decided on a command, and what the command did. Its JSON is
// that of `remit show --json`. The fields that most programs need are:
//
//	ID       string    // for Gate.Record and the remit command
//	Outcome  Outcome   // how it ended
//	ExitCode int       // the command's status, else one of the Exit constants
//	Decision Decision  // what the rules said
//	Approval *Approval // the request and its answer, if the rules asked
//	Blocked  []Block   // what the sandbox stopped
//	Changes  []Change  // the paths that differ afterwards
//	Error    string    // why remit could not run it, with the outcome Error
type Record = record.Record

// An Outcome is how a command ended.
type Outcome = record.Outcome

// The outcomes.
const (
	// Succeeded is exit status 0, even if something was blocked.
	Succeeded Outcome = record.Succeeded
	// Failed is another status, with nothing blocked.
	Failed Outcome = record.Failed
	// Blocked is another status, with something blocked that may or may not be the cause.
	Blocked     Outcome = record.Blocked
	TimedOut    Outcome = record.TimedOut
	Interrupted Outcome = record.Interrupted
	// Held means that a change to a protected path waits for a person. Approving the request applies it.
	Held Outcome = record.Held
	// Error means that remit could not start or finish the run.
	Error Outcome = record.Error
	// Denied by a rule, Refused by a person, or ApprovalUnavailable as nobody
	// answered: the command did not start.
	Denied              Outcome = record.Denied
	Refused             Outcome = record.Refused
	ApprovalUnavailable Outcome = record.ApprovalUnavailable
)

// The exit statuses of a command that did not end by itself.
const (
	ExitTimedOut     = record.ExitTimedOut
	ExitError        = record.ExitError
	ExitNotPermitted = record.ExitNotPermitted
	ExitNotFound     = record.ExitNotFound
)

// A Decision is an Effect, with the Rule behind it, that rule's Source and its Reason.
type Decision = record.Decision

// An Effect is what the rules say of a command.
type Effect = record.Effect

// The effects, from the loosest to the strictest.
const (
	Allow Effect = record.Allow
	Ask   Effect = record.Ask
	Deny  Effect = record.Deny
)

// A Block is an access that the sandbox stopped: its Kind, its Target (an
// absolute path, a host:port or a limit's name) and the Restriction that stopped it.
type Block = record.Block

// A Kind is a sort of access.
type Kind = record.Kind

// The kinds of access that the sandbox stops.
const (
	Read       Kind = record.Read
	Write      Kind = record.Write
	Network    Kind = record.Network
	Socket     Kind = record.Socket
	Limit      Kind = record.Limit
	Sign       Kind = record.Sign
	Credential Kind = record.Credential
)

// A Change is a Path, relative to the workspace, and the Change that a run made to it.
type Change = record.Change

// A ChangeKind is what became of a path.
type ChangeKind = record.ChangeKind

// The net changes of a run.
const (
	Created  ChangeKind = record.Created
	Modified ChangeKind = record.Modified
	Deleted  ChangeKind = record.Deleted
)

// The other parts of a [Record].
type (
	// An Action is a command as it was judged. Its String method gives it as a person would type it.
	Action = action.Action
	// A Tool is the call of an agent's tool that an [Action] stands for.
	Tool = action.Tool
	// A Part is the decision on one thing that a script does.
	Part = record.Part
	// An Approval is the ID of a Request, and its answer if it has one.
	Approval = record.Approval
	// Quarantined is a protected path that the first release moved away. Only its records have any.
	Quarantined = record.Quarantined
	// UndoInfo says how much of a run can be put back.
	UndoInfo = record.Undo
	// Isolation says at which Level a command was confined, and what was Missing.
	Isolation = record.Isolation
	// An EnforcedLimit is a limit and the means that held it.
	EnforcedLimit = record.EnforcedLimit
)

// The levels of [Isolation] of a command that started.
const (
	IsolationFull    = record.Full
	IsolationReduced = record.Reduced
)

// Record returns an earlier run's record from the user's log.
func (g *Gate) Record(id string) (*Record, error) { return record.OpenLog(g.stateDir).Get(id) }

// Summary returns the lines that `remit run` prints after a command. It is empty
// for a command that ended by itself with nothing blocked.
func Summary(rec *Record) string {
	var b strings.Builder
	record.Summary(&b, rec)
	return b.String()
}

// ForModel returns a command's output followed by remit's note on what happened,
// as a tool's result for a language model. Lines of the output that could pass for
// the start of that note are rewritten. A clean success gets no note.
func ForModel(output string, rec *Record) string {
	text, note := record.EscapeMarker(output), record.Tell(rec)
	if note != "" && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + note
}

// Printable returns text as one line that cannot steer a terminal. Commands,
// paths and reasons come from whoever wrote the command.
func Printable(text string) string { return safetext.Line(text) }
