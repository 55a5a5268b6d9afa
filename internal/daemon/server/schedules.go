package server

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

func (s *server) addSchedules() {
	d := s.Dispatcher
	create(s, operation("POST /v1/schedules", "addSchedule", "Add a schedule"),
		func(ctx context.Context, c dispatch.Caller, in *submission[api.NewSchedule]) (created[api.Schedule], error) {
			schedule, err := d.AddSchedule(ctx, c, in.Body, in.Key)
			return created[api.Schedule]{"/v1/schedules/" + schedule.ID, schedule}, err
		})
	answer(s, operation("GET /v1/schedules", "listSchedules", "List the schedules"),
		func(ctx context.Context, c dispatch.Caller, _ *nothing) (api.Schedules, error) {
			return d.Schedules(ctx, c)
		})
	answer(s, operation("GET /v1/schedules/{id}", "getSchedule", "Get a schedule"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.Schedule, error) {
			return d.Schedule(ctx, c, in.ID)
		})
	answer(s, operation("PATCH /v1/schedules/{id}", "changeSchedule", "Edit, pause or resume a schedule"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[api.ScheduleChange]) (api.Schedule, error) {
			return d.ChangeSchedule(ctx, c, in.ID, in.Body)
		})
	route(s, operation("DELETE /v1/schedules/{id}", "deleteSchedule", "Delete a schedule"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (nothing, error) {
			return nothing{}, d.DeleteSchedule(ctx, c, in.ID)
		})
	create(s, operation("POST /v1/schedules/{id}/trigger", "triggerSchedule", "Submit a schedule's task now"),
		func(ctx context.Context, c dispatch.Caller, in *keyedChange[*nothing]) (created[api.Task], error) {
			return createdTask(d.Trigger(ctx, c, in.ID, in.Key))
		})
}
