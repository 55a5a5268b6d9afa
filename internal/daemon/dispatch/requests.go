package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

// Requests returns a page of the tasks' requests, grants and refusals.
func (d *Dispatcher) Requests(ctx context.Context, c Caller, f api.RequestFilter) (api.Requests, error) {
	page := api.Requests{Requests: []api.Request{}}
	size, err := pageSize(f.Limit)
	if err = cmp.Or(c.need(api.Viewer), err); err != nil {
		return page, err
	}
	f.Limit = size + 1
	stored, err := d.db.Read(ctx).Requests(f)
	stored, page.Next = cutPage(stored, size, func(s *store.Request) string { return s.ID })
	for _, s := range stored {
		if current(s).Live() || f.All {
			page.Requests = append(page.Requests, s.Request)
		}
	}
	return page, err
}

// Request returns one request.
func (d *Dispatcher) Request(ctx context.Context, c Caller, id string) (api.Request, error) {
	if err := c.need(api.Viewer); err != nil {
		return api.Request{}, err
	}
	s, err := d.db.Read(ctx).Request(id)
	if err != nil {
		return api.Request{}, missing(err, "request", id, "remit approvals")
	}
	current(s)
	return s.Request, nil
}

// Approve grants a request.
func (d *Dispatcher) Approve(ctx context.Context, c Caller, id string, a api.Answer) (api.Request, error) {
	answer, err := c.answer(a)
	if err != nil {
		return api.Request{}, err
	}
	if answer.Scope, err = approval.ParseScope(cmp.Or(a.Scope, string(approval.Once))); err != nil {
		return api.Request{}, invalid("%v", err)
	}
	s, err := d.db.Read(ctx).Request(id)
	if err != nil {
		return api.Request{}, missing(err, "request", id, "remit approvals")
	}
	if s.Machine == d.machine && s.State == approval.Pending {
		// Elsewhere the files cannot be seen. The grant is bound to their contents all the same.
		if stale := s.Stale(); len(stale) > 0 {
			return api.Request{}, conflict("%s changed since request %s was made, so what you can read is not what was asked about: refuse it, and the agent can ask anew", strings.Join(stale, ", "), id)
		}
	}
	return d.answer(ctx, id, answer)
}

// Refuse refuses a request, for the rest of its task.
func (d *Dispatcher) Refuse(ctx context.Context, c Caller, id string, a api.Answer) (api.Request, error) {
	answer, err := c.answer(a)
	if err == nil && a.Scope != "" {
		err = invalid("a refusal has no scope: leave it out")
	}
	if err != nil {
		return api.Request{}, err
	}
	return d.answer(ctx, id, answer)
}

// Revoke ends a grant, forgets a refusal, or withdraws a request.
func (d *Dispatcher) Revoke(ctx context.Context, c Caller, id string) (api.Request, error) {
	if err := c.need(api.Operator); err != nil {
		return api.Request{}, err
	}
	return d.changeRequest(ctx, id, func(s *store.Request) error {
		if !s.Live() {
			return conflict("request %s %s: there is nothing to revoke", s.ID, standing(s))
		}
		s.State, s.RevokedBy, s.Revoked = approval.Revoked, c.signature(), now()
		return nil
	})
}

// signature is c's name on requests.
func (c Caller) signature() string { return c.Name + " (remitd)" }

// standing says what has become of a request that no longer waits.
func standing(s *store.Request) string {
	switch {
	case s.RevokedBy != "":
		return "was revoked by " + s.RevokedBy
	case s.Scope != "":
		return fmt.Sprintf("was approved already by %s, with the scope %s", s.By, s.Scope)
	case s.By != "":
		return "was refused already by " + s.By
	case s.State == approval.Revoked:
		return "was withdrawn, as its task no longer waits for it"
	}
	return "has expired"
}

func (c Caller) answer(a api.Answer) (answer approval.Answer, err error) {
	if err := c.need(api.Operator); err != nil {
		return answer, err
	}
	answer = approval.Answer{By: c.signature(), Note: strings.TrimSpace(a.Note), Admin: c.Role == api.Administrator}
	if a.For != "" {
		if answer.For, err = approval.ParseLifetime(a.For); err != nil {
			return answer, invalid("%v", err)
		}
	}
	return answer, nil
}

// errRepeated stands for a change that has been made already, by the same person.
var errRepeated = errors.New("the change is a repeat")

// answer lets only the first answer to a request count.
func (d *Dispatcher) answer(ctx context.Context, id string, a approval.Answer) (api.Request, error) {
	return d.changeRequest(ctx, id, func(s *store.Request) error {
		if s.State != approval.Pending {
			if s.RevokedBy == "" && s.By == a.By && s.Scope == a.Scope && s.Note == a.Note && a.For == 0 {
				return errRepeated
			}
			return conflict("request %s %s, so your answer changed nothing", s.ID, standing(s))
		}
		switch err := s.Apply(a, now()); {
		case errors.Is(err, approval.ErrReserved):
			return forbidden("%v: use such a token", err)
		case err != nil:
			return invalid("%v", err)
		}
		if s.Held != nil && s.State == approval.Granted && s.Machine != d.machine {
			return conflict("request %s would change files on %s: approve it through the remitd there", s.ID, s.Machine)
		}
		if err := s.ApplyHeld(d.dirs.State); err != nil {
			return conflict("%v", err)
		}
		s.Admin = a.Admin
		return nil
	})
}

func (d *Dispatcher) changeRequest(ctx context.Context, id string, change func(*store.Request) error) (changed api.Request, err error) {
	err = d.db.Write(ctx, func(tx *store.Tx) error {
		s, err := tx.Request(id)
		if err != nil {
			return missing(err, "request", id, "remit approvals")
		}
		current(s)
		t, err := tx.Task(s.Task)
		if err != nil {
			return err
		}
		err = change(s)
		changed = s.Request
		if err != nil {
			return err
		}
		if err := saveRequest(tx, t, s); err != nil {
			return err
		}
		return resumeIfAnswered(tx, t)
	})
	if errors.Is(err, errRepeated) {
		err = nil
	}
	return changed, err
}
