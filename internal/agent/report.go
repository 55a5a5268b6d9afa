package agent

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
)

// ReportVersion is the format of reports and transcripts.
const ReportVersion = 1

// An Outcome is how a session ended.
type Outcome string

// The outcomes.
const (
	Completed       Outcome = "completed"
	Incomplete      Outcome = "incomplete"
	BudgetExhausted Outcome = "budget_exhausted"
	TurnsExhausted  Outcome = "turns_exhausted"
	TimedOut        Outcome = "timed_out"
	InvalidOutput   Outcome = "invalid_output"
	Cancelled       Outcome = "cancelled"
	Failed          Outcome = "failed"
)

// A Report keeps apart what changed, what remit verified, what could not be
// checked, and what the model merely said.
type Report struct {
	Version int `json:"version"`
	// ID names the conversation, for a resume. Session is that of its records and requests.
	ID        string `json:"id"`
	Session   string `json:"session"`
	Workspace string `json:"workspace"`
	// Type and Sharing are set for a subagent.
	Type    string   `json:"type,omitempty"`
	Sharing *Sharing `json:"isolation,omitempty"`

	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"`
	// Outage is set if it failed because of the model's provider.
	Outage *gateway.Outage `json:"outage,omitempty"`
	// Verdict is "verified", "changed, not verified" or "unchanged, not verified".
	Verdict string `json:"verdict"`
	// Result is the agent's own words, which nothing has checked.
	Result string `json:"result"`
	// Output fits the output schema, and Outputs holds the required files' paths on the host.
	Output       json.RawMessage `json:"output"`
	Outputs      []string        `json:"outputs,omitempty"`
	Verification Verification    `json:"verification"`
	// Gaps lists the blocks, denials and refusals of actions that never succeeded.
	Gaps    []string        `json:"gaps"`
	Changes []record.Change `json:"changes"`
	// ChangedBy holds the IDs of the records that changed something, also subagents' and earlier runs'.
	ChangedBy []string `json:"changed_by,omitempty"`

	Records      []*record.Record `json:"records"`
	Instructions []Instruction    `json:"instructions"`
	Transcript   string           `json:"transcript"`
	Attempts     int              `json:"attempts"`
	Turns        int              `json:"turns"`
	Duration     int64            `json:"duration_ms"`
	// CheckRecords holds the IDs of the records that are not the agent's, but the setup's and the verification's.
	CheckRecords []string `json:"check_records,omitempty"`
	// BudgetUSD is the session's own limit, if it has one.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// CostUSD covers the subagents too, and Usage this session alone.
	CostUSD float64       `json:"cost_usd"`
	Usage   gateway.Usage `json:"usage"`
	// RuntimeCostUSD is the CLI's own figure for this conversation, since its first run.
	RuntimeCostUSD float64   `json:"runtime_cost_usd,omitempty"`
	Subagents      []*Report `json:"subagents"`

	// dir is the session's folder. A report that was read from JSON has none.
	dir string
	// firstChange is the ID of the first action of this run that changed the workspace. It is not in the JSON either.
	firstChange string
}

// A Status is the result of remit's own check.
type Status string

// The statuses.
const (
	Passed       Status = "passed"
	CheckFailed  Status = "failed"
	CheckBlocked Status = "blocked"
	NotRun       Status = "not_run"
)

// A Verification is remit's check of the final files.
type Verification struct {
	Status Status `json:"status"`
	// Reason says why it did not pass.
	Reason  string         `json:"reason,omitempty"`
	Command string         `json:"command,omitempty"`
	Record  string         `json:"record,omitempty"`
	Blocked []record.Block `json:"blocked,omitempty"`
	// Output is the end of what the command printed.
	Output string `json:"output,omitempty"`
}

// An Instruction is a text meant for the model, and where it came from.
type Instruction struct {
	Source string `json:"source"`
	// Kind is limits, persona, repository, skill, subagent, settings or prompt.
	Kind string `json:"kind"`
	// Passed is false for one that the model did not get. Note says why, or what of it was left out.
	Passed bool   `json:"passed"`
	Note   string `json:"note,omitempty"`
}

// Sharing says what a subagent had of its parent's.
type Sharing struct {
	Mode string `json:"mode"`
	// Worktree is where its changes are, if it made any in a worktree.
	Worktree string `json:"worktree,omitempty"`
	// Commit is the worktree's HEAD, if the subagent moved it.
	Commit    string   `json:"commit,omitempty"`
	Copied    []string `json:"copied"`
	Shared    []string `json:"shared"`
	Inherited []string `json:"inherited"`
	Separate  []string `json:"separate"`
}

// OK reports whether the agent completed, and no check failed or was blocked.
func (r *Report) OK() bool {
	return r.Outcome == Completed && (r.Verification.Status == Passed || r.Verification.Status == NotRun)
}

// NeverStarted reports whether the session failed before the agent got its prompt.
func (r *Report) NeverStarted() bool { return r.Outcome == Failed && r.Attempts == 0 }

// OutputDir returns the host's folder that the session knew as $REMIT_OUTPUT_DIR.
func (r *Report) OutputDir() string { return filepath.Join(filepath.Dir(r.Transcript), outputsPath) }

// Marshal returns the report as indented JSON, in which no list is null.
func (r *Report) Marshal() ([]byte, error) { return record.JSON(r.filled()) }

func (r *Report) filled() *Report {
	f := *r
	f.Gaps = append([]string{}, r.Gaps...)
	f.Changes = append([]record.Change{}, r.Changes...)
	f.Instructions = append([]Instruction{}, r.Instructions...)
	f.Records, f.Subagents = []*record.Record{}, []*Report{}
	for _, rec := range r.Records {
		f.Records = append(f.Records, rec.Filled())
	}
	for _, sub := range r.Subagents {
		f.Subagents = append(f.Subagents, sub.filled())
	}
	return &f
}

func verdictOf(r *Report) string {
	switch {
	case r.Verification.Status == Passed:
		return "verified"
	case len(r.Changes) > 0:
		return "changed, not verified"
	}
	return "unchanged, not verified"
}

// gapsOf lists the denials and blocks of each command that did not later succeed.
func gapsOf(r *Report) []string {
	var gaps []string
	succeeded := map[string]bool{}
	for _, rec := range slices.Backward(r.Records) {
		command := rec.Action.String()
		succeeded[command] = succeeded[command] || rec.Outcome == record.Succeeded
		if succeeded[command] {
			continue
		}
		var own []string
		for _, b := range rec.Blocked[:min(len(rec.Blocked), maxNamed)] {
			own = append(own, fmt.Sprintf("%.80q: blocked %s %s (%s)", command, b.Kind, b.Target, b.Restriction))
		}
		switch rec.Outcome {
		case record.ApprovalUnavailable, record.Held:
			own = append(own, fmt.Sprintf("%.80q: %s; remit approve %s", command, record.Headline(rec), rec.Approval.Request))
		case record.Failed:
			// A command's failure is the agent's to deal with, but it never hears of a server's.
			if rec.Decision.Source == tools.ServerSource {
				own = append(own, fmt.Sprintf("the MCP server %.80q: %s", command, record.Headline(rec)))
			}
		case record.Denied, record.Refused, record.Error:
			own = append(own, fmt.Sprintf("%.80q: %s", command, record.Headline(rec)))
		}
		own = slices.DeleteFunc(own, func(gap string) bool { return slices.Contains(gaps, gap) })
		gaps = append(own, gaps...)
	}
	return gaps
}
