package server

import (
	"context"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// A submission is a request that is safe to repeat under its key.
type submission[Body any] struct {
	Key  string `header:"Idempotency-Key" doc:"A repeat under this key gets the first answer. At most 200 characters."`
	Body Body
}

// A keyedChange is a request on something that exists, which is safe to repeat under its key.
type keyedChange[Body any] struct {
	ID   string `path:"id"`
	Key  string `header:"Idempotency-Key" doc:"A repeat under this key changes nothing more. At most 200 characters."`
	Body Body
}

type taskQuery struct {
	State     api.State `query:"state" enum:"queued,running,waiting_approval,in_review,needs_human,done,failed,cancelled"`
	Agent     string    `query:"agent"`
	Parent    string    `query:"parent"`
	Root      string    `query:"root"`
	Schedule  string    `query:"schedule"`
	Submitter string    `query:"submitter" doc:"A submitter always gets only its own."`
	Query     string    `query:"q" maxLength:"1000" doc:"Words, each of which must be in the title, the prompts, the reason or the ID, in any case."`
	Since     time.Time `query:"since" doc:"Only those created at this time or later."`
	Until     time.Time `query:"until" doc:"Only those created before this time."`
	Cursor    string    `query:"cursor" doc:"The next of the page before."`
	Limit     int       `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

func createdTask(task api.Task, err error) (created[api.Task], error) {
	return created[api.Task]{"/v1/tasks/" + task.ID, task}, err
}

func (s *server) addTasks() {
	d := s.Dispatcher
	create(s, operation("POST /v1/tasks", "submitTask", "Submit a task"),
		func(ctx context.Context, c dispatch.Caller, in *submission[api.NewTask]) (created[api.Task], error) {
			return createdTask(d.Submit(ctx, c, in.Body, in.Key))
		})
	answer(s, operation("GET /v1/tasks", "listTasks", "List tasks, newest first"),
		func(ctx context.Context, c dispatch.Caller, in *taskQuery) (api.Tasks, error) {
			return d.Tasks(ctx, c, api.TaskFilter(*in))
		})
	answer(s, operation("GET /v1/tasks/{id}", "getTask", "Get a task with its runs, work, reviews and comments"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.TaskDetail, error) {
			return d.Task(ctx, c, in.ID)
		})
	answer(s, operation("PATCH /v1/tasks/{id}", "changeTask", "Change a task's state, title or priority"),
		func(ctx context.Context, c dispatch.Caller, in *keyedChange[api.TaskChange]) (api.Task, error) {
			return d.Change(ctx, c, in.ID, in.Body, in.Key)
		})
	create(s, operation("POST /v1/tasks/{id}/comments", "commentOnTask", "Comment on a task"),
		func(ctx context.Context, c dispatch.Caller, in *keyedChange[api.NewComment]) (created[api.Comment], error) {
			comment, err := d.Comment(ctx, c, in.ID, in.Body, in.Key)
			return created[api.Comment]{"/v1/tasks/" + in.ID, comment}, err
		})
	answer(s, operation("POST /v1/tasks/{id}/verdict", "judgeTask", "Approve or reject a task's work"),
		func(ctx context.Context, c dispatch.Caller, in *keyedChange[api.NewVerdict]) (api.Task, error) {
			return d.Judge(ctx, c, in.ID, in.Body, in.Key)
		})
}
