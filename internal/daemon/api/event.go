package api

import (
	"time"

	"github.com/remit/remit/internal/agent"
)

// An EventType says which field of an [Event] is set.
type EventType string

// The types of event.
const (
	TaskEvent    EventType = "task"
	RunEvent     EventType = "run"
	StepEvent    EventType = "step"
	RecordEvent  EventType = "record" // a Step that holds a record
	RequestEvent EventType = "request"
	ReviewEvent  EventType = "review"
	CommentEvent EventType = "comment"
)

// An Event is something that happened to a task.
type Event struct {
	ID     int64     `json:"id" doc:"Grows with every event, in the order of their commits."`
	Type   EventType `json:"type"`
	Time   time.Time `json:"time"`
	TaskID string    `json:"task_id"`

	Task    *Task        `json:"task,omitempty" doc:"The task after a change."`
	Run     *Run         `json:"run,omitempty" doc:"A run that began or ended."`
	Step    *agent.Event `json:"step,omitempty"`
	Request *Request     `json:"request,omitempty"`
	Review  *Review      `json:"review,omitempty"`
	Comment *Comment     `json:"comment,omitempty"`
}

// An EventFilter selects the events after one, of a task, of a tree, or of all.
type EventFilter struct {
	After      int64
	Task, Root string
	Type       EventType
	Limit      int
}

// Events is a page of events, oldest first.
type Events struct {
	Events []Event `json:"events"`
	Next   int64   `json:"next,omitempty" doc:"The value of after for the next page, if there is one."`
}
