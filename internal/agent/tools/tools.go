// Package tools runs a model's tool calls through the gate.
//
// Offer the model the [Specs], make a [New] set for the session, and hand each
// call to [Set.Run], or to [Set.Permit] if the agent's own program runs it.
// [Main] is the half of the file and fetch tools that works inside a sandbox.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate"
)

// Config says where a session's tools run.
type Config struct {
	Gate *gate.Gate
	// Setup applies to every sandbox.
	Setup  gate.Setup
	Asking gate.Asking
	// LogDir is the folder on the host that takes long output.
	LogDir string
	// LogPath is where sandboxes see LogDir, read-only.
	LogPath string
	// Recorded, if set, gets every record, also those of jobs and servers. It
	// may be called from several goroutines at once.
	Recorded func(ctx context.Context, rec *record.Record)
}

// A Set is the tools of one session. It is safe for concurrent use.
type Set struct {
	config Config
	// alive ends when the set is closed.
	alive   context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	// jobChanged wakes [Set.AwaitJob].
	jobChanged chan struct{}

	mu      sync.Mutex
	dir     string
	jobs    []*job
	lastJob int
}

// New returns the tools of a session, which starts in the gate's directory.
func New(config Config) *Set {
	s := &Set{config: config, dir: config.Gate.Dir, jobChanged: make(chan struct{}, 1)}
	s.alive, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends every command, job and server, and waits for their records.
func (s *Set) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
}

// Run runs one call of a tool in [Specs], and returns what the
// model is to read.
func (s *Set) Run(ctx context.Context, tool string, input json.RawMessage) (text string, isError bool) {
	// These two are no tool action of their own, so their tool rules are met here.
	if tool == "Bash" || tool == "job" {
		if refusal := s.Permit(ctx, tool, input); refusal != "" {
			return refusal, true
		}
	}
	if tool == "NotebookEdit" { // Whoever has a rule for Edit means this tool too.
		if refusal := s.PermitByRule(ctx, "Edit", input); refusal != "" {
			return refusal, true
		}
	}
	var r reply
	var err error
	switch tool {
	case "Bash":
		r, err = s.bash(ctx, input)
	case "Write", "Edit", "NotebookEdit", "WebFetch":
		r, err = s.runSelf(ctx, tool, input)
	case "job":
		r, err = s.job(ctx, input)
	default:
		err = fmt.Errorf("there is no tool %q: use Bash, Write, Edit, NotebookEdit, WebFetch or job", tool)
	}
	if err != nil {
		return notRun(err), true
	}
	s.noteEndedJobs(&r)
	return r.String(), r.isError
}

// A reply keeps untrusted output apart from remit's own words.
type reply struct {
	output string
	// note comes from [record.Tell], and remarks follow it.
	note    string
	remarks []string
	// concluded is set if the action is over.
	concluded, isError bool
}

func (r *reply) remark(format string, args ...any) {
	r.remarks = append(r.remarks, safetext.Line(fmt.Sprintf(format, args...)))
}

func (r *reply) conclude(rec *record.Record, err error) {
	if rec != nil {
		r.note = record.Tell(rec)
	}
	if err != nil {
		r.remark("error: %v", err)
	}
	r.concluded, r.isError = true, err != nil || rec.Outcome != record.Succeeded
}

func (r reply) String() string {
	if r.note == "" && len(r.remarks) > 0 {
		r.note = record.NoteMarker
	}
	parts := append([]string{strings.TrimSuffix(record.EscapeMarker(r.output), "\n"), r.note}, r.remarks...)
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return "(no output)"
	}
	return strings.Join(parts, "\n")
}

func notRun(err error) string {
	const most = 1000
	var r reply
	r.remark("error: %.*s", most, err.Error())
	return r.String()
}

// begin returns a context that also ends with the set. Close waits for finish.
func (s *Set) begin(ctx context.Context) (_ context.Context, finish func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alive.Err() != nil {
		return nil, nil, errors.New("the session has ended")
	}
	s.running.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(s.alive, cancel)
	return ctx, func() {
		release()
		cancel()
		s.running.Done()
	}, nil
}

func (s *Set) streams(why string, input []byte) gate.Streams {
	streams := gate.Streams{Setup: s.config.Setup, Asking: s.config.Asking}
	const mostShown = 16 << 10
	streams.Why, streams.Input = why, string(input[:min(len(input), mostShown)])
	if len(input) > mostShown {
		streams.Input += fmt.Sprintf(" [and %d more bytes]", len(input)-mostShown)
	}
	return streams
}

func (s *Set) recorded(ctx context.Context, rec *record.Record) {
	if rec != nil && s.config.Recorded != nil {
		s.config.Recorded(context.WithoutCancel(ctx), rec)
	}
}

// execute takes a through the gate, and gives out all that it prints.
func (s *Set) execute(ctx context.Context, a action.Action, streams gate.Streams, stdin io.Reader, out *output) (*record.Record, error) {
	defer out.close()
	ctx, finish, err := s.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer finish()
	streams.Stdin, streams.Stdout, streams.Stderr = stdin, out, out
	rec, err := s.config.Gate.Run(ctx, a, streams)
	s.recorded(ctx, rec)
	return rec, err
}
