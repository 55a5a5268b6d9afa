package tools

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// A Call is one command from a model that has no [Set]: it keeps no directory,
// job or log for the next.
type Call struct {
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	accessInput
}

// Action returns what the call asks for. A relative Cwd starts at dir.
func (c Call) Action(dir string) (a action.Action, err error) {
	a, err = script(c.Command)
	if err != nil {
		return a, err
	}
	a.Cwd = dir
	if c.Cwd != "" {
		dir, err = absolute("cwd", c.Cwd, dir)
		if err != nil {
			return a, err
		}
		a.Cwd, err = fspath.Resolve(dir)
		if err != nil {
			return a, fmt.Errorf("cwd: %w", err)
		}
		if info, err := os.Stat(a.Cwd); err != nil || !info.IsDir() {
			return a, fmt.Errorf("cwd %.300q is no folder: name one that exists", dir)
		}
	}
	a.Needs, err = c.needs(a.Cwd)
	return a, err
}

// A Result is what came of a [Call].
type Result struct {
	Record *record.Record
	// Output is the head and tail of what the command printed, and Note is
	// remit's own words. Text is both, as a model is to read them.
	Output, Note, Text string
	IsError            bool
}

// Run takes the call through g. An error means that there is no record.
func (c Call) Run(ctx context.Context, g *gate.Gate, asking gate.Asking, timeout time.Duration) (Result, error) {
	a, err := c.Action(g.Dir)
	if err != nil {
		return Result{}, err
	}
	asking.Why = c.Why
	out := new(output)
	rec, err := g.Run(ctx, a, gate.Streams{Stdout: out, Stderr: out, Asking: asking, Setup: gate.Setup{Timeout: timeout}})
	if rec == nil {
		return Result{}, err
	}
	r := out.conclude(rec, err)
	switch {
	case rec.Outcome == record.ApprovalUnavailable:
		r.remark("A person can read the request with `remit approvals %s`, and grant it with `remit approve %[1]s`.", rec.Approval.Request)
	case rec.Outcome == record.TimedOut || rec.LeftBehind:
		r.remark("This tool has no run_in_background: start a server and use it within one command.")
	}
	result := Result{Record: rec, Output: record.EscapeMarker(r.output), Text: r.String(), IsError: r.isError}
	r.output = ""
	if r.note != "" || len(r.remarks) > 0 {
		result.Note = r.String()
	}
	return result, nil
}
