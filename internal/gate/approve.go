package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/userfile"
	"github.com/remit/remit/internal/sandbox"
)

// Asking says how an ask is put to a person.
type Asking struct {
	// Why is the caller's reason, in its own words.
	Why string
	// Input is a tool call's input, for whoever is asked.
	Input string
	// Approver is asked unless the policy names a command. It may be nil.
	Approver approval.Approver
	// Wait is how long to wait for an answer from elsewhere.
	Wait time.Duration
	// Waiting, if set, is told of a request before it is waited for.
	Waiting func(*approval.Request)
	// Store, if set, holds the requests in place of the user's files. The scope always is then not offered.
	Store ApprovalStore
}

// An ApprovalStore holds requests for the gate. Its methods mean what those of [approval.Store] do.
type ApprovalStore interface {
	Claim(asked approval.Request) (*approval.Request, error)
	Await(ctx context.Context, req *approval.Request, approver approval.Approver, deadline time.Time) error
	Get(id string) (*approval.Request, error)
}

// maxRounds bounds how often one run turns to its approver, should the files keep changing.
const maxRounds = 3

// OpenApprovals returns the user's requests and grants.
func OpenApprovals(dirs state.Dirs, home string) *approval.Store {
	return approval.OpenStore(dirs.State, userfile.File{Path: dirs.PolicyFile(), Options: policy.Options{Workspace: "/", Home: home}})
}

// permit decides on rec's action, and seeks a grant where the rules ask. If the
// action may not run, rec has its outcome. Otherwise hold is the files that the
// grant is bound to.
func (g *Gate) permit(ctx context.Context, rec *record.Record, streams Streams) (hold map[string]string, err error) {
	store := streams.Store
	if store == nil {
		store = g.Approvals()
	}
	deadline := time.Now().Add(streams.Wait)
	for round := 1; rec.Decision.Effect == record.Ask; round++ {
		asked, hold, err := g.request(rec, streams.Asking)
		if err != nil {
			return nil, err
		}
		req, err := store.Claim(asked)
		if err != nil {
			return nil, err
		}
		rec.Action.Digest, rec.Approval = asked.Action.Digest, req.Summary()
		switch req.State {
		case approval.Granted:
			return hold, nil
		case approval.Refused:
			rec.Outcome, rec.ExitCode = record.Refused, record.ExitNotPermitted
			return nil, nil
		}
		var approver approval.Approver
		if round <= maxRounds {
			if approver, err = g.approver(streams.Approver); err != nil {
				unanswered(rec, err)
				return nil, nil
			}
		}
		if streams.Waiting != nil {
			streams.Waiting(req)
		}
		waiting, stop := untilSignal(ctx, streams.Signals)
		err = store.Await(waiting, req, approver, deadline)
		stop()
		if err != nil {
			unanswered(rec, err)
			return nil, nil
		}
		// Time has passed, so the policy and the files are judged anew.
		if err := g.loadPolicy(); err != nil {
			return nil, err
		}
		if rec.Decision, err = g.decide(rec.Action, streams.Setup); err != nil {
			return nil, err
		}
		if req, err = store.Get(req.ID); err != nil {
			return nil, err
		}
		rec.Approval, rec.AccessGrants = req.Summary(), g.Policy.Grants
		if req.State == approval.Revoked {
			rec.Approval = nil
		}
		if req.State == approval.Refused && rec.Decision.Effect != record.Deny {
			rec.Outcome, rec.ExitCode = record.Refused, record.ExitNotPermitted
			return nil, nil
		}
	}
	if rec.Decision.Effect != record.Allow {
		rec.Outcome, rec.ExitCode = record.Denied, record.ExitNotPermitted
	}
	return nil, nil
}

func unanswered(rec *record.Record, why error) {
	if _, signalled := errors.AsType[signalError](why); signalled || errors.Is(why, context.Canceled) {
		interrupted(rec, why)
		return
	}
	rec.Outcome, rec.ExitCode = record.ApprovalUnavailable, record.ExitNotPermitted
	if !errors.Is(why, approval.ErrUnanswered) {
		rec.Approval.Note = oneLine(why)
	}
}

// interrupted concludes a run that was told to end before its command began.
func interrupted(rec *record.Record, why error) {
	rec.Outcome, rec.ExitCode = record.Interrupted, 128+int(syscall.SIGTERM)
	if sig, ok := errors.AsType[signalError](why); ok {
		rec.ExitCode = 128 + int(sig.Signal)
	}
}

type signalError struct{ syscall.Signal }

func (e signalError) Error() string { return fmt.Sprint("got ", e.Signal) }

// untilSignal ends a context on the signals that would have ended the command.
func untilSignal(ctx context.Context, signals <-chan os.Signal) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case sig := <-signals:
				if slices.Contains(sandbox.Ending(), sig.(syscall.Signal)) {
					cancel(signalError{sig.(syscall.Signal)})
				}
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}
