package remit

import (
	"cmp"
	"context"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/gate/approval"
)

// An Approver puts a request to a person. An error means that nobody answered,
// and the command does not run. Ask must return soon after ctx ends, as it does
// when the answer came from `remit approve`. Concurrent runs ask concurrently.
//
// An approver has the user's authority. It cannot grant a request that the
// policy reserves for an administrator.
type Approver interface {
	Ask(ctx context.Context, req *Request) (Answer, error)
}

// ApproverFunc makes a function an [Approver].
type ApproverFunc func(ctx context.Context, req *Request) (Answer, error)

// Ask calls f.
func (f ApproverFunc) Ask(ctx context.Context, req *Request) (Answer, error) { return f(ctx, req) }

// A Request is a command that waits for a person. Show them its Action, the
// Decision with the rule that asked and the Needs that would be granted, and the
// Scopes on offer. Why is the asker's own words, which nothing has checked.
// Pass all of it through [Printable] on the way to a terminal.
type Request = approval.Request

// An Answer grants a request or refuses it. The zero value refuses.
type Answer struct {
	// Scope is one of the request's Scopes, or empty to refuse.
	Scope Scope
	// For, if set, is how long the grant or the refusal lasts. Without it, a
	// refusal stands for the same command until `remit revoke` or `remit approve`.
	For time.Duration
	// By names who answered, and Note is what they said. Both go into the record.
	By, Note string
}

// A Scope is how far a grant reaches. Except with [ScopeAlways], a grant covers
// one exact command, and ends if the programs or scripts that it runs change.
type Scope = approval.Scope

// The scopes, from the narrowest.
const (
	ScopeOnce      Scope = approval.Once
	ScopeSession   Scope = approval.Session
	ScopeWorkspace Scope = approval.Workspace
	// ScopeAlways adds the request's Rules to the user's policy.
	ScopeAlways Scope = approval.Always
)

// A RequestState is where a request stands. An approver sees only pending ones.
type RequestState = approval.State

// A Fact is one thing that a grant is bound to, as listed in a request's Bound.
type Fact = action.Fact

// A FactKind is a sort of [Fact].
type FactKind = action.FactKind

// The kinds of fact.
const (
	FactProgram  FactKind = action.Program
	FactFile     FactKind = action.File
	FactVariable FactKind = action.Variable
	FactAccess   FactKind = action.Need
)

// A userApprover gives an [Approver]'s answers, never with an administrator's authority.
type userApprover struct{ approver Approver }

func (u userApprover) Ask(ctx context.Context, req *Request) (approval.Answer, error) {
	shown := *req // The gate goes on reading its own.
	a, err := u.approver.Ask(ctx, &shown)
	return approval.Answer{Scope: a.Scope, For: a.For, By: cmp.Or(a.By, "the program's approver"), Note: a.Note}, err
}
