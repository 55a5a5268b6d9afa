package approval

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A Store keeps requests and grants. Any number of processes may share one.
type Store struct {
	dir   string
	rules RuleFile
	now   func() time.Time
	// vouched holds the requests that an administrator's approver granted to this process.
	vouched map[string]bool
}

// A RuleFile is the user's policy, to which the scope always adds.
type RuleFile interface {
	// Add appends rules under a grant's ID. A zero expiry is none.
	Add(id string, rules []string, expires time.Time) error
	// Remove takes out the rules of a grant, if they are still there.
	Remove(id string) error
}

// OpenStore returns the store in remit's state folder. It creates nothing yet.
func OpenStore(stateDir string, rules RuleFile) *Store {
	return &Store{dir: stateDir, rules: rules, now: time.Now, vouched: map[string]bool{}}
}

// Claim returns the request that stands for asked: a grant, which lets the
// action run; the session's refusal; or a pending request, which it makes if
// there is none. A grant of scope once is spent before Claim returns it, so a
// kill can lose its use but never double it.
func (s *Store) Claim(asked Request) (found *Request, err error) {
	// Only the asker makes the folder: one that an administrator made would lock the user out.
	if err := os.MkdirAll(s.folder(), 0o700); err != nil {
		return nil, fmt.Errorf("cannot keep approvals: %w: set XDG_STATE_HOME to a writable folder", err)
	}
	err = s.locked(func(f files) error {
		earlier, err := f.bearingOn(&asked)
		if err != nil {
			return err
		}
		for _, r := range earlier {
			_ = f.refile(r) // It may have expired. Under its old name, it is only read again.
		}
		var save *Request
		found, save = Settle(earlier, asked, s.now())
		if save == nil {
			return nil
		}
		if save.State == Pending {
			f.prune()
			f.index(save)
		}
		return f.save(save)
	})
	return found, err
}

// Peek returns what [Store.Claim] would, but makes no request and spends no grant.
func (s *Store) Peek(asked Request) (*Request, error) {
	var earlier []*Request
	err := s.locked(func(f files) (err error) {
		earlier, err = f.bearingOn(&asked)
		return err
	})
	if err != nil && !errors.Is(err, errNoStore) {
		return nil, err
	}
	found, _ := Settle(earlier, asked, s.now())
	return found, nil
}

// Answer grants or refuses the request with the given ID, which may be shortened.
// A person may still grant what they refused.
func (s *Store) Answer(id string, a Answer) (*Request, error) {
	return s.update(id, func(f files, r *Request) error {
		before := *r
		if err := r.Apply(a, s.now()); errors.Is(err, ErrReserved) {
			return fmt.Errorf("%w: root can approve it, with XDG_STATE_HOME set to yours", err)
		} else if err != nil {
			return err
		}
		if r.Scope == Always && f.foreign {
			return fmt.Errorf("request %s is another user's, and always would change your policy, not theirs: use another scope", r.ID)
		}
		if r.Held != nil && r.State == Granted && f.foreign {
			return fmt.Errorf("request %s is another user's, and would change their files: they can approve it, or if it is reserved, make the change by hand", r.ID)
		}
		if err := r.ApplyHeld(s.dir); err != nil {
			return err
		}
		// The grant comes first: a rule without one could not be revoked.
		if err := f.save(r); err != nil {
			return err
		}
		s.vouched[r.ID] = a.Admin
		if r.Scope != Always {
			return nil
		}
		if err := s.rules.Add(r.ID, r.Rules, r.Expires); err != nil {
			before.file = r.file
			return errors.Join(err, f.save(&before))
		}
		return nil
	})
}

// Revoke ends a grant, forgets a refusal, or withdraws a pending request.
func (s *Store) Revoke(id string) (*Request, error) {
	return s.update(id, func(f files, r *Request) error {
		if r.Scope == Always && r.State != Revoked {
			if f.foreign {
				return fmt.Errorf("the rule of grant %s is in another user's policy: revoke it as that user", r.ID)
			}
			if err := s.rules.Remove(r.ID); err != nil {
				return err
			}
		} else if !r.Live() {
			return fmt.Errorf("request %s is %s already: there is nothing to revoke", r.ID, r.State)
		}
		r.State = Revoked
		return f.save(r)
	})
}

// Get returns the request with the given ID, which may be shortened.
func (s *Store) Get(id string) (*Request, error) {
	return s.update(id, func(files, *Request) error { return nil })
}

func (s *Store) update(id string, change func(files, *Request) error) (r *Request, err error) {
	err = s.locked(func(f files) error {
		if r, err = f.withID(id); err != nil {
			return err
		}
		return change(f, r)
	})
	if errors.Is(err, errNoStore) {
		err = noSuchRequest(id)
	}
	return r, err
}

// List returns every request, oldest first, and a warning for each that cannot be read.
func (s *Store) List() (requests []*Request, warnings []error, err error) {
	err = s.locked(func(f files) error {
		names, err := f.names("")
		for _, name := range names {
			if r, err := f.load(name); err != nil {
				warnings = append(warnings, err)
			} else {
				requests = append(requests, r)
			}
		}
		return err
	})
	if errors.Is(err, errNoStore) {
		err = nil
	}
	slices.SortFunc(requests, func(a, b *Request) int { return strings.Compare(a.ID, b.ID) })
	return requests, warnings, err
}
