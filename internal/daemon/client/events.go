package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

const reconnectPause = 250 * time.Millisecond

// Events returns a page of the events of the task f.Task. For a tree, use [Client.Follow].
func (c *Client) Events(ctx context.Context, f api.EventFilter) (api.Events, error) {
	if f.Task == "" || f.Root != "" {
		return api.Events{}, errors.New("a page of events is of one task: set Task and not Root, or use Follow")
	}
	page, err := call[api.Events](ctx, c, get("v1", "tasks", f.Task, "events").where("after", f.After).where("limit", f.Limit))
	page.Events = slices.DeleteFunc(page.Events, func(e api.Event) bool { return f.Type != "" && e.Type != f.Type })
	return page, err
}

// Follow passes send each event after f.After, once and in order; 0 starts at
// the first. It returns when ctx ends, send fails or the dispatcher refuses.
// Once it has had a stream, it waits out a restart and goes on where it was.
func (c *Client) Follow(ctx context.Context, f api.EventFilter, send func(api.Event) error) error {
	for hadStream := false; ; {
		opened, err := c.stream(ctx, &f, send)
		hadStream = hadStream || opened
		if failed, ok := errors.AsType[sendError](err); ok {
			return failed.error
		}
		if !hadStream || !errors.Is(err, ErrUnreachable) && api.StatusOf(err) < http.StatusInternalServerError {
			return err
		}
		if opened && c.Lost != nil {
			c.Lost(fmt.Errorf("lost the events of remitd at %s: waiting for it", c.url))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectPause):
		}
	}
}

// A sendError is never taken for the stream's own failure, whatever it holds.
type sendError struct{ error }

// stream reads one connection to its end, and moves f.After along.
func (c *Client) stream(ctx context.Context, f *api.EventFilter, send func(api.Event) error) (opened bool, err error) {
	r := get("v1", "events").where("task", f.Task).where("root", f.Root).where("after", strconv.FormatInt(f.After, 10))
	r.header.Set("Accept", "text/event-stream")
	resp, err := c.send(ctx, r)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return false, fmt.Errorf("%s did not answer with events, as remitd does: check the address", c.url)
	}
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, c.limit)
	var data []byte
	for len(data) <= c.limit && lines.Scan() {
		if part, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, part...), '\n')
		}
		// Only an empty line ends an event, so one that is cut off is never passed on.
		if len(lines.Bytes()) > 0 || len(data) == 0 {
			continue
		}
		var e api.Event
		if err := json.Unmarshal(data, &e); err != nil {
			return true, fmt.Errorf("cannot read an event from %s: %w: check the address", c.url, err)
		}
		data, f.After = data[:0], max(f.After, e.ID)
		if f.Type != "" && e.Type != f.Type {
			continue
		}
		if err := send(e); err != nil {
			return true, sendError{err}
		}
	}
	switch err = lines.Err(); {
	case len(data) > c.limit || errors.Is(err, bufio.ErrTooLong):
		return true, fmt.Errorf("an event from %s is over %d bytes: check the address", c.url, c.limit)
	case err == nil:
		err = io.ErrUnexpectedEOF
	}
	return true, c.unreachable(ctx, err)
}
