package agent

import (
	"fmt"

	"github.com/remit/remit/internal/base/record"
)

// A session is stopped after this many denials.
const (
	maxSameDenial   = 5
	maxStoppedInRow = 15
)

// A stuckCounter notices an agent that keeps repeating what is not permitted.
type stuckCounter struct {
	denials map[string]int
	inRow   int
}

// noteRecord knows a file or a host by its name, whichever tool and input went for it.
func (s *session) noteRecord(rec *record.Record) {
	key := rec.Action.Digest
	if tool := rec.Action.Tool; tool != nil && tool.Subject != "" {
		key = tool.Subject
	}
	neverStarted := rec.Outcome == record.Blocked && rec.Isolation.Level == "none"
	denied := rec.Outcome == record.Denied || rec.Outcome == record.Refused || neverStarted
	s.noteAttempt(key, denied, rec.Outcome == record.ApprovalUnavailable)
}

// noteAttempt counts an action, known by key. An unanswered one may yet be
// approved, so it counts only among those in a row.
func (s *session) noteAttempt(key string, denied, unanswered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.stuck
	if !denied && !unanswered {
		c.inRow = 0
		return
	}
	if c.denials == nil {
		c.denials = map[string]int{}
	}
	c.inRow++
	if denied {
		c.denials[key]++
	}
	switch {
	case c.denials[key] >= maxSameDenial:
		s.stop(outcomeError{Failed, fmt.Sprintf("the agent was stopped: it repeated a denied action %d times", maxSameDenial)})
	case c.inRow >= maxStoppedInRow:
		s.stop(outcomeError{Failed, fmt.Sprintf("the agent was stopped: %d actions in a row were not permitted", maxStoppedInRow)})
	}
}
