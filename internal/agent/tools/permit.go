package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
)

// Permit decides on a call that the agent's own program runs: Read, Glob and
// Grep by their path, and any other by its name. It returns "" if the call may
// go ahead, and else what the model is to read.
func (s *Set) Permit(ctx context.Context, tool string, input json.RawMessage) (refusal string) {
	ctx, finish, err := s.begin(ctx)
	if err != nil {
		return notRun(err)
	}
	defer finish()
	a := Named(tool, input)
	if IsReader(tool) {
		a, err = Native(tool, input, s.config.Gate.Dir)
		if err != nil {
			return notRun(err)
		}
	}
	call := a.Tool
	if call.Kind != "" && s.isLog(call.Subject) {
		call.Kind, call.Subject = "", ""
		if d, err := s.config.Gate.Check(a); err == nil && d.ByDefault {
			return "" // The output of a permitted command needs no second permission.
		}
	}
	if call.Kind != "" {
		rec, err := s.stopUnreachable(a)
		s.recorded(ctx, rec)
		if err != nil {
			return notRun(err)
		} else if rec != nil {
			return tellUnreachable(rec.Blocked[0])
		}
	}
	rec, err := s.config.Gate.Permit(ctx, a, s.streams("", input))
	s.recorded(ctx, rec)
	if err == nil && (rec == nil || rec.Outcome == record.Succeeded) {
		return ""
	}
	var r reply
	r.conclude(rec, err)
	return r.String()
}

// PermitByRule is [Set.Permit] for a tool that a rule binds, but the policy's default does not.
func (s *Set) PermitByRule(ctx context.Context, tool string, input json.RawMessage) (refusal string) {
	if s.config.Gate.Policy.DecideAccess(policy.Tool, tool).ByDefault {
		return ""
	}
	return s.Permit(ctx, tool, input)
}

// Deny records a call that does not run, for a reason beyond the policy.
func (s *Set) Deny(ctx context.Context, tool string, input json.RawMessage, why record.Decision) error {
	a := Named(tool, input)
	// People want to see what was tried.
	var fields jsonObject
	_ = json.Unmarshal(input, &fields) // Any other input names nothing.
	for _, key := range []string{"command", "file_path", "pattern", "url", "query", "prompt"} {
		a.Tool.Subject = cmp.Or(a.Tool.Subject, fmt.Sprintf("%.1000s", fields.text(key)))
	}
	rec, err := s.config.Gate.Deny(a, why)
	s.recorded(ctx, rec)
	return err
}

func (s *Set) isLog(path string) bool {
	return s.config.LogPath != "" && fspath.Within(path, s.config.LogPath)
}
