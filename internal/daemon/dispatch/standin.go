package dispatch

import "context"

// maxStandIns bounds the workers that a daemon adds for runs that wait.
const maxStandIns = 32

// addStandIn adds a worker in place of one whose run waits for a person, so
// that unanswered requests do not stall the queue. After release, the stand-in
// finishes the job that it has, and takes no other.
func (d *Dispatcher) addStandIn() (release func()) {
	select {
	case d.standIns <- struct{}{}:
	default:
		return func() {}
	}
	deliveries, err := d.db.DeliverOne(d.alive, d.work)
	if err != nil {
		<-d.standIns
		d.log.Warn("a run that waits keeps its worker", "error", err.Error())
		return func() {}
	}
	waiting, release := context.WithCancel(d.draining)
	context.AfterFunc(waiting, func() {
		_ = deliveries.Stop(d.alive) // It fails only if the daemon is on its way out.
		<-d.standIns
	})
	return release
}

// stopWorkers waits until no worker has a job, or ctx ends.
func (d *Dispatcher) stopWorkers(ctx context.Context) error {
	if err := d.deliveries.Stop(ctx); err != nil {
		return err
	}
	for len(d.standIns) > 0 {
		if pause(ctx, stepDelay); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
