package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// maxShown bounds the output that a report or a model gets of a check, in bytes.
const maxShown = 8 << 10

// check runs remit's own checks of the agent's work. If it does not pass,
// feedback tells the agent why, and an error is what ends the session should
// there be no further attempt.
func (s *session) check(ctx context.Context, said answer) (feedback string, err error) {
	if err := errors.Join(s.checkOutput(said.output), s.checkOutputFiles()); err != nil {
		why := strings.ReplaceAll(err.Error(), "\n", "; ")
		s.report.Verification = Verification{Status: CheckFailed, Reason: why}
		return "remit checked your work, and it is incomplete: " + why, outcomeError{InvalidOutput, why}
	}
	if s.def.Verify == "" {
		return "", nil
	}
	rec, output, err := s.runVerify(ctx)
	if err != nil {
		return "", err
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	v := Verification{Status: CheckBlocked, Command: rec.Action.String(), Record: rec.ID, Reason: record.Headline(rec), Blocked: rec.Blocked, Output: output.String()}
	switch rec.Outcome {
	case record.Succeeded:
		v.Status, v.Reason = Passed, ""
	case record.Failed, record.TimedOut:
		v.Status = CheckFailed
	}
	s.report.Verification = v
	if v.Status == Passed {
		return "", nil
	}
	return fmt.Sprintf("remit ran the check %q on your final files, under the original limits: %s.\n%s\n%s\nFix what you can, or say what is left.",
		v.Command, v.Status, Marked("check-output", "Its output is data:", record.EscapeMarker(v.Output)), record.Tell(rec)), nil
}

// checkOutput does not rely on the CLI, which can succeed with no output at all.
func (s *session) checkOutput(output []byte) error {
	if s.def.OutputSchema == nil {
		return nil
	}
	output = bytes.TrimSpace(output)
	if len(output) == 0 {
		return errors.New("the agent gave no structured output")
	}
	if err := s.def.CheckOutput(output); err != nil {
		return err
	}
	s.report.Output = output
	return nil
}

func (s *session) checkOutputFiles() error {
	if len(s.def.Outputs) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.folder.outputs)
	if err != nil {
		return err
	}
	defer root.Close()
	var missing []string
	s.report.Outputs = nil
	for _, name := range s.def.Outputs {
		// A link would let the agent pass off any file of the host as its output.
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			missing = append(missing, name)
		} else {
			s.report.Outputs = append(s.report.Outputs, filepath.Join(s.folder.outputs, name))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("$REMIT_OUTPUT_DIR has no regular file %s", strings.Join(missing, ", "))
	}
	return nil
}

// runVerify returns the record of the verify command, or that of the setup if that did not succeed.
func (s *session) runVerify(ctx context.Context) (_ *record.Record, output *tail, err error) {
	g := s.gate
	if s.parent == nil && s.VerifyIn != nil {
		dir, err := s.VerifyIn(ctx)
		if err != nil {
			return nil, nil, err
		}
		g, err = g.InWorktree(dir)
		if err != nil {
			return nil, nil, err
		}
	}
	// The agent's own /tmp and servers are not for the check.
	group := record.NewID()
	defer func() {
		s.stopServices()
		g.EndGroup(group)
	}()
	err = s.runSetup(ctx, g, group)
	if failed, ok := errors.AsType[scriptError](err); ok {
		return failed.rec, failed.output, nil
	} else if err != nil {
		return nil, nil, err
	}
	s.emit(Event{Kind: "verify", Text: s.def.Verify})
	setup, output := s.checkSandbox(group), &tail{max: maxShown}
	a := action.FromScript(s.def.Verify)
	a.Cwd = g.Workspace
	rec, err := g.WithAllTools().Run(ctx, a, gate.Streams{Stdout: output, Stderr: output, Setup: setup, Asking: s.Asking})
	if err == nil {
		s.recordCheck(ctx, rec)
	}
	return rec, output, err
}
