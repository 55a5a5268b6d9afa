package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

// ask goes past the network, and wants a fault of the request never to pass for one of the daemon.
func (f fixture) ask(route, body string) *httptest.ResponseRecorder {
	f.Helper()
	w := httptest.NewRecorder()
	f.web.Config.Handler.ServeHTTP(w, f.request(route, strings.NewReader(body), "Accept: application/json, text/event-stream"))
	var p api.Problem
	switch {
	case w.Code >= 500 || strings.Contains(w.Body.String(), "cannot use its database") || !json.Valid(w.Body.Bytes()):
		f.Fatalf("%s %q: %d %s", route, body, w.Code, w.Body)
	case w.Code >= 400 && (json.Unmarshal(w.Body.Bytes(), &p) != nil || p.Status != w.Code || p.Detail == "" || strings.Contains(p.Detail, "\n")):
		f.Fatalf("%s %q: not a problem of one line: %s", route, body, w.Body)
	}
	return w
}

// FuzzBody also wants a body that is refused to change no task.
func FuzzBody(z *testing.F) {
	f := serve(z)
	task := "/v1/tasks/" + f.submit()
	// Projects and agents are left out, as their bodies can name other hosts.
	routes := []string{"POST /v1/tasks", "PATCH " + task, "POST " + task + "/comments", "POST " + task + "/verdict", "POST /v1/schedules", "POST /v1/tokens", "POST /v1/approvals/x/approve"}
	for i, body := range []string{
		`{"agent":"echo","prompt":"a","title":"b","priority":1,"parent":"","settings":{"max_turns":1,"timeout":"1m","output_schema":{"type":"object"}}}`,
		`{"state":"queued","title":"a","priority":2}`, `{"text":"a"}`, `{"decision":"reject","notes":"a","findings":[{"summary":"b"}],"work":"c"}`,
		`{"cron":"@daily","zone":"UTC","catch_up":"all","task":` + newTask + `}`, `{"name":"a","role":"viewer"}`, `{"scope":"once","for":"7d","note":"a"}`,
	} {
		z.Add(uint8(i), body)
	}
	z.Fuzz(func(t *testing.T, route uint8, body string) {
		f.TB = t
		before, err := f.db.Read(t.Context()).LastEvent()
		f.must(err)
		w := f.ask(routes[int(route)%len(routes)], body)
		if after, err := f.db.Read(t.Context()).LastEvent(); err != nil || w.Code >= 400 && after != before {
			t.Fatalf("%q got %d, and made %d events (%v)", body, w.Code, after-before, err)
		}
	})
}

func FuzzToolInput(z *testing.F) {
	f := serve(z)
	tools := []string{"create_task", "get_task", "list_tasks", "update_task", "comment_task", "get_diff", "get_records", "get_log", "list_projects", "follow_up_project"}
	for i, input := range []string{newTask, `null`, `{"state":"done","cursor":"a"}`, `{"id":"a","priority":9}`, `{"text":""}`, `{}`, `{"after":-1}`, `[]`} {
		z.Add(uint8(i), input)
	}
	z.Fuzz(func(t *testing.T, tool uint8, input string) {
		f.TB = t
		if json.Valid([]byte(input)) {
			f.ask("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tools[int(tool)%len(tools)]+`","arguments":`+input+`}}`)
		}
	})
}

// FuzzCursor wants the pages from any cursor on to hold exactly the tasks before it.
func FuzzCursor(z *testing.F) {
	f := serve(z)
	ids := []string{f.submit(), f.submit(), f.submit()}
	slices.Sort(ids)
	slices.Reverse(ids)
	for _, cursor := range []string{"", "z", "\x00", "\xff", "' OR 1 --"} {
		z.Add(cursor, uint8(1))
	}
	z.Fuzz(func(t *testing.T, cursor string, limit uint8) {
		f.TB = t
		asText := strings.ReplaceAll(strings.ToValidUTF8(cursor, "\uFFFD"), "\x00", "\uFFFD")
		want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return cursor != "" && id >= asText })
		var got []string
		for page := (api.Tasks{Next: cursor}); len(got) <= len(ids); {
			w := f.ask("GET /v1/tasks?limit="+strconv.Itoa(int(limit)+1)+"&cursor="+url.QueryEscape(page.Next), "")
			if w.Code != http.StatusOK {
				t.Fatalf("%q got %s", cursor, w.Body)
			}
			page = decode[api.Tasks](reply{fixture: f, body: w.Body.String()})
			for _, task := range page.Tasks {
				got = append(got, task.ID)
			}
			if page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("from %q come %q, want %q", cursor, got, want)
		}
	})
}
