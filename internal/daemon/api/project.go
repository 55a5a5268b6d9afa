package api

import (
	"encoding/json"
	"time"
)

// A NewProject asks for a coding task in a private clone of a repository.
type NewProject struct {
	Repo     string          `json:"repo" doc:"An absolute path on the daemon's machine, or a git URL without a password."`
	Branch   string          `json:"branch,omitempty" doc:"The branch to start from. By default, the repository's own."`
	Prompt   string          `json:"prompt" doc:"At most 256 KiB."`
	Agent    string          `json:"agent" doc:"An agent of the role coder. The clone takes the place of its workspace."`
	Title    string          `json:"title,omitempty"`
	Parent   string          `json:"parent,omitempty"`
	Priority int             `json:"priority,omitempty"`
	Settings json.RawMessage `json:"settings,omitempty" doc:"As for a task, but for workspace."`
	Key      string          `json:"key,omitempty" doc:"As for a task."`
}

// Task returns the task that works in the project.
func (n NewProject) Task() NewTask {
	return NewTask{Title: n.Title, Prompt: n.Prompt, Agent: n.Agent, Parent: n.Parent, Priority: n.Priority, Settings: n.Settings, Key: n.Key}
}

// A Project is a private clone, and the task that works in it.
type Project struct {
	ID        string `json:"id"`
	Task      string `json:"task" doc:"The ID of its task."`
	Title     string `json:"title"`
	Agent     string `json:"agent"`
	State     State  `json:"state" doc:"That of its task."`
	Duplicate bool   `json:"duplicate,omitempty" doc:"As for a task."`

	Repo      string `json:"repo"`
	Branch    string `json:"branch" doc:"The source's branch that it starts from."`
	OwnBranch string `json:"own_branch" doc:"Its branch in the clone, and the default name of an export."`
	Base      string `json:"base,omitempty" doc:"The commit of that branch that its work builds on, once it is cloned."`
	Head      string `json:"head,omitempty" doc:"The commit that holds its work."`

	SideWork    []SideWork   `json:"side_work,omitempty" doc:"What the clone holds beside its branch."`
	Export      *Export      `json:"export,omitempty" doc:"Its latest export."`
	Unexported  bool         `json:"unexported" doc:"Whether an attempt that has ended left work that no export holds."`
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	Issue       int          `json:"issue,omitempty" doc:"The number of the issue that started it."`
	// NoFollowUp is only in the answer for one project.
	NoFollowUp string `json:"no_follow_up,omitempty" doc:"Why a follow-up would be refused now, such as a spent budget."`

	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
}

// SideWork is a commit that a project's branch does not hold: that of another branch,
// a tag or a stash, or the files of a stopped rebase or merge.
type SideWork struct {
	Branch   string `json:"branch" doc:"Its own branch, or one that remit named after the commit."`
	Commit   string `json:"commit"`
	Subject  string `json:"subject"`
	Exported bool   `json:"exported"`
}

// A ProjectFilter selects a page of projects, newest first.
type ProjectFilter struct {
	Cursor string `json:"cursor,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

// Projects is a page of projects.
type Projects struct {
	Projects []Project `json:"projects"`
	Next     string    `json:"next,omitempty"`
}

// A FollowUp is a further prompt for a project's session.
type FollowUp struct {
	Prompt     string `json:"prompt" doc:"At most 32 KiB."`
	UpdateBase bool   `json:"update_base,omitempty" doc:"First merge the source's branch as it is now, and what others have pushed to the project's own."`
}

// A NewExport asks for a project's work as a branch in its source.
type NewExport struct {
	Branch string `json:"branch,omitempty" doc:"By default, that of the latest export, or else the project's own. Only a branch that this project made is ever moved."`
	Side   string `json:"side,omitempty" doc:"The branch of the side work to export, in place of the project's own. Nothing has verified or reviewed it."`
	Force  bool   `json:"force,omitempty" doc:"Export although the task is not done."`
}

// An Export is a branch that a project made in its source.
type Export struct {
	Branch  string    `json:"branch"`
	Commit  string    `json:"commit"`
	By      string    `json:"by"`
	Created time.Time `json:"created"`
}
