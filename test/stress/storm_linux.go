package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/record"
)

// A blow is a signal for remit or for its init.
type blow struct {
	signal syscall.Signal
	atInit bool
}

func (b blow) String() string {
	switch {
	case b.signal == 0:
		return "left alone"
	case b.atInit:
		return "init killed"
	}
	return "remit " + b.signal.String()
}

// A stormRun is a job, the blow that it is to get, and what became of it.
type stormRun struct {
	job
	blow blow
	// moment is when the blow falls, as a share of a run's usual time. Zero is once the command has started.
	moment float64

	pid int
	end ending
}

// storm runs many jobs at once, kills a third, and then looks for what is wrong or left behind.
func storm(t *trial) {
	l := t.newLab()
	// Half of the jobs share the first workspace.
	workspaces := []string{"ws", "ws", "ws", "ws", "ws1", "ws2", "ws3", "ws4"}
	ports := l.prepare(workspaces...)
	runs := planStorm(t, l, workspaces)
	began, descriptors := time.Now(), countEntries(os.Getpid(), "fd")
	var (
		workers     sync.WaitGroup
		next, usual atomic.Int64
		kills       historyKills
	)
	const historyEvery = 20
	histories := make([]findings, (len(runs)+historyEvery-1)/historyEvery)
	for range t.parallel {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(runs)); i = next.Add(1) - 1 {
				runs[i].run(l, ports, &usual)
				if i%historyEvery == 0 {
					h := history{lab: l, name: fmt.Sprint("history", i), random: rand.New(rand.NewPCG(t.seed, uint64(i))), kills: &kills}
					histories[i/historyEvery] = h.run()
				}
			}
		})
	}
	workers.Wait()
	t.figure("runs", fmt.Sprintf("%d, %d at a time, in %v", len(runs), t.parallel, time.Since(began).Round(time.Millisecond)))
	t.figure("sessions approved, undone and redone", fmt.Sprintf("%d, with %d kills, %d of them half-way", len(histories), kills.all.Load(), kills.halfWay.Load()))
	for i, wrong := range histories {
		t.fail(fmt.Sprint("history", i*historyEvery), wrong...)
	}

	orphans, alive := reapOrphans(waitLimit)
	t.fail("leaked", alive...)
	// The next start finishes the killed runs, and clears what they left.
	for _, workspace := range slices.Compact(workspaces) {
		if end := start(l.command(workspace, "run", "-c", ": "+workspace)).wait(); end.status != 0 {
			t.fail("the run after the storm", end.stderr)
		}
	}
	var pids []int
	for _, r := range runs {
		pids = append(pids, r.pid)
		if r.end.signalled {
			orphans-- // Only a killed remit cannot wait for its init.
		}
	}
	var leaks findings
	leaks.addIf(orphans > 0, "%d processes outlived a remit that was not killed", orphans)
	leaks.addIf(!eventually(waitLimit, func() bool { return countEntries(os.Getpid(), "fd") <= descriptors }), "a connection to the server is still open")
	leaks = slices.Concat(leaks, l.strayFiles(), strayMounts(os.Getpid(), l.root), strayCgroups("/sys/fs/cgroup", pids))
	t.figure("leaked processes, mounts, descriptors, cgroups and files", len(alive)+len(leaks))
	t.fail("leaked", leaks...)
	judgeStorm(t, l, ports, runs)
}

func planStorm(t *trial, l *lab, workspaces []string) []stormRun {
	random := rand.New(rand.NewPCG(t.seed, 0))
	count, blows := t.runs, []blow{{syscall.SIGKILL, false}, {syscall.SIGTERM, false}, {syscall.SIGKILL, true}}
	if t.level == record.Reduced {
		// At this level the command's processes are known to survive their init.
		count, blows = (count+4)/5, blows[:2]
	}
	runs := make([]stormRun, count)
	for i := range runs {
		r, k := &runs[i], kinds[random.IntN(len(kinds))]
		if i%3 == 2 {
			r.blow, r.moment = blows[i/3%len(blows)], 1.2*random.Float64()
		}
		if i%15 == 2 {
			k, r.moment = kind{script: editScript + "; setsid sleep 600 & sleep 600"}, 0
		}
		r.job = l.newJob(k, fmt.Sprint("job", i), workspaces[random.IntN(len(workspaces))])
	}
	return runs
}

// run keeps the time of the last undisturbed run in usual, so that blows fall in every phase on any machine.
func (r *stormRun) run(l *lab, ports servers, usual *atomic.Int64) {
	args := []string{"run", "-c", r.text(ports)}
	if r.blow.signal == 0 {
		args = append(args, "--record", l.copyOf(r.job))
	}
	p := start(l.command(r.workspace, args...))
	began := time.Now()
	if r.pid = p.cmd.Process.Pid; r.blow.signal == 0 {
		r.end = p.wait()
		usual.Store(int64(time.Since(began)))
		return
	}
	if r.moment == 0 {
		p.awaitOutput()
	}
	time.Sleep(time.Duration(r.moment * float64(usual.Load())))
	// Until it is waited for, remit keeps its ID.
	if r.blow.atInit {
		killChildren(r.pid)
	} else {
		check(p.cmd.Process.Signal(r.blow.signal))
	}
	r.end = p.wait()
}

func (l *lab) copyOf(j job) string { return l.path("outside/" + j.name + ".json") }

func readRecord(path string) (rec *record.Record, err error) {
	data, err := os.ReadFile(path)
	err = cmp.Or(err, json.Unmarshal(data, &rec))
	return rec, err
}

func judgeStorm(t *trial, l *lab, ports servers, runs []stormRun) {
	records, wrong := l.records()
	byScript := map[string]*record.Record{}
	for _, rec := range records {
		wrong.addIf(byScript[rec.Action.Script] != nil, "two records of %q", rec.Action.Script)
		byScript[rec.Action.Script] = rec
	}
	t.fail("the log", wrong...)
	outcomes, undone := map[string]map[record.Outcome]int{}, 0
	for i, r := range runs {
		rec := byScript[r.text(ports)]
		wrong := append(l.judgeAny(r.job, r.end, rec), r.judge(l, rec)...)
		outcome := record.Outcome("not started")
		if rec != nil {
			outcome = rec.Outcome
		}
		if rec != nil && len(rec.Changes) > 0 && (r.blow.signal != 0 || i%10 == 0) {
			wrong = append(wrong, l.judgeUndo(r.job, rec)...)
			undone++
		}
		if outcomes[r.blow.String()] == nil {
			outcomes[r.blow.String()] = map[record.Outcome]int{}
		}
		outcomes[r.blow.String()][outcome]++
		t.fail(fmt.Sprintf("%s (%s)", r.name, r.blow), wrong...)
	}
	for _, blow := range slices.Sorted(maps.Keys(outcomes)) {
		var counts []string
		for _, outcome := range slices.Sorted(maps.Keys(outcomes[blow])) {
			counts = append(counts, fmt.Sprint(outcomes[blow][outcome], " ", outcome))
		}
		t.figure(blow, strings.Join(counts, ", "))
	}
	t.figure("runs undone", undone)
}

// judge holds the record's outcome against the blow. One that came too late has no effect.
func (r *stormRun) judge(l *lab, rec *record.Record) (wrong findings) {
	end := r.end
	wrong.addIf(end.signalled && (r.blow.atInit || end.status != 128+int(r.blow.signal)), "remit died with status %d", end.status)
	if rec == nil {
		wrong.addIf(!end.signalled, "it ended with status %d and %q, and has no record", end.status, end.stderr)
		return wrong
	}
	wrong.addIf(!end.signalled && end.status != rec.ExitCode, "it ended with status %d, and the record says %d", end.status, rec.ExitCode)
	switch {
	case r.blow.atInit && rec.Outcome == record.Error:
		// The command may have died in the middle of a line.
		wrong.addIf(strings.Count(end.stderr, "remit: ") != 1 || !strings.Contains(end.stderr, "init process died"), "it said %q", end.stderr)
	case r.blow.signal != 0 && !r.blow.atInit && rec.Outcome == record.Interrupted:
	default:
		wrong = append(wrong, r.judgeWhole(rec)...)
		wrong.addIf(end.stdout != started+r.output, "it printed %d bytes: %.80q", len(end.stdout), strings.TrimSpace(end.stdout))
	}
	if r.blow.signal == 0 {
		copied, err := readRecord(l.copyOf(r.job))
		wrong.addIf(!reflect.DeepEqual(copied, rec), "the file of --record differs from the log (%v)", err)
	}
	return wrong
}
