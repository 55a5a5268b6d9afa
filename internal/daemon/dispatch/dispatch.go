// Package dispatch runs tasks: it queues them, gives each attempt an agent
// session, has the work reviewed, and keeps schedules, budgets and approvals.
//
// Call [New], then [Dispatcher.Start]. Every other method acts for a [Caller],
// and refuses with an [api.Problem]. Any other error is the database's.
//
// All state is in the database, and one transaction makes each move of a task.
// A daemon may die at any point: see lease.go.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/forge"
	"github.com/remit/remit/internal/daemon/project"
	"github.com/remit/remit/internal/daemon/store"
)

// The length of a lease.
const (
	DefaultLease = 15 * time.Second
	minLease     = time.Second
)

// Config is what a dispatcher works with.
type Config struct {
	DB *store.DB
	// Environ is the environment of the agents' sessions, as from [os.Environ].
	Environ []string
	// Workers bounds the runs at a time. With none, the daemon only serves.
	Workers int
	// Lease is how long a run's daemon may be silent. Daemons that share a database need the same.
	Lease time.Duration
	// Retention is how long tasks, records and transcripts outlast their end. Zero keeps all.
	Retention time.Duration
	// PageURL is where the links in webhooks lead.
	PageURL string
	// ForgeTokens holds each forge's token under the name of its variable.
	ForgeTokens map[string]string
	Log         *slog.Logger
}

// A Dispatcher is one daemon's share of the work.
type Dispatcher struct {
	db     *store.DB
	config Config
	log    *slog.Logger
	getenv func(string) string
	dirs   state.Dirs
	clones project.Manager
	forges forge.Clients
	// machine names this daemon's files, and worker the daemon itself.
	machine, worker string

	// draining ends when no more runs may begin, running when they must end,
	// and alive when the database is no longer waited for.
	draining, running, alive phase
	deliveries               *store.Deliveries
	extraWorkers, syncs      chan struct{}
	background               sync.WaitGroup

	mu    sync.Mutex
	runs  map[*run]bool
	stats Stats
}

type phase struct {
	context.Context
	end context.CancelCauseFunc
}

func newPhase() (p phase) {
	p.Context, p.end = context.WithCancelCause(context.Background())
	return p
}

// Stats is the state of the queue, and what this daemon has done since it started.
type Stats struct {
	Tasks         map[api.State]int
	Workers, Busy int
	// Runs counts the runs that ended, by outcome.
	Runs                       map[string]int64
	CostUSD                    float64
	StaleWrites, LeasesExpired int64
}

// New returns a dispatcher that serves callers, and runs nothing yet.
func New(config Config) (*Dispatcher, error) {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	if config.Lease < minLease {
		return nil, fmt.Errorf("a lease of %s is too short: give at least %s", config.Lease, minLease)
	}
	d := &Dispatcher{
		db: config.DB, config: config, log: cmp.Or(config.Log, slog.Default()), getenv: state.Getenv(config.Environ),
		draining: newPhase(), running: newPhase(), alive: newPhase(), extraWorkers: make(chan struct{}, maxExtraWorkers),
		forges: forge.Clients{Tokens: config.ForgeTokens}, syncs: make(chan struct{}, maxSyncs),
		runs: map[*run]bool{}, stats: Stats{Workers: config.Workers, Runs: map[string]int64{}},
	}
	host, err := os.Hostname()
	if err == nil {
		d.dirs, err = state.Find(d.getenv)
	}
	d.clones = project.Manager{Dirs: d.dirs, Environ: config.Environ}
	d.machine, d.worker = host+":"+state.WorkspaceKey(d.dirs.State), fmt.Sprintf("%s/%d", host, os.Getpid())
	return d, err
}

// Start begins to run tasks and schedules, and to take over from lost daemons.
func (d *Dispatcher) Start(ctx context.Context) (err error) {
	r := &reconciler{Dispatcher: d}
	if !d.db.Shared {
		if err := r.takeOverAll(ctx); err != nil {
			return err
		}
	}
	if d.deliveries, err = d.db.Deliver(d.alive, d.config.Workers, d.work, d.sendNotice, d.retryEvent); err != nil {
		return fmt.Errorf("cannot start the queue: %w", err)
	}
	d.every(d.config.Lease/beatsPerLease, "watch the leases", r.look)
	d.every(scheduleTick, "keep the schedules", d.fireSchedules)
	d.every(time.Minute, "end the waits for expired requests", d.expireWaits)
	d.every(scheduleTick, "put back the changes of interrupted attempts", d.putBackAll)
	if d.config.Workers > 0 {
		d.every(scheduleTick, "see to the pull requests", d.startSyncs)
	}
	d.every(cloneSweep, "remove the clones that are not needed", d.removeClones)
	d.every(min(tidyInterval, max(cmp.Or(d.config.Retention, tidyInterval), time.Second)), "tidy up", d.tidy)
	return nil
}

// every does a job until the dispatcher stops. A failure is logged once, until the job works again.
func (d *Dispatcher) every(interval time.Duration, name string, job func(context.Context) error) {
	d.background.Go(func() {
		for failing := false; d.draining.Err() == nil; pause(d.draining, interval) {
			ctx, cancel := context.WithTimeout(d.draining, time.Minute)
			err := job(ctx)
			cancel()
			if err != nil && !failing && d.draining.Err() == nil {
				d.log.Warn("cannot "+name+"; trying again", "error", err.Error())
			}
			failing = err != nil
		}
	})
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

const errShutdown = cancellation("its daemon was stopped")

// saveTimeout is how long ended runs get to reach the database.
const saveTimeout = 10 * time.Second

// Stop takes no new work, and lets the runs go on until ctx ends. It then ends
// them, and gives their attempts back.
func (d *Dispatcher) Stop(ctx context.Context) (err error) {
	d.draining.end(errShutdown)
	defer d.background.Wait()
	defer d.alive.end(errShutdown)
	if d.deliveries == nil || d.stopWorkers(ctx) == nil {
		return nil
	}
	d.running.end(errShutdown)
	last, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	if err := d.stopWorkers(last); err != nil {
		return errors.New("some runs could not be saved; they count as interrupted")
	}
	return nil
}

// Health says whether the daemon can write to its database.
func (d *Dispatcher) Health(ctx context.Context) (api.Health, error) {
	return api.Health{Status: "ok", Worker: d.worker}, d.db.CheckWritable(ctx)
}

// Stats returns the present figures.
func (d *Dispatcher) Stats(ctx context.Context, c Caller) (stats Stats, err error) {
	if err := c.need(api.Viewer); err != nil {
		return stats, err
	}
	d.count(func(s *Stats) {
		stats = *s
		stats.Busy, stats.Runs = len(d.runs), maps.Clone(s.Runs)
	})
	stats.Tasks, err = d.db.Read(ctx).CountTasks()
	return stats, err
}

func (d *Dispatcher) count(change func(*Stats)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.stats)
}

// persist writes, and waits out a database that is down until ctx ends.
func (d *Dispatcher) persist(ctx context.Context, change func(*store.Tx) error) error {
	return d.retry(ctx, func() error { return d.db.Write(ctx, change) })
}

// retry repeats a use of the database while that is down, until ctx ends.
func (d *Dispatcher) retry(ctx context.Context, use func() error) error {
	const longestPause = time.Second
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, longestPause) {
		err := use()
		if !isOutage(err) || ctx.Err() != nil {
			return err
		}
		if wait < longestPause && 2*wait >= longestPause {
			d.log.Warn("waiting for the database", "error", err.Error())
		}
		pause(ctx, wait)
	}
}

// isOutage reports whether err may pass, if one waits.
func isOutage(err error) bool {
	return err != nil && api.StatusOf(err) == 0 && !store.IsPermanent(err)
}

func now() time.Time { return time.Now().UTC() }
