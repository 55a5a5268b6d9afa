package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

const (
	maxJobs = 16
	// maxEnded is how many ended jobs can still be asked about.
	maxEnded = 64
	// startWait is how long an allowed job is watched for a failure to start, which the
	// model may never ask about, and askWait how long any other is watched for the gate's answer.
	startWait = 200 * time.Millisecond
	askWait   = 2 * time.Second
)

// A job is a command in the background.
type job struct {
	id   string
	out  *output
	stop context.CancelFunc
	// done is closed once rec and err are set.
	done chan struct{}
	rec  *record.Record
	err  error
	// timed is set if it has a time limit of its own.
	timed bool
	// listens marks a server, and reported a job of whose end the model knows.
	listens, reported atomic.Bool
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) wait(ctx context.Context, limit time.Duration) {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

func (s *Set) startJob(ctx context.Context, a action.Action, streams gate.Streams) (reply, error) {
	decision, err := s.config.Gate.Check(a)
	if err != nil {
		return reply{}, err
	}
	var request atomic.Pointer[approval.Request]
	streams.Waiting = func(req *approval.Request) {
		request.Store(req)
		if s.config.Asking.Waiting != nil {
			s.config.Asking.Waiting(req)
		}
	}
	detached, stop := context.WithCancel(context.WithoutCancel(ctx))
	j := &job{out: s.newOutput(), stop: stop, done: make(chan struct{}), timed: streams.Setup.Timeout > 0}
	streams.Setup.Listening = func() {
		j.listens.Store(true)
		offer(s.jobChanged, struct{}{})
	}
	if err := s.addJob(j); err != nil {
		stop()
		return reply{}, err
	}
	go func() {
		defer offer(s.jobChanged, struct{}{})
		defer close(j.done)
		defer stop()
		j.rec, j.err = s.execute(detached, a, streams, nil, j.out)
	}()
	if decision.Effect == record.Allow {
		j.wait(ctx, startWait)
	} else {
		j.wait(ctx, askWait)
	}
	var r reply
	if j.ended() {
		r = j.report()
		if j.rec == nil || j.rec.Isolation.Level == "none" {
			return r, nil
		}
		r.remark("Job %s has ended already. Its log is %s", j.id, j.out.path)
		return r, nil
	}
	r.remark("Job %s is in the background. Its log is %s. You are told when it ends. Use the job tool to read its output, wait for it or stop it.", j.id, j.out.path)
	if req := request.Load(); req != nil {
		r.remark("It runs only once request %s is approved; the job tool tells if it was not.", req.ID)
	}
	return r, nil
}

func (s *Set) unreportedJobs() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return j.reported.Load() })
}

// noteEndedJobs tells of the jobs that have ended since the model last heard. Their output stays to be read.
func (s *Set) noteEndedJobs(r *reply) {
	for _, j := range s.unreportedJobs() {
		if j.ended() && j.rec != nil && !j.reported.Swap(true) {
			r.remark("Job %s has ended: %s. The job tool gives its output.", j.id, record.Headline(j.rec))
		}
	}
}

// AwaitJob is for a model that has ended its turn. It waits for a job to end, and returns what the
// model is to read, or "" if there is nothing to wait for. A server would never end, so it does not count.
func (s *Set) AwaitJob(ctx context.Context, waiting func(id string)) string {
	overdue := time.After(maxTimeout)
	for ctx.Err() == nil {
		jobs := s.unreportedJobs()
		if i := slices.IndexFunc(jobs, (*job).ended); i >= 0 {
			r := jobs[i].report()
			r.remark("Job %s has ended.", jobs[i].id)
			return r.String()
		}
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.listens.Load() })
		if len(jobs) == 0 {
			break
		}
		waiting(jobs[0].id)
		select {
		case <-s.jobChanged:
		case <-ctx.Done():
		case <-overdue:
			for _, j := range slices.DeleteFunc(jobs, func(j *job) bool { return j.timed }) {
				j.stop()
			}
		}
	}
	return ""
}

// StopJobs ends every background job, and waits for their records.
func (s *Set) StopJobs() {
	s.mu.Lock()
	jobs := slices.Clone(s.jobs)
	s.mu.Unlock()
	for _, j := range jobs {
		j.reported.Store(true)
		j.stop()
	}
	for _, j := range jobs {
		<-j.done
	}
}

// addJob gives j its id and its log.
func (s *Set) addJob(j *job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := len(slices.DeleteFunc(slices.Clone(s.jobs), (*job).ended))
	if running >= maxJobs {
		return fmt.Errorf("%d jobs are running, which is the most: stop one with the job tool", maxJobs)
	}
	j.out.openLog()
	if j.out.logErr != nil {
		return fmt.Errorf("cannot make the job's log: %w", j.out.logErr)
	}
	if len(s.jobs)-running > maxEnded {
		oldest := slices.IndexFunc(s.jobs, (*job).ended)
		s.jobs = slices.Delete(s.jobs, oldest, oldest+1)
	}
	s.lastJob++
	j.id = fmt.Sprint("job", s.lastJob)
	s.jobs = append(s.jobs, j)
	return nil
}

func (s *Set) findJob(id string) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return s.jobs[i], nil
	}
	return nil, fmt.Errorf("there is no job %q: give the id that a background command returned", id)
}

// report gives the new output, and says how the job stands.
func (j *job) report() reply {
	if j.ended() {
		j.reported.Store(true)
		return j.out.conclude(j.rec, j.err)
	}
	return j.out.take(maxShown)
}

func (s *Set) job(ctx context.Context, input json.RawMessage) (reply, error) {
	var in struct {
		ID      string `json:"id"`
		Action  string `json:"action"`
		Timeout number `json:"timeout"`
	}
	if err := decode(input, &in); err != nil {
		return reply{}, err
	}
	j, err := s.findJob(in.ID)
	if err != nil {
		return reply{}, err
	}
	switch in.Action {
	case "", "read":
	case "wait":
		limit, err := timeLimit(in.Timeout, maxTimeout)
		if err != nil {
			return reply{}, err
		}
		j.wait(ctx, limit)
	case "stop":
		j.stop()
		j.wait(ctx, defaultTimeout)
	default:
		return reply{}, errors.New("action is unknown: give read, wait or stop")
	}
	r := j.report()
	r.isError = r.isError && in.Action != "stop"
	if r.concluded {
		r.remark("Job %s has ended.", j.id)
	} else {
		r.remark("Job %s has not ended yet.", j.id)
	}
	return r, nil
}

// offer drops what nobody has room for.
func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}
