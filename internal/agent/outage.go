package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/remit/remit/internal/agent/gateway"
)

// How long a session waits for the model's provider.
const (
	maxOutage = time.Hour
	// maxUntilReset covers a subscription's limit of five hours.
	maxUntilReset = 6 * time.Hour
	// maxMisconfigured is for an address or credential that has never worked in this run.
	maxMisconfigured = 30 * time.Second
	// maxWithWorker is for a subagent whose task could wait without a worker.
	maxWithWorker = 2 * time.Minute
)

// RetryAt returns when to try again, in an outage that began at since.
func RetryAt(o gateway.Outage, since time.Time) time.Time {
	const shortest, longest = 2 * time.Second, 5 * time.Minute
	if o.Reset.After(time.Now()) {
		return o.Reset
	}
	wait := min(max(time.Since(since)/2, shortest), longest)
	// Agents that failed together should not come back together.
	return time.Now().Add(wait + rand.N(wait/4)) //nolint:gosec // It is no secret.
}

// askThroughOutages has the agent go on with its conversation whenever the provider made it fail.
func (s *session) askThroughOutages(ctx context.Context, rt runtime, prompt string) (answer, error) {
	said, err := rt.ask(ctx, prompt)
	var since time.Time
	var answered int
	for err != nil && s.account != nil {
		outage := s.account.TakeOutage()
		_, decided := errors.AsType[outcomeError](err)
		if outage == nil || decided || ctx.Err() != nil || s.account.Spent() != "" {
			return said, s.withModelCause(err)
		}
		// A script starts over, so its answers are no progress.
		if total := s.account.Own().OutputTokens; since.IsZero() || total > answered && rt.keepsConversation() {
			since, answered = time.Now(), total
		}
		until := RetryAt(*outage, since)
		if until.Sub(since) > s.maxWait(*outage) {
			s.report.Outage = outage
			return said, errors.New(outage.Reason + s.adviceOn(*outage, rt))
		}
		s.emit(Event{Kind: "retry", Text: fmt.Sprintf("%s: waiting %s, until %s", outage.Reason, time.Until(until).Round(time.Second), until.Format(time.RFC3339))})
		select {
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
			return said, context.Cause(ctx)
		}
		if rt.keepsConversation() {
			prompt = "remit: the model's provider was unavailable for a while. Go on with your task."
		}
		said, err = rt.ask(ctx, prompt)
	}
	return said, err
}

func (s *session) maxWait(o gateway.Outage) time.Duration {
	switch {
	case s.Postpones && s.parent == nil:
		return 0
	case s.Postpones:
		return maxWithWorker
	case (o.RefusedCredential() || o.Status == 0) && s.parent == nil && s.account.Own().InputTokens == 0:
		return maxMisconfigured
	case !o.Reset.IsZero():
		return maxUntilReset
	}
	return maxOutage
}

func (s *session) adviceOn(o gateway.Outage, rt runtime) (advice string) {
	if s.Postpones || s.parent != nil {
		return ""
	}
	if !o.Reset.IsZero() {
		advice = " until " + o.Reset.Format(time.RFC3339)
	}
	if rt.keepsConversation() {
		return advice + ": once that is over, go on with --resume " + s.report.ID
	}
	return advice + ": once that is over, run it again"
}
