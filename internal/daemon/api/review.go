package api

import (
	"encoding/json"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/gate/undo"
)

// Work is what a task has produced so far.
type Work struct {
	Digest       string             `json:"digest" doc:"Covers the diff, the result and the outputs. A verdict holds for one digest."`
	Attempt      int                `json:"attempt"`
	FollowUps    int                `json:"follow_ups,omitempty" doc:"How many of the follow-ups it answers."`
	Result       string             `json:"result" doc:"The agent's own words, which nothing has checked."`
	Output       json.RawMessage    `json:"output,omitempty"`
	Outputs      []Output           `json:"outputs"`
	Verification agent.Verification `json:"verification"`
	Gaps         []string           `json:"gaps"`
	FilesChanged int                `json:"files_changed"`
}

// An Output is a file that the agent had to write.
type Output struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	Digest string `json:"digest"`
}

// A Diff is what a task's attempts changed in its folder, all together.
type Diff struct {
	Files   []undo.FileDiff `json:"files"`
	Omitted int             `json:"omitted,omitempty" doc:"Changed paths that are not listed, for the size limit."`
}

// A Decision is a reviewer's yes or no.
type Decision string

// The decisions.
const (
	Approve Decision = "approve"
	Reject  Decision = "reject"
)

// A Verdict is what a reviewer says of the work.
type Verdict struct {
	Decision Decision  `json:"decision" enum:"approve,reject"`
	Notes    string    `json:"notes" required:"false" doc:"At most 32 KiB. A rejection needs them, and the next attempt gets them."`
	Findings []Finding `json:"findings,omitempty"`
}

// A NewVerdict is a person's verdict.
type NewVerdict struct {
	Verdict
	Work string `json:"work,omitempty" doc:"The digest of the work that was read. If the work is another by now, the verdict is refused."`
}

// A Review is a verdict on record.
type Review struct {
	Verdict
	Work    string    `json:"work"`
	Attempt int       `json:"attempt"`
	By      string    `json:"by"`
	Human   bool      `json:"human" doc:"Whether a token's holder gave it, and not the reviewing agent."`
	Created time.Time `json:"created"`
}

// A FindingStatus says what became of a finding.
type FindingStatus string

// The statuses. A finding is accepted if the work was approved while it was open.
const (
	Open      FindingStatus = "open"
	Fixed     FindingStatus = "fixed"
	Withdrawn FindingStatus = "withdrawn"
	Accepted  FindingStatus = "accepted"
)

// A Finding is one fault in the work. It keeps its ID from round to round.
type Finding struct {
	ID      string        `json:"id,omitempty" doc:"Left out for a new finding."`
	Summary string        `json:"summary,omitempty"`
	Path    string        `json:"path,omitempty"`
	Status  FindingStatus `json:"status,omitempty" doc:"open, fixed, withdrawn or accepted. The default is open."`
}
