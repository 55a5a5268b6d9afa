package agent

import (
	"encoding/json"
	"path/filepath"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/record"
)

// maskEvent takes the contents of .env files out of e. Its record has been through [session.maskRecord].
func (s *session) maskEvent(e Event) Event {
	var edit struct {
		Path string `json:"file_path"`
	}
	// What is about to be written is in no file yet.
	if json.Unmarshal(e.Input, &edit) == nil && dotenv.Named(edit.Path) {
		e.Input, _ = json.Marshal(edit) // It holds only text.
	}
	e.Text, e.Input = s.Mask.Text(e.Text), s.Mask.JSON(e.Input)
	return e
}

// maskRecord returns a copy of rec whose command holds no value of a .env file.
func (s *session) maskRecord(rec *record.Record) *record.Record {
	var changed []string
	for _, change := range rec.Changes {
		changed = append(changed, filepath.Join(rec.Workspace, change.Path))
	}
	s.Mask.Watch(changed...)
	masked := *rec
	masked.Action.Argv, masked.Action.Script = s.Mask.Texts(rec.Action.Argv), s.Mask.Text(rec.Action.Script)
	masked.Next, masked.Decision.Parts = s.Mask.Texts(rec.Next), nil
	for _, part := range rec.Decision.Parts {
		part.Text = s.Mask.Text(part.Text)
		masked.Decision.Parts = append(masked.Decision.Parts, part)
	}
	return &masked
}

// maskReport waits for the top session's end, as a parent is to read its subagent's result as it is.
func (t *tree) maskReport(r *Report) {
	r.Result, r.Error, r.Output = t.Mask.Text(r.Result), t.Mask.Text(r.Error), t.Mask.JSON(r.Output)
	r.Verification.Output = t.Mask.Text(r.Verification.Output)
	for _, sub := range r.Subagents {
		t.maskReport(sub)
	}
}
