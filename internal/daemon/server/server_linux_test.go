package server_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestEveryRouteNeedsAToken(t *testing.T) {
	f := newFixture(t)
	got := f.call(200, "GET /openapi.json", "").has(`"security":[{"bearer":[]}]`)
	for _, unwanted := range []string{"$schema", "https://", "...}"} {
		if strings.Contains(got.body, unwanted) {
			t.Errorf("the document holds %q", unwanted)
		}
	}
	doc := decode[struct {
		Paths map[string]map[string]struct{ Summary string }
	}](got)
	for _, path := range []string{"/healthz", "/metrics", "/openapi.json", "/mcp", "/v1/events", "/v1/tasks/{id}/outputs/{name}"} {
		if doc.Paths[path] == nil {
			t.Errorf("the document lacks %s", path)
		}
	}
	for path, methods := range doc.Paths {
		for method, op := range methods {
			route := strings.ToUpper(method) + " " + regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "x")
			if op.Summary == "" {
				t.Errorf("%s has no summary", route)
			}
			if route == "POST /v1/repos/x/events" {
				f.call(401, route, "{}").has("not signed")
				continue
			}
			for token, want := range map[string]string{"": "Bearer", "wrong": `Bearer error="invalid_token"`} {
				f.token = token
				if got := f.call(401, route, "{").header.Get("WWW-Authenticate"); got != want {
					t.Errorf("%s: the challenge is %q", route, got)
				}
			}
		}
	}
}

func TestRoles(t *testing.T) {
	admin := newFixture(t)
	viewer, operator := admin.as(api.Viewer), admin.as(api.Operator)
	viewer.call(200, "GET /v1/me", "").has(`{"name":"viewer","role":"viewer"}`)
	viewer.call(403, "POST /v1/tasks", newTask)
	id := operator.submit()
	viewer.call(200, "GET /v1/tasks/"+id, "")
	viewer.call(403, "PATCH /v1/tasks/"+id, `{"state":"cancelled"}`)
	operator.call(403, "PATCH /v1/tasks/"+id, `{"state":"done"}`)
	operator.call(403, "DELETE /v1/agents/echo", "")
	operator.call(403, "POST /v1/tokens", `{"name":"more","role":"administrator"}`)
	admin.call(200, "DELETE /v1/tokens/viewer", "")
	viewer.call(401, "GET /v1/me", "")
}

func TestProblems(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("x", 100_000)
	for _, c := range []struct {
		status            int
		route, body, want string
	}{
		{404, "GET /docs", "", "/openapi.json"},
		{404, "GET /v1/tasks/none", "", "none"},
		{404, "GET /v1/tasks/none/events", "", "none"},
		{404, "GET /v1/tasks/none/outputs/a/b.txt", "", "none"},
		{404, "GET /v1/events?task=none", "", "none"},
		{404, "POST /v1/approvals/none/approve", "", "none"},
		{404, "POST /v1/approvals/none/refuse", `{"note":"no"}`, "none"},
		{404, "POST /v1/approvals/none/revoke", "{}", "none"},
		{405, "DELETE /v1/tasks", "", "GET, HEAD, POST"},
		{405, "GET /mcp", "", "POST"},
		{400, "POST /mcp", "{}", "Accept"},
		{400, "POST /v1/tasks", "", "body is required"},
		{400, "POST /v1/tasks", `{"prompt":"` + long, "body: "},
		{400, "GET /v1/tasks?a=%zz", "", "query"},
		{422, "POST /v1/tasks", `{"prompt":"` + long + `"}`, "agent"},
		{422, "POST /v1/tasks", `{"agent":"echo","prompt":"p","budget":1}`, "body.budget"},
		{422, "POST /v1/tasks", `{"agent":"echo","prompt":"p","` + long + `":1}`, "unexpected property"},
		{422, "POST /v1/tasks", `{"agent":"echo","prompt":"p","priority":"high"}`, "body.priority"},
		{422, "POST /v1/approvals/none/revoke", `{"scope":"once"}`, "body.scope"},
		{422, "GET /v1/tasks?status=done", "", "query.status"},
		{422, "GET /v1/tasks?state=asleep", "", "needs_human"},
		{422, "GET /v1/tasks?state=done&state=failed", "", "once"},
		{422, "GET /v1/tasks?limit=501", "", "500"},
		{422, "GET /v1/events?after=soon", "", "soon"},
	} {
		f.call(c.status, c.route, c.body).has(c.want)
	}
	f.call(415, "POST /v1/tasks", newTask, "Content-Type: text/xml").has("application/json")
	f.call(201, "POST /v1/tasks", newTask, "Content-Type: application/x-www-form-urlencoded")
}

func TestBodyLimit(t *testing.T) {
	f := newFixture(t)
	full := newTask + strings.Repeat(" ", api.MaxBody-len(newTask))
	f.call(201, "POST /v1/tasks", full)
	for _, route := range []string{"POST /v1/tasks", "PUT /v1/agents/echo", "POST /mcp"} {
		f.call(413, route, full+full).has("1048576")
		ofUnknownLength := io.MultiReader(strings.NewReader(full + " "))
		f.send(413, f.request(route, ofUnknownLength))
	}
}

func TestADatabaseFailureIsLoggedAndNotShown(t *testing.T) {
	f := newFixture(t)
	f.must(f.db.Close())
	got := f.call(503, "GET /healthz", "")
	if got.header.Get("Retry-After") == "" || strings.Contains(got.body, "closed") || !strings.Contains(f.log.String(), "closed") {
		t.Errorf("got %v %s\nlog: %s", got.header, got.body, f.log)
	}
}

func TestListsAreNeverNull(t *testing.T) {
	f := newFixture(t)
	task := "/v1/tasks/" + f.submit()
	for _, path := range []string{"/v1/tasks?state=done", "/v1/approvals", "/v1/schedules", "/v1/spend", task, task + "/records", task + "/events?after=99"} {
		if got := f.call(200, "GET "+path, "").has(":[]"); strings.Contains(got.body, "null") {
			t.Errorf("%s: %s", path, got.body)
		}
	}
}

func TestARepeatMakesNothingNew(t *testing.T) {
	f := newFixture(t)
	schedule := `{"cron":"@daily","task":` + newTask + `}`
	trigger := f.call(201, "POST /v1/schedules", schedule).header.Get("Location") + "/trigger"
	for path, body := range map[string]string{"/v1/tasks": newTask, "/v1/schedules": schedule, trigger: ""} {
		first := f.call(201, "POST "+path, body, "Idempotency-Key: "+path).header.Get("Location")
		if again := f.call(201, "POST "+path, body, "Idempotency-Key: "+path).header.Get("Location"); again != first {
			t.Errorf("%s made %s and then %s", path, first, again)
		}
		f.call(200, "GET "+first, "")
	}
	f.call(422, "POST /v1/tasks", `{"agent":"echo","prompt":"other"}`, "Idempotency-Key: /v1/tasks")
	f.call(204, "DELETE "+strings.TrimSuffix(trigger, "/trigger"), "")
}

func TestPaging(t *testing.T) {
	f := newFixture(t)
	var want, got []string
	for range 5 {
		want = slices.Insert(want, 0, f.submit())
	}
	next := ""
	for range 3 {
		page := decode[api.Tasks](f.call(200, "GET /v1/tasks?limit=2&cursor="+next, ""))
		for _, task := range page.Tasks {
			got = append(got, task.ID)
		}
		next = page.Next
	}
	if !slices.Equal(got, want) || next != "" {
		t.Errorf("got %q and the cursor %q, want %q", got, next, want)
	}
}

func TestMetricsAndLogs(t *testing.T) {
	f := newFixture(t)
	f.call(200, "GET /v1/tasks/"+f.submit(), "")
	f.call(404, "GET /"+f.token, "")
	f.call(200, "GET /metrics", "").
		has(`remit_tasks{state="queued"} 1`).
		has(`remit_http_requests_total{method="GET",route="/v1/tasks/{id}",status="200"} 1`).
		has(`remit_http_request_duration_seconds_bucket{method="POST",route="/v1/tasks",le="+Inf"} 1`)
	log := f.log.String()
	for _, want := range []string{
		`"INFO","msg":"request","method":"POST","route":"/v1/tasks","status":201,.*"caller":"admin"`,
		`"DEBUG","msg":"request","method":"GET","route":"/v1/tasks/{id}"`,
	} {
		if !regexp.MustCompile(want).MatchString(log) {
			t.Errorf("no %s in %s", want, log)
		}
	}
	if strings.Contains(log, f.token) {
		t.Errorf("the token is in the log: %s", log)
	}
}
