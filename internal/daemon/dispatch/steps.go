package dispatch

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

const (
	// stepDelay gathers steps into one transaction. A short run needs none of its own.
	stepDelay = 100 * time.Millisecond
	// maxSteps and maxStepText bound a run's timeline. Records are always kept, and the transcript has the rest.
	maxSteps    = 5000
	maxStepText = 8 << 10
)

// A stepLog takes a session's events to the database, without making the session wait.
type stepLog struct {
	stopping, stopped chan struct{}

	mu      sync.Mutex
	pending []agent.Event
	count   int
}

func (l *stepLog) add(e agent.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Record == nil {
		l.count++
	}
	switch {
	case e.Record != nil:
		e.Record = e.Record.Filled()
	case l.count == maxSteps:
		e = agent.Event{Kind: "text", Time: e.Time, Agent: e.Agent, Text: "[later steps are left out, but for their records]"}
	case l.count > maxSteps:
		return
	}
	e.Text = clip(e.Text, maxStepText)
	if len(e.Input) > maxStepText {
		e.Input, _ = json.Marshal(clip(string(e.Input), maxStepText)) // Any string can be encoded.
	}
	l.pending = append(l.pending, e)
}

func (l *stepLog) take() (steps []agent.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	steps, l.pending = l.pending, nil
	return steps
}

func (l *stepLog) start(r *run) {
	l.stopping, l.stopped = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(l.stopped)
		for {
			select {
			case <-l.stopping:
				return
			case <-r.held.Done():
				return
			case <-time.After(stepDelay):
			}
			if r.saveProgress(l.take(), r.activity.due()) != nil {
				return
			}
		}
	}()
}

func (r *run) saveProgress(steps []agent.Event, current *api.Activity) error {
	if len(steps) == 0 && current == nil {
		return nil
	}
	return r.write(r.d.alive, func(tx *store.Tx, t *store.Task, _ *store.Lease) error {
		if err := addSteps(tx, t, steps); err != nil || current == nil {
			return err
		}
		return tx.AttachJSON(t.ID, activityFile, current)
	})
}

// stop returns the steps that are not yet saved.
func (l *stepLog) stop() []agent.Event {
	close(l.stopping)
	<-l.stopped
	return l.take()
}

func addSteps(tx *store.Tx, t *store.Task, steps []agent.Event) error {
	for _, step := range steps {
		e := api.Event{Type: api.StepEvent, Time: step.Time.UTC(), Step: &step}
		if step.Record != nil {
			e.Type = api.RecordEvent
		}
		if err := tx.AddEvent(t, e); err != nil {
			return err
		}
	}
	return nil
}
