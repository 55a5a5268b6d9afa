package dispatch

import "context"

// maxExtraWorkers bounds the workers that a daemon adds for runs that wait.
const maxExtraWorkers = 32

// addExtraWorker adds a worker in place of one whose run waits for a person, so
// that unanswered requests do not stall the queue. After release, that worker
// finishes the job that it has, and takes no other.
func (d *Dispatcher) addExtraWorker() (release func()) {
	select {
	case d.extraWorkers <- struct{}{}:
	default:
		return func() {}
	}
	deliveries, err := d.db.DeliverOne(d.alive, d.work)
	if err != nil {
		<-d.extraWorkers
		d.log.Warn("a run that waits keeps its worker", "error", err.Error())
		return func() {}
	}
	waiting, release := context.WithCancel(d.draining)
	context.AfterFunc(waiting, func() {
		_ = deliveries.Stop(d.alive) // It fails only if the daemon is on its way out.
		<-d.extraWorkers
	})
	return release
}

// stopWorkers waits until no worker has a job, or ctx ends.
func (d *Dispatcher) stopWorkers(ctx context.Context) error {
	if err := d.deliveries.Stop(ctx); err != nil {
		return err
	}
	for len(d.extraWorkers) > 0 {
		pause(ctx, stepDelay)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
