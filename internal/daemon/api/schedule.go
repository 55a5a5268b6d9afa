package api

import (
	"encoding/json"
	"time"
)

// A CatchUp says what becomes of the due times that no daemon was up for.
type CatchUp string

// The catch-up rules.
const (
	CatchUpLatest CatchUp = "latest"
	CatchUpAll    CatchUp = "all"
	CatchUpNone   CatchUp = "none"
)

// A NewSchedule submits a task, or starts a project, again and again.
type NewSchedule struct {
	Cron    string      `json:"cron" doc:"Five fields, or six with the seconds first, or a name such as @daily."`
	Zone    string      `json:"zone,omitempty" doc:"An IANA time zone. The default is UTC."`
	CatchUp CatchUp     `json:"catch_up,omitempty" doc:"For missed due times: latest (the default) runs the last, all runs the last 100, none runs none."`
	Task    NewTask     `json:"task,omitzero" required:"false" doc:"Give this, or project."`
	Project *NewProject `json:"project,omitempty" doc:"Each due time starts it on a fresh checkout."`
}

// A Schedule is a kept [NewSchedule].
type Schedule struct {
	ID string `json:"id"`
	NewSchedule
	Paused    bool      `json:"paused"`
	Next      time.Time `json:"next,omitzero" doc:"The first due time that it has not dealt with. With an error, that has passed."`
	Last      time.Time `json:"last,omitzero" doc:"The latest due time that made a task."`
	Error     string    `json:"error,omitempty" doc:"Why the latest due time made no task."`
	LastTask  *Task     `json:"last_task,omitempty" doc:"Its newest task, whether a due time or a person made that."`
	WaitsFor  string    `json:"waits_for,omitempty" doc:"Its task that has not come to rest. Due times meanwhile count as missed."`
	Warning   string    `json:"warning,omitempty" doc:"Why the next due time will make no task, as far as that is known."`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
}

// Work returns what the schedule submits, without a project's repository.
func (n NewSchedule) Work() NewTask {
	if n.Project != nil {
		return n.Project.Task()
	}
	return n.Task
}

// A ScheduleChange edits a schedule. What it leaves out stays.
type ScheduleChange struct {
	Paused  *bool          `json:"paused,omitempty" doc:"False lets it go on from now."`
	Cron    string         `json:"cron,omitempty"`
	Zone    string         `json:"zone,omitempty"`
	CatchUp CatchUp        `json:"catch_up,omitempty"`
	Task    *WorkChange    `json:"task,omitempty"`
	Project *ProjectChange `json:"project,omitempty"`
}

// A WorkChange edits what a schedule submits.
type WorkChange struct {
	Title    *string         `json:"title,omitempty" doc:"Empty for the start of the prompt."`
	Prompt   string          `json:"prompt,omitempty"`
	Agent    string          `json:"agent,omitempty"`
	Priority int             `json:"priority,omitempty"`
	Settings json.RawMessage `json:"settings,omitempty" doc:"They replace all earlier settings."`
}

// A ProjectChange edits the project that a schedule starts.
type ProjectChange struct {
	WorkChange
	Repo   string  `json:"repo,omitempty"`
	Branch *string `json:"branch,omitempty" doc:"Empty for the repository's own."`
}

// Schedules is every schedule, oldest first.
type Schedules struct {
	Schedules []Schedule `json:"schedules"`
}
