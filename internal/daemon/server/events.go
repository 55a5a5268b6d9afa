package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

const (
	streamType = "text/event-stream"
	// keepAlive is shorter than writeTimeout, which would end a quiet HTTP/2 stream.
	keepAlive = 15 * time.Second
)

type eventQuery struct {
	ID    string `path:"id"`
	After int64  `query:"after" minimum:"0" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

// A streamQuery holds event ids as text, since 0 and none differ.
type streamQuery struct {
	Task   string `query:"task" doc:"Only this task's events."`
	Root   string `query:"root" doc:"Only the events of this tree of tasks."`
	After  string `query:"after" doc:"An event's id, or 0 for every event. Without it the stream starts from now."`
	Resume string `header:"Last-Event-ID" doc:"Overrides after."`
}

func (s *server) addEvents() {
	answer(s, operation("GET /v1/tasks/{id}/events", "listEvents", "List a task's events, oldest first"),
		func(ctx context.Context, c dispatch.Caller, in *eventQuery) (api.Events, error) {
			return s.Dispatcher.Events(ctx, c, api.EventFilter{Task: in.ID, After: in.After, Limit: in.Limit})
		})

	follow := operation("GET /v1/events", "followEvents", "Follow events as they happen")
	route(s, respondWith(follow, "Server-sent events. The schema is that of each one's data.", streamType, schemaOf[api.Event](s)),
		func(ctx context.Context, c dispatch.Caller, in *streamQuery) (huma.StreamResponse, error) {
			filter, err := s.startOf(ctx, c, in)
			return huma.StreamResponse{Body: func(h huma.Context) {
				h.SetHeader("Content-Type", streamType)
				h.SetHeader("X-Accel-Buffering", "no") // For a proxy.
				h.SetStatus(http.StatusOK)
				if h.Method() != http.MethodHead {
					s.stream(ctx, h.BodyWriter().(http.ResponseWriter), c, filter)
				}
			}}, err
		})
}

// startOf settles where a stream starts, and finds its faults while a status can still tell of them.
func (s *server) startOf(ctx context.Context, c dispatch.Caller, in *streamQuery) (filter api.EventFilter, err error) {
	filter = api.EventFilter{Task: in.Task, Root: in.Root}
	if after := cmp.Or(in.Resume, in.After); after == "" {
		if filter.After, err = s.Dispatcher.LastEvent(ctx, c); err != nil {
			return filter, err
		}
	} else if filter.After, err = strconv.ParseInt(after, 10, 64); err != nil || filter.After < 0 {
		return filter, api.Problemf(http.StatusUnprocessableEntity, "%.40q is no event id: after and Last-Event-ID take a whole number from 0", after)
	}
	trial := filter
	trial.Limit = 1
	_, err = s.Dispatcher.Events(ctx, c, trial)
	return filter, err
}

// stream sends events until the client leaves or stalls, its token is revoked, or the server shuts down.
func (s *server) stream(ctx context.Context, w http.ResponseWriter, c dispatch.Caller, filter api.EventFilter) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	frames := make(chan string)
	go func() {
		defer cancel()
		err := s.Dispatcher.Follow(ctx, c, filter, func(event api.Event) error {
			fillLists(reflect.ValueOf(&event))
			data, err := json.Marshal(event)
			if err != nil {
				return err
			}
			select {
			case frames <- fmt.Sprintf("id: %d\nevent: %s\ndata: %s\n\n", event.ID, event.Type, data):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil && ctx.Err() == nil {
			s.Log.InfoContext(ctx, "an event stream was ended", "caller", c.Name, "error", err.Error())
		}
	}()

	const comment = ": alive\n\n"
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for frame := comment; ; {
		if _, err := io.WriteString(w, frame); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case frame = <-frames:
		case <-ticker.C:
			frame = comment
		case <-ctx.Done():
			return
		}
	}
}
