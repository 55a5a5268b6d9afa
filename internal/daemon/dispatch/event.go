package dispatch

import (
	"cmp"
	"context"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
)

// Events returns a page of events.
func (d *Dispatcher) Events(ctx context.Context, c Caller, f api.EventFilter) (page api.Events, err error) {
	size, err := pageSize(f.Limit)
	if err = cmp.Or(d.checkEvents(ctx, c, &f), err); err != nil {
		return page, err
	}
	f.Limit = size + 1
	events, err := d.db.Read(ctx).Events(f)
	page.Events, page.Next = cutPage(events, size, func(e api.Event) int64 { return e.ID })
	return page, err
}

func (d *Dispatcher) checkEvents(ctx context.Context, c Caller, f *api.EventFilter) error {
	if c.run != nil {
		f.Task = cmp.Or(f.Task, c.run.task.ID)
	}
	id := cmp.Or(f.Task, f.Root)
	if id == "" {
		return c.need(api.Viewer)
	}
	_, err := c.task(d.db.Read(ctx), id, api.Viewer)
	return err
}

// LastEvent returns the ID of the newest event.
func (d *Dispatcher) LastEvent(ctx context.Context, c Caller) (int64, error) {
	if err := c.needForTasks(api.Viewer); err != nil {
		return 0, err
	}
	return d.db.Read(ctx).LastEvent()
}

// Follow sends events as they come, until ctx ends, send fails or c's token is revoked.
func (d *Dispatcher) Follow(ctx context.Context, c Caller, f api.EventFilter, send func(api.Event) error) (err error) {
	if err := d.checkEvents(ctx, c, &f); err != nil {
		return err
	}
	f.Limit = api.DefaultPage
	ended := d.db.Watch(ctx, func() bool {
		for {
			events, outage := d.db.Read(ctx).Events(f)
			if _, denied := d.holderOf(ctx, c.tokenHash); api.StatusOf(denied) != 0 {
				err = denied
				return true
			} else if outage != nil || denied != nil || len(events) == 0 {
				return false
			}
			for _, e := range events {
				if f.After, err = e.ID, send(e); err != nil {
					return true
				}
			}
		}
	})
	return cmp.Or(err, ended)
}

// Records returns a page of the records of a task's actions, its reviewers' and subagents' included.
func (d *Dispatcher) Records(ctx context.Context, c Caller, id string, after int64, limit int) (api.Records, error) {
	page, err := d.Events(ctx, c, api.EventFilter{Task: id, Type: api.RecordEvent, After: after, Limit: limit})
	records := api.Records{Records: []*record.Record{}, Next: page.Next}
	for _, e := range page.Events {
		records.Records = append(records.Records, e.Step.Record)
	}
	return records, err
}
