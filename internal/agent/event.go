package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/remit/remit/internal/base/record"
)

// An Event is one step of a session, as it happens.
type Event struct {
	// Kind is start, notice, setup, prompt, text, tool_use, tool_result, retry, stderr, record, verify,
	// a subagent's cost, or end.
	Kind string    `json:"type"`
	Time time.Time `json:"time"`
	// Agent is the ID of the session's report, and Depth is 0 for the top one.
	Agent string `json:"agent"`
	Depth int    `json:"depth"`
	// Parent, AgentType and CostUSD are set for a subagent. The cost is that so far.
	Parent    string  `json:"parent,omitempty"`
	AgentType string  `json:"agent_type,omitempty"`
	CostUSD   float64 `json:"cost_usd,omitempty"`

	Text    string          `json:"text,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	IsError bool            `json:"is_error,omitempty"`
	Record  *record.Record  `json:"record,omitempty"`
}

// emit announces one of remit's own events, and adds it to the transcript.
func (s *session) emit(e Event) {
	e = s.announce(e)
	line, _ := json.Marshal(struct { // Only a tool's input could fail, and that has been parsed.
		Type  string `json:"type"`
		Event Event  `json:"event"`
	}{"remit_event", e})
	s.transcribe(line)
}

func (s *session) announce(e Event) Event {
	e = s.maskEvent(e)
	e.Time, e.Agent = time.Now(), s.report.ID
	for above := s.parent; above != nil; above = above.parent {
		e.Depth++
	}
	if s.parent != nil {
		e.Parent, e.AgentType = s.parent.report.ID, s.report.Type
	}
	if s.parent != nil && s.account != nil {
		e.CostUSD = s.account.Tree().CostUSD
	}
	s.progress.Lock()
	defer s.progress.Unlock()
	s.Progress(e)
	return e
}

// transcribe ends a session whose transcript cannot be kept.
func (s *session) transcribe(line []byte) {
	if _, err := fmt.Fprintf(s.folder.transcript, "%s\n", bytes.TrimSpace(line)); err != nil {
		s.stop(fmt.Errorf("cannot keep the transcript: %w: free some space", err))
	}
}
