package api

import (
	"encoding/json"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
)

// A State is where a task stands. docs/dispatcher.md draws the moves between them.
type State string

// The states.
const (
	Queued          State = "queued"
	Running         State = "running"
	WaitingApproval State = "waiting_approval"
	InReview        State = "in_review"
	NeedsHuman      State = "needs_human"
	Done            State = "done"
	Failed          State = "failed"
	Cancelled       State = "cancelled"
)

// States lists every state.
func States() []State {
	return []State{Queued, Running, WaitingApproval, InReview, NeedsHuman, Done, Failed, Cancelled}
}

// Ended reports whether the task is over.
func (s State) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// AtRest reports whether nothing more happens to the task unless somebody acts.
func (s State) AtRest() bool { return s.Ended() || s == NeedsHuman }

// The priorities. A lower number runs first.
const (
	FirstPriority   = 1
	DefaultPriority = 3
	LastPriority    = 4
)

// A NewTask is a submission.
type NewTask struct {
	Title    string          `json:"title,omitempty" doc:"One line of at most 200 characters. By default, the start of the prompt."`
	Prompt   string          `json:"prompt" doc:"At most 256 KiB."`
	Agent    string          `json:"agent"`
	Parent   string          `json:"parent,omitempty" doc:"The task that pays for this one, and whose cancellation ends it."`
	Priority int             `json:"priority,omitempty" doc:"From 1, which runs first, to 4. The default is 3."`
	Settings json.RawMessage `json:"settings,omitempty" doc:"Settings of the agent file that narrow the agent for this task."`
	Key      string          `json:"key,omitempty" doc:"Names the matter, in at most 200 characters. While a task with this key is open, that one is the answer, and none is made."`
}

// A TaskChange updates a task. What it leaves out stays.
type TaskChange struct {
	State    State  `json:"state,omitempty" doc:"cancelled stops the task and those below it; queued gives one at rest another attempt; done needs an approval of its current work."`
	Title    string `json:"title,omitempty"`
	Priority int    `json:"priority,omitempty"`
}

// A Task is a prompt for an agent, as lists show it.
type Task struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Agent    string `json:"agent"`
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty" doc:"Why it is in this state."`
	Priority int    `json:"priority"`
	Role     string `json:"role" doc:"That of its agent."`
	Waiting  bool   `json:"waiting,omitempty" doc:"Whether it waits for its children. It has no session meanwhile."`

	Key       string `json:"key,omitempty"`
	Duplicate bool   `json:"duplicate,omitempty" doc:"In the answer to a submission: this earlier task has its key, and none was made."`

	Project  string    `json:"project,omitempty"`
	Parent   string    `json:"parent,omitempty"`
	Root     string    `json:"root" doc:"The top task of its tree."`
	Schedule string    `json:"schedule,omitempty"`
	Due      time.Time `json:"due,omitzero" doc:"The time for which the schedule made it."`

	Workspace    string  `json:"workspace,omitempty" doc:"Its folder. Without one it gets an empty folder of its own."`
	Attempts     int     `json:"attempts"`
	MaxAttempts  int     `json:"max_attempts"`
	CostUSD      float64 `json:"cost_usd" doc:"Its attempts, its reviews and the tasks below it."`
	EstimatedUSD float64 `json:"estimated_usd,omitempty" doc:"The part of the cost that is an estimate."`
	BudgetUSD    float64 `json:"budget_usd,omitempty"`

	RetryAt time.Time `json:"retry_at,omitzero" doc:"Until when it waits for the provider of the model."`

	Submitter string    `json:"submitter,omitempty" doc:"The name of the submitter's token that made its tree, if one did."`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
}

// A TaskDetail is a task with all that has happened to it.
type TaskDetail struct {
	Task
	Prompt    string              `json:"prompt"`
	FollowUps []Comment           `json:"follow_ups,omitempty"`
	Settings  json.RawMessage     `json:"settings,omitempty"`
	Children  []Task              `json:"children"`
	Runs      []Run               `json:"runs"`
	Work      *Work               `json:"work,omitempty"`
	Reviews   []Review            `json:"reviews"`
	Findings  []Finding           `json:"findings"`
	Comments  []Comment           `json:"comments"`
	Requests  []*approval.Request `json:"requests" doc:"The approval requests that wait."`
}

// A TaskFilter selects a page of tasks, newest first.
type TaskFilter struct {
	State     State  `json:"state,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Parent    string `json:"parent,omitempty"`
	Root      string `json:"root,omitempty"`
	Schedule  string `json:"schedule,omitempty"`
	Submitter string `json:"submitter,omitempty"`
	// Query holds words, each of which must be in the title, the prompts, the reason or the ID, in any case.
	Query string `json:"q,omitempty"`
	// Since and Until bound the time of creation. Until is left out.
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
	Cursor string    `json:"cursor,omitempty"`
	Limit  int       `json:"limit,omitempty"`
}

// Tasks is a page of tasks.
type Tasks struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page, if there is one."`
}

// A RunKind says what a session was for.
type RunKind string

// The kinds of run.
const (
	AttemptRun RunKind = "attempt"
	ReviewRun  RunKind = "review"
)

// A Run is one agent session of a task.
type Run struct {
	Number  int       `json:"number"`
	Kind    RunKind   `json:"kind"`
	Attempt int       `json:"attempt"`
	Agent   string    `json:"agent"`
	Worker  string    `json:"worker" doc:"The daemon that ran it."`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitempty" doc:"That of its report, interrupted if its daemon was lost, or postponed if the provider of the model was unavailable."`
	Error   string    `json:"error,omitempty"`
	CostUSD float64   `json:"cost_usd"`
}

// Interrupted is the outcome of a run whose daemon was lost.
const Interrupted = "interrupted"

// Postponed is the outcome of a run that met an outage of the model's provider. It counts as no attempt.
const Postponed = "postponed"

// Records is a page of the records of a task's actions, oldest first.
type Records struct {
	Records []*record.Record `json:"records"`
	Next    int64            `json:"next,omitempty" doc:"The value of after for the next page, if there is one."`
}

// A NewComment is a remark on a task. The task's next attempt gets it.
type NewComment struct {
	Text string `json:"text" doc:"At most 32 KiB."`
}

// A Comment is a remark and its author.
type Comment struct {
	By      string    `json:"by"`
	Text    string    `json:"text"`
	Created time.Time `json:"created"`
}
