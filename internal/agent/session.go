package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/agent/assets"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// A session is one agent: the top one, or a subagent.
type session struct {
	*tree
	def    definition.Agent
	gate   *gate.Gate
	parent *session
	folder *folder
	// setup is what every sandbox of the session gets.
	setup   gate.Setup
	account *gateway.Account
	// assets is nil for an agent that has no checkout.
	assets *assets.Set
	// maxRequests, if set, is the turn limit of a runtime that cannot keep one itself.
	maxRequests       atomic.Int64
	lastRequestFailed atomic.Bool
	// ownWriteBlocked is set as a runtime closes, if its own process could not write a file.
	ownWriteBlocked bool
	// slots bounds the subagents that run at once.
	slots chan struct{}
	// stop ends the session, for a reason.
	stop context.CancelCauseFunc
	// stopServices ends what the setup script left running.
	stopServices func()

	mu     sync.Mutex
	report Report
	// changing holds, in order, the actions that changed something in this workspace, subagents' included.
	changing []*record.Record
	stuck    stuckCounter
	// stoppedOn is the agent's last action, if that was not let through.
	stoppedOn *record.Record
	// searches holds the permitted web searches that have no result yet. The CLI may send each more than once.
	searches map[string]bool
}

// An outcomeError is an error that decides the outcome.
type outcomeError struct {
	outcome Outcome
	why     string
}

func (e outcomeError) Error() string { return e.why }

// Where the session's folders appear in [home.Dir].
const (
	outputsPath = "outputs"
	logsPath    = "logs"
	configPath  = ".claude"
)

func (t *tree) newSession(def definition.Agent, g *gate.Gate, parent *session, id string) (*session, error) {
	name, err := g.Session()
	if err != nil {
		return nil, err
	}
	vars := map[string]string{"REMIT_OUTPUT_DIR": path.Join(home.Dir, outputsPath)}
	for _, variable := range def.Env {
		name, value, _ := strings.Cut(variable, "=")
		vars[name] = value
	}
	g = g.InSession(name).WithVars(vars)
	g, err = g.WithTools(def.Tools, def.DisallowedTools)
	if err != nil {
		return nil, err
	}
	s := &session{tree: t, def: def, gate: g, parent: parent, slots: make(chan struct{}, def.Subagents.MaxParallel), searches: map[string]bool{}}
	files, err := readFiles(def.Files, t.Gate)
	if err != nil {
		return nil, err
	}
	if parent == nil {
		files = append(files, t.Files...)
	}
	s.folder, err = openFolder(g.Dirs(), id, g.Workspace, id == t.Resume)
	if err != nil {
		return nil, err
	}
	if parent == nil && len(t.Conversation) > 0 {
		if err := s.folder.receive(t.Conversation); err != nil {
			s.folder.close()
			return nil, errors.Join(err, os.RemoveAll(s.folder.dir))
		}
	}
	if parent != nil && def.Isolation == definition.Shared {
		s.folder.outputs = parent.folder.outputs
	}
	s.setup = gate.Setup{
		Files: files,
		Mounts: []home.Mount{
			{Host: s.folder.outputs, Path: outputsPath},
			{Host: s.folder.logs, Path: logsPath, ReadOnly: true},
		},
		ReadOnly: def.PermissionMode == definition.ModePlan || def.Isolation == definition.ReadOnly || parent != nil && parent.setup.ReadOnly,
		Group:    id,
		Lease:    t.Lease,
	}
	for _, server := range t.servers {
		s.setup.Withhold = append(s.setup.Withhold, server.Secrets...)
	}
	// What configures this run configures the next, outside any sandbox.
	configuring := []string{t.cli}
	if t.Agent.Name == "" && t.Agent.Source != definition.FromFlags {
		configuring = append(configuring, t.Agent.Source)
	}
	for _, file := range configuring {
		if abs, err := filepath.Abs(file); err == nil && file != "" {
			s.setup.Protect = append(s.setup.Protect, abs)
		}
	}
	s.report = Report{
		Version: ReportVersion, ID: id, Session: name, Workspace: g.Workspace, dir: s.folder.dir,
		Transcript: s.folder.transcript.Name(), Verification: Verification{Status: NotRun},
	}
	return s, nil
}

// run takes the session to its end, and returns its report.
func (s *session) run(ctx context.Context, prompt string) *Report {
	defer s.folder.close()
	defer s.gate.EndGroup(s.setup.Group)
	started := time.Now()
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	if limit := s.def.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, outcomeError{TimedOut, fmt.Sprintf("the time limit of %s passed", limit)})
		defer cancel()
	}
	ctx, span := s.startSessionSpan(ctx, started)
	if parent := traceParent(ctx); parent != "" {
		s.setup.Env = append(s.setup.Env, "TRACEPARENT="+parent)
	}
	s.emit(Event{Kind: "start", Text: prompt})
	s.openAccount(ctx)

	s.stopServices = func() {}
	err := s.runSetup(ctx, s.gate, s.setup.Group)
	if err == nil {
		err = s.work(ctx, prompt)
	}
	s.stopServices()
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
		if errors.Is(err, io.EOF) {
			err = context.Canceled // The parent has closed the connection on which it called.
		}
	}
	if s.account != nil {
		s.account.Close()
	}
	s.conclude(err, time.Since(started))
	s.endSessionSpan(span)
	s.emit(Event{Kind: "end", Text: string(s.report.Outcome)})
	if err := s.folder.saveReport(&s.report); err != nil {
		s.Warn(err)
	}
	return &s.report
}

// work gives the agent its attempts. A check that does not pass goes back to it.
func (s *session) work(ctx context.Context, prompt string) (err error) {
	rt, prompt, err := startRuntime(ctx, s, prompt)
	if err != nil {
		return err
	}
	defer func() {
		rt.close()
		if err == nil && s.ownWriteBlocked && len(s.changing) == 0 {
			if why := s.whyIncomplete(answer{}); why != "" {
				err = outcomeError{Incomplete, why}
			}
		}
	}()
	for s.report.Attempts = 1; ; s.report.Attempts++ {
		s.report.Verification, s.report.Output = Verification{Status: NotRun}, nil
		said, err := s.askThroughOutages(ctx, rt, prompt)
		s.report.Result = said.text
		if err != nil {
			return err
		}
		if said.incomplete == "" && s.parent == nil && s.report.Attempts == 1 && s.Unfinished != nil && s.Unfinished() {
			s.report.Verification.Reason = "the agent has more to do"
			return nil
		}
		prompt, err = s.check(ctx, said)
		if why := s.whyIncomplete(said); why != "" && ctx.Err() == nil {
			return outcomeError{Incomplete, why}
		}
		if prompt == "" || s.report.Attempts >= s.def.MaxAttempts || ctx.Err() != nil {
			return err
		}
		// The check has ended the agent's services. If its edits broke the setup, the prompt says so.
		err = s.runSetup(ctx, s.gate, s.setup.Group)
		if _, failed := errors.AsType[scriptError](err); err != nil && !failed {
			return err
		}
	}
}

func (s *session) conclude(err error, took time.Duration) {
	r := &s.report
	r.Outcome, r.Duration = Completed, took.Milliseconds()
	if end, ok := errors.AsType[outcomeError](err); ok {
		r.Outcome, r.Error = end.outcome, end.why
	} else if errors.Is(err, context.Canceled) {
		r.Outcome, r.Error = Cancelled, "it was cancelled"
	} else if err != nil {
		r.Outcome, r.Error = Failed, err.Error()
	}
	if s.account != nil {
		r.Usage, r.CostUSD = s.account.Own(), s.account.Tree().CostUSD
	}
	if r.Verification.Status == NotRun && r.Verification.Reason == "" {
		r.Verification.Reason = "no verify command is set"
		if s.def.Verify != "" {
			r.Verification.Reason = "the agent did not complete"
		}
	}
	r.Changes, r.ChangedBy = s.netChanges()
	if len(s.changing) > 0 {
		r.firstChange = slices.MinFunc(s.changing, func(a, b *record.Record) int { return a.Started.Compare(b.Started) }).ID
	}
	r.Gaps = gapsOf(r)
	r.Verdict = verdictOf(r)
	if s.parent == nil {
		s.maskReport(r)
	}
}

// recorded takes in the record of one of the session's actions.
func (s *session) recorded(ctx context.Context, rec *record.Record) {
	rec = s.maskRecord(rec)
	s.traceRecord(ctx, rec)
	s.emit(Event{Kind: "record", Record: rec})
	s.mu.Lock()
	s.report.Records = append(s.report.Records, rec)
	s.noteLastAction(rec)
	s.mu.Unlock()
	for sharer := s; sharer != nil && sharer.gate.Workspace == rec.Workspace && len(rec.Changes) > 0; sharer = sharer.parent {
		sharer.mu.Lock()
		sharer.changing = append(sharer.changing, rec)
		sharer.mu.Unlock()
	}
	s.noteRecord(rec)
}
