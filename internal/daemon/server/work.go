package server

import (
	"context"
	"encoding/json"
	"mime"
	"path"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

type reportQuery struct {
	ID  string `path:"id"`
	Run int    `query:"run" minimum:"0" doc:"A run's number. By default, the latest attempt that has a report."`
}

type outputPath struct {
	ID   string `path:"id"`
	Name string `path:"name" doc:"It may hold slashes."`
}

// An attachment is saved by a browser and never shown, since an agent wrote it.
type attachment struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

// addWork adds the routes for what a task has produced.
func (s *server) addWork() {
	d := s.Dispatcher
	answer(s, operation("GET /v1/tasks/{id}/diff", "getDiff", "Get what a task changed in its folder"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.Diff, error) {
			return d.Diff(ctx, c, in.ID)
		})
	answer(s, operation("GET /v1/tasks/{id}/activity", "getActivity", "Get the commands and subagents that a task runs now"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.Activity, error) {
			return d.Activity(ctx, c, in.ID)
		})
	answer(s, operation("GET /v1/tasks/{id}/report", "getReport", "Get the report of a run"),
		func(ctx context.Context, c dispatch.Caller, in *reportQuery) (json.RawMessage, error) {
			return d.Report(ctx, c, in.ID, in.Run)
		})
	answer(s, operation("GET /v1/tasks/{id}/records", "listRecords", "List the records of a task's actions, oldest first"),
		func(ctx context.Context, c dispatch.Caller, in *eventQuery) (api.Records, error) {
			return d.Records(ctx, c, in.ID, in.After, in.Limit)
		})

	const binary = "application/octet-stream"
	download := operation("GET /v1/tasks/{id}/outputs/{name...}", "getOutput", "Download an output file")
	route(s, respondWith(download, "The file", binary, &huma.Schema{Type: "string", Format: "binary"}),
		func(ctx context.Context, c dispatch.Caller, in *outputPath) (attachment, error) {
			data, err := d.Output(ctx, c, in.ID, in.Name)
			disposition := mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(in.Name)})
			return attachment{binary, disposition, data}, err
		})
}
