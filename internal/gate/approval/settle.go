package approval

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

// ErrNoRequest is wrapped by the error for an ID that names no request.
var ErrNoRequest = errors.New("there is no request")

// Settle decides a claim as [Store.Claim] describes, for any store. earlier holds the requests with
// asked's key, oldest first, and is left as it is. Unless save is nil, it must
// be stored under its ID before found is used, and before any other claim reads earlier.
func Settle(earlier []*Request, asked Request, now time.Time) (found, save *Request) {
	aged := make([]*Request, len(earlier))
	for i, r := range earlier {
		aged[i] = new(*r)
		aged[i].Age(now)
	}
	found = latestMatch(aged, &asked)
	switch {
	case found == nil:
		asked.Version, asked.ID, asked.State = Version, record.NewID(), Pending
		asked.Created, asked.Expires = now, now.Add(pendingLife)
		asked.Changed = changedSinceGrant(aged, &asked)
		return &asked, &asked
	case found.State == Pending:
		// The policy may have changed what is on offer.
		found.Decision, found.Scopes, found.Rules, found.AdminOnly = asked.Decision, asked.Scopes, asked.Rules, asked.AdminOnly
		found.Wider, found.Input = asked.Wider, cmp.Or(asked.Input, found.Input)
		found.Notes, found.Why = asked.Notes, cmp.Or(asked.Why, found.Why)
		return found, found
	case found.State == Granted && found.Scope == Once:
		spent := *found
		spent.State = Used
		return found, &spent
	}
	return found, nil
}

// latestMatch prefers the latest answer to an earlier one, and any to none.
func latestMatch(earlier []*Request, asked *Request) (found *Request) {
	for _, r := range earlier {
		if r.answers(asked) && (found == nil || r.Answered.After(found.Answered)) {
			found = r
		}
	}
	return found
}

func changedSinceGrant(earlier []*Request, asked *Request) []string {
	for _, r := range slices.Backward(earlier) {
		if r.Scope != "" && r.Workspace == asked.Workspace {
			return action.Changes(r.Bound, asked.Bound)
		}
	}
	return nil
}
