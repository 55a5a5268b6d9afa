package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

type projectQuery struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

type projectRemoval struct {
	ID    string `path:"id"`
	Force bool   `query:"force" doc:"Remove it although it runs, or has work that no export holds."`
}

func (s *server) addProjects() {
	d := s.Dispatcher
	create(s, operation("POST /v1/projects", "addProject", "Start a coding task in a private clone of a repository"),
		func(ctx context.Context, c dispatch.Caller, in *submission[api.NewProject]) (created[api.Project], error) {
			project, err := d.AddProject(ctx, c, in.Body, in.Key)
			return created[api.Project]{"/v1/projects/" + project.ID, project}, err
		})
	answer(s, operation("GET /v1/projects", "listProjects", "List projects, newest first"),
		func(ctx context.Context, c dispatch.Caller, in *projectQuery) (api.Projects, error) {
			return d.Projects(ctx, c, api.ProjectFilter(*in))
		})
	answer(s, operation("GET /v1/projects/{id}", "getProject", "Get a project"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (api.Project, error) {
			return d.Project(ctx, c, in.ID)
		})

	const patchType = "text/x-diff"
	diff := operation("GET /v1/projects/{id}/diff", "getProjectDiff", "Get a project's work as a patch")
	route(s, respondWith(diff, "A patch that git apply takes", patchType, &huma.Schema{Type: "string"}),
		func(ctx context.Context, c dispatch.Caller, in *byID) (attachment, error) {
			patch, err := d.ProjectDiff(ctx, c, in.ID)
			return attachment{patchType, "attachment; filename=project.patch", patch}, err
		})

	answer(s, operation("POST /v1/projects/{id}/follow-up", "followUpProject", "Resume a project's session with a further prompt"),
		func(ctx context.Context, c dispatch.Caller, in *keyedChange[api.FollowUp]) (api.Project, error) {
			return d.FollowUp(ctx, c, in.ID, in.Body, in.Key)
		})
	answer(s, operation("POST /v1/projects/{id}/stop", "stopProject", "Stop a project, and keep its work"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[*nothing]) (api.Project, error) {
			return d.StopProject(ctx, c, in.ID)
		})
	answer(s, operation("POST /v1/projects/{id}/export", "exportProject", "Make a project's work a branch in its source"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[*api.NewExport]) (api.Project, error) {
			return d.Export(ctx, c, in.ID, orEmpty(in.Body))
		})
	route(s, operation("DELETE /v1/projects/{id}", "removeProject", "Remove a project with its clone and its commits"),
		func(ctx context.Context, c dispatch.Caller, in *projectRemoval) (nothing, error) {
			return nothing{}, d.RemoveProject(ctx, c, in.ID, in.Force)
		})
}
