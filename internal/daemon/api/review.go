package api

import (
	"encoding/json"
	"fmt"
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
	Others       []OtherChange      `json:"changed_by_others,omitempty" doc:"Of its files, up to 100 that something else changed too. The diff leaves those changes out."`
	Partial      bool               `json:"partial,omitempty" doc:"Whether its diff may lack changes, after a run on a machine that was lost. Only a person can then approve it."`
}

// An OtherChange is a change to one of a task's files that is not the task's.
type OtherChange struct {
	Path  string `json:"path"`
	By    string `json:"by"`
	Task  string `json:"task,omitempty" doc:"The ID of the task that made it, if one did."`
	Since bool   `json:"since" doc:"Whether it came after the task's last edit, so that the verification may not hold for it. Those are looked for while the task waits for a verdict."`
}

// An Output is a file that the agent had to write.
type Output struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	Digest string `json:"digest"`
}

// A Diff is what a task's attempts changed in its folder, all together.
type Diff struct {
	FileList
	Checks FileList `json:"checks,omitzero" doc:"What the setup and the verification wrote. The rest is the agent's."`
}

// A FileList holds changed paths.
type FileList struct {
	Files   []undo.FileDiff `json:"files" doc:"Those that git tracks come first, and are all listed."`
	Omitted int             `json:"omitted,omitempty" doc:"New, untracked paths that are not listed, for the size limit."`
	Ignored []IgnoredFiles  `json:"ignored,omitempty" doc:"Sums of the paths that git ignores, where they are too many to list."`
}

// Count returns how many paths changed, listed or not.
func (l FileList) Count() int {
	n := len(l.Files) + l.Omitted
	for _, sum := range l.Ignored {
		n += sum.Created + sum.Modified + sum.Deleted
	}
	return n
}

// Summary has a line for each sum of paths that are not listed.
func (l FileList) Summary() (lines []string) {
	if l.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("%d more new, untracked paths", l.Omitted))
	}
	for _, sum := range l.Ignored {
		lines = append(lines, fmt.Sprintf("%s, which git ignores: %d created, %d modified, %d deleted, %d bytes",
			undo.Quote(sum.Path), sum.Created, sum.Modified, sum.Deleted, sum.Bytes))
	}
	return lines
}

// IgnoredFiles sums up the changes in a folder that git ignores.
type IgnoredFiles struct {
	Path     string `json:"path"`
	Created  int    `json:"created"`
	Modified int    `json:"modified"`
	Deleted  int    `json:"deleted"`
	Bytes    int64  `json:"bytes" doc:"The size of those that are left."`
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
	Work        string `json:"work,omitempty" doc:"The digest of the work that was read. If the work is another by now, the verdict is refused."`
	KnowsOthers bool   `json:"knows_others,omitempty" doc:"Whether the person has seen changed_by_others. Otherwise an approval is refused once if something other than a task has changed the files since."`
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
