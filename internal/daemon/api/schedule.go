package api

import "time"

// A CatchUp says what becomes of the due times that no daemon was up for.
type CatchUp string

// The catch-up rules.
const (
	CatchUpLatest CatchUp = "latest"
	CatchUpAll    CatchUp = "all"
	CatchUpNone   CatchUp = "none"
)

// A NewSchedule submits a task again and again.
type NewSchedule struct {
	Cron    string  `json:"cron" doc:"Five fields, or six with the seconds first, or a name such as @daily."`
	Zone    string  `json:"zone,omitempty" doc:"An IANA time zone. The default is UTC."`
	CatchUp CatchUp `json:"catch_up,omitempty" doc:"For missed due times: latest (the default) runs the last, all runs the last 100, none runs none."`
	Task    NewTask `json:"task"`
}

// A Schedule is a kept [NewSchedule].
type Schedule struct {
	ID string `json:"id"`
	NewSchedule
	Paused    bool      `json:"paused"`
	Next      time.Time `json:"next,omitzero" doc:"The first due time that it has not dealt with. With an error, that has passed."`
	Last      time.Time `json:"last,omitzero" doc:"The latest due time that made a task."`
	Error     string    `json:"error,omitempty" doc:"Why the latest due time made no task."`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
}

// A ScheduleChange pauses a schedule, or lets it go on from now.
type ScheduleChange struct {
	Paused bool `json:"paused"`
}

// Schedules is every schedule, oldest first.
type Schedules struct {
	Schedules []Schedule `json:"schedules"`
}
