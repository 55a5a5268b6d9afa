package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/githelper"
	"github.com/remit/remit/internal/sandbox/journal"
)

// confine runs a permitted action, and completes and saves its record.
func (g *Gate) confine(ctx context.Context, rec *record.Record, hold map[string]string, streams Streams) error {
	rec.Started = time.Now() // The wait for an answer does not count.
	shared := g.newSharing(rec, streams.Setup)
	streams.Setup.sharing = shared
	defer shared.leave()
	box := sandbox.Start(g.initProgram())
	defer box.Close()
	// The run's files are created while init mounts. A failure here is for the record, so it waits.
	spec, reach, configureErr := g.configure(box, rec, hold, streams.Setup)
	reach.Ask = g.hostAsker(rec.Action, streams)
	run, err := createRunFiles(g.dirs, rec, g.Policy.Sandbox.Reduced != "")
	if err != nil {
		rec.Outcome, rec.ExitCode, rec.Error = record.Error, record.ExitError, err.Error()
		return save(g.dirs, rec)
	}
	notes := journal.NewWriter(run.notes)
	var result sandbox.Result
	if err = configureErr; err == nil {
		result, err = g.execute(ctx, box, reach, streams, run, notes, g.gitServer(rec.Decision.Needs, notes.Block))
	}
	for _, limit := range result.Reached {
		notes.Block(record.Block{Kind: record.Limit, Target: limit, Restriction: g.limitRestriction(limit, streams.Setup.Timeout)})
	}
	rec.Duration = time.Since(rec.Started).Milliseconds()
	if result.Isolation.Level != "" {
		rec.Isolation = result.Isolation
	}
	flushErr := notes.Flush()
	late, readErr := run.readInto(rec, time.Now())
	if late && len(rec.Changes) > 0 {
		rec.Isolation.Missing = append(rec.Isolation.Missing, "init did not list the changes: "+measuredLate)
	}
	conclude(rec, result, errors.Join(err, flushErr, readErr))
	g.explain(rec, spec, result, streams.Setup)
	g.settleHeld(ctx, rec, streams)
	return run.finish(rec, g.flags()...)
}

// configure sets the sandbox to work on its mounts, and returns its spec and what the action may reach from it.
func (g *Gate) configure(box *sandbox.Sandbox, rec *record.Record, hold map[string]string, setup Setup) (sandbox.Spec, egress.Config, error) {
	reach := egress.Config{Forbid: g.forbidHost, Getenv: g.getenv}
	spec, err := g.spec(rec.Action, rec.Decision.Needs, setup)
	if err != nil {
		return spec, reach, err
	}
	// Holding files takes seeing every open.
	spec.Hold, spec.WritesOnly = hold, spec.WritesOnly && len(hold) == 0
	reach.Hosts, err = g.hosts(rec.Decision.Needs)
	if setup.Bare {
		reach.Hosts, err = hosts.ParseList(setup.Hosts)
	}
	if err != nil {
		return spec, reach, err
	}
	if setup.Serves != nil {
		if reach.Forbid, err = g.forbidOnceDone(setup.Serves, reach.Hosts); err != nil {
			return spec, reach, err
		}
	}
	if reach.Inspect, err = g.inspection(&spec, reach.Hosts); err != nil {
		return spec, reach, err
	}
	setup.sharing.join(g, rec.ID, &spec, reach.Inspect)
	return spec, reach, box.Configure(spec)
}

func (g *Gate) execute(ctx context.Context, box *sandbox.Sandbox, reach egress.Config, streams Streams, run *runFiles, notes *journal.Writer, git *githelper.Server) (sandbox.Result, error) {
	reach.Blocked = notes.Block
	out, err := egress.New(reach)
	if err != nil {
		return sandbox.Result{}, err
	}
	if serves := streams.Setup.Serves; serves != nil {
		defer context.AfterFunc(serves, out.Recheck)()
	}
	host := sandbox.Host{
		Files:  sandbox.Files{Stdin: streams.stdin, Stdout: streams.stdout, Stderr: streams.stderr, Journal: run.notes, Folder: run.folder},
		Egress: out, Publish: streams.Publish, Signals: streams.Signals, Ports: streams.Setup.Ports, Lease: streams.Setup.Lease,
		Confined: run.noteIsolation, Git: git, SessionPorts: streams.Setup.sharing.ports(),
		// Earlier attempts on the port were the command waiting for its own server.
		Listening: func(port uint16) {
			streams.Setup.sharing.listened = true
			if streams.Setup.Listening != nil {
				streams.Setup.Listening()
			}
			for _, ip := range []string{"127.0.0.1", "::1"} {
				notes.Retract(record.Network, net.JoinHostPort(ip, strconv.Itoa(int(port))))
			}
		},
	}
	endEdits := streams.Setup.Guest.connect(g, &host, streams.Asking)
	result, err := box.Run(ctx, host)
	return result, errors.Join(err, endEdits())
}

func (g *Gate) limitRestriction(name string, callers time.Duration) string {
	limits := g.Policy.Sandbox.Limits
	value, source := limits.Timeout.String(), limits.TimeoutSource
	inForce := sandbox.WithDefaults(sandbox.Limits{Processes: limits.Processes, Memory: limits.Memory})
	switch name {
	case sandbox.Timeout:
		if callers > 0 && (limits.Timeout == 0 || callers < limits.Timeout) {
			return fmt.Sprintf("the call's own time limit is %s", callers)
		}
	case sandbox.Processes:
		value, source = strconv.Itoa(inForce.Processes), limits.ProcessesSource
	case sandbox.Memory:
		value, source = fmt.Sprintf("%d MiB", inForce.Memory>>20), limits.MemorySource
	}
	return fmt.Sprintf("sandbox.limits.%s is %s (%s)", name, value, cmp.Or(source, "the default"))
}

// conclude gives the record its outcome and exit status.
func conclude(rec *record.Record, result sandbox.Result, err error) {
	rec.ExitCode, rec.Signal, rec.EndDir, rec.LeftBehind = result.Status, result.Signal, result.EndDir, result.LeftBehind
	switch {
	case err != nil:
		rec.Outcome, rec.ExitCode, rec.Error = record.Error, record.ExitError, oneLine(err)
		rec.Err = err
		if start, ok := errors.AsType[*sandbox.StartError](err); ok {
			rec.ExitCode = start.Status
		}
	case slices.Contains(result.Reached, sandbox.Timeout):
		rec.Outcome, rec.ExitCode = record.TimedOut, record.ExitTimedOut
	case result.Interrupted:
		rec.Outcome = record.Interrupted
	case result.Status == 0:
		rec.Outcome = record.Succeeded
	case len(rec.Blocked) > 0:
		rec.Outcome = record.Blocked
	default:
		rec.Outcome = record.Failed
	}
}

// oneLine undoes the newlines of [errors.Join].
func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
