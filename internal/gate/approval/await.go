package approval

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// pollInterval is how soon an answer from elsewhere is noticed.
const pollInterval = 50 * time.Millisecond

// ErrUnanswered is why [Store.Await] gives up if no approver failed.
var ErrUnanswered = errors.New("nobody answered")

// Await puts req to approver, which may be nil, and returns once req is no
// longer pending, whoever answered it. It gives up when the approver has failed
// and the deadline has passed, or when ctx ends.
func (s *Store) Await(ctx context.Context, req *Request, approver Approver, deadline time.Time) error {
	type reply struct {
		Answer
		err error
	}
	var replies chan reply
	if approver != nil {
		replies = make(chan reply)
		asking, cancel := context.WithCancel(ctx)
		go func() {
			answer, err := approver.Ask(asking, req)
			replies <- reply{answer, err}
		}()
		defer func() {
			// The terminal must be free before the command gets it.
			cancel()
			if replies != nil {
				<-replies
			}
		}()
	}
	failure := ErrUnanswered
	for {
		if now, err := s.Get(req.ID); err != nil || now.State != Pending {
			return err
		}
		if replies == nil && !s.now().Before(deadline) {
			// An approver also gives up when ctx ends, and may be heard first.
			return cmp.Or(context.Cause(ctx), failure)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		case r := <-replies:
			replies, failure = nil, r.err
			if failure == nil {
				_, failure = s.Answer(req.ID, r.Answer)
			}
		}
	}
}
