package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

type stream struct {
	fixture
	lines *bufio.Scanner
}

func (f fixture) follow(query string, headers ...string) stream {
	f.Helper()
	response, err := f.web.Client().Do(f.request("GET /v1/events"+query, nil, headers...))
	f.must(err)
	f.Cleanup(func() { response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); kind != "text/event-stream" {
		f.Fatalf("got %s, %s", response.Status, kind)
	}
	return stream{f, bufio.NewScanner(response.Body)}
}

// next returns the next event, or nil at the end.
func (s stream) next() *api.Event {
	s.Helper()
	var frame string
	for s.lines.Scan() {
		frame += s.lines.Text() + "\n"
		if data, ok := strings.CutPrefix(s.lines.Text(), "data: "); ok {
			var event api.Event
			s.must(json.Unmarshal([]byte(data), &event))
			if !strings.Contains(frame, fmt.Sprintf("id: %d\nevent: %s\n", event.ID, event.Type)) {
				s.Errorf("the frame is %q", frame)
			}
			return &event
		}
	}
	s.must(s.lines.Err())
	return nil
}

func (s stream) wantTask(id string) int64 {
	s.Helper()
	event := s.next()
	if event == nil || event.TaskID != id {
		s.Fatalf("got %+v, want an event of %s", event, id)
	}
	return event.ID
}

func TestWhereAStreamStarts(t *testing.T) {
	f := newFixture(t)
	first := f.submit()
	fromNow := f.follow("")
	second := f.submit()
	fromNow.wantTask(second)
	seen := f.follow("?after=0").wantTask(first)
	f.follow("?after=0", fmt.Sprint("Last-Event-ID: ", seen)).wantTask(second)
	f.follow("?after=0&task=" + second).wantTask(second)
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	f := newFixture(t)
	events := f.as(api.Viewer).follow("")
	f.call(200, "DELETE /v1/tokens/viewer", "")
	if event := events.next(); event != nil {
		t.Errorf("got %+v", event)
	}
}

func TestAStreamEndsWithTheServer(t *testing.T) {
	f := newFixture(t)
	events := f.follow("")
	f.must(f.web.Config.Shutdown(t.Context()))
	if event := events.next(); event != nil {
		t.Errorf("got %+v", event)
	}
}
