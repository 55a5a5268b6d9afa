package server_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestSubmitterHasOnlyItsOwnTasks(t *testing.T) {
	admin := newFixture(t)
	submitter := admin.as(api.Submitter)
	const keyed = `{"agent":"echo","prompt":"hello","key":"same"}`
	other := decode[api.Task](admin.call(201, "POST /v1/tasks", keyed, "Idempotency-Key: same")).ID
	own := decode[api.Task](submitter.call(201, "POST /v1/tasks", keyed, "Idempotency-Key: same")).ID
	below := decode[api.Task](admin.call(201, "POST /v1/tasks", `{"agent":"echo","prompt":"hello","parent":"`+own+`"}`)).ID
	submitter.call(201, "POST /v1/tasks", keyed).has(own).has(`"duplicate":true`)
	submitter.call(422, "POST /v1/tasks", `{"agent":"echo","prompt":"hello","parent":"`+other+`"}`)

	for _, query := range []string{"", "?q=hello", "?submitter=admin"} {
		if tasks := decode[api.Tasks](submitter.call(200, "GET /v1/tasks"+query, "")).Tasks; len(tasks) != 2 || tasks[0].ID != below || tasks[1].ID != own {
			t.Errorf("%q lists %+v", query, tasks)
		}
	}
	for _, part := range []string{"", "/events", "/records", "/diff"} {
		submitter.call(200, "GET /v1/tasks/"+below+part, "")
		submitter.call(404, "GET /v1/tasks/"+other+part, "")
	}
	submitter.call(404, "GET /v1/events?root="+other, "")
	submitter.call(403, "PATCH /v1/tasks/"+own, `{"state":"done"}`)
	submitter.call(403, "POST /v1/tasks/"+own+"/verdict", `{"decision":"approve"}`)
	submitter.call(403, "POST /v1/approvals/any/approve", "")

	// Every other route that reads is closed, one that is added later too.
	open := []string{"/healthz", "/openapi.json", "/v1/me", "/v1/tasks", "/v1/projects"}
	doc := decode[struct {
		Paths map[string]struct{ Get *struct{} }
	}](admin.call(200, "GET /openapi.json", ""))
	for path, methods := range doc.Paths {
		status := 403
		if slices.Contains(open, path) {
			status = 200
		} else if strings.HasPrefix(path, "/v1/tasks/") || strings.HasPrefix(path, "/v1/projects/") {
			status = 404
		}
		if methods.Get != nil {
			submitter.call(status, "GET "+regexp.MustCompile(`{\w+}`).ReplaceAllString(path, other), "")
		}
	}
}
