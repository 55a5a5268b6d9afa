package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/trace"
)

// Spans follow OpenTelemetry's GenAI conventions, and hold no prompt, command or output.

func (s *session) startSpan(ctx context.Context, start time.Time) (context.Context, *trace.Span) {
	name := cmp.Or(s.report.Type, "agent")
	return s.tracer.Start(ctx, "invoke_agent "+name, start,
		trace.String("gen_ai.operation.name", "invoke_agent"), trace.String("gen_ai.provider.name", "anthropic"),
		trace.String("gen_ai.agent.name", name), trace.String("gen_ai.conversation.id", s.report.ID),
		trace.String("remit.session", s.report.Session))
}

func (s *session) endSpan(span *trace.Span) {
	r := &s.report
	span.Set(usageAttrs(r.Usage)...)
	span.Set(trace.Float("remit.tree_cost_usd", r.CostUSD), trace.String("remit.outcome", string(r.Outcome)),
		trace.String("remit.verification", string(r.Verification.Status)))
	if !r.OK() {
		span.Fail(string(r.Outcome) + ", " + r.Verdict)
	}
	span.End(time.Now())
}

func usageAttrs(u gateway.Usage) []trace.Attr {
	return []trace.Attr{
		// The conventions count cached tokens as input.
		trace.Int("gen_ai.usage.input_tokens", u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens),
		trace.Int("gen_ai.usage.output_tokens", u.OutputTokens),
		trace.Int("gen_ai.usage.cache_read.input_tokens", u.CacheReadTokens),
		trace.Int("gen_ai.usage.cache_creation.input_tokens", u.CacheWriteTokens),
		trace.Float("gen_ai.usage.cost", u.CostUSD),
	}
}

func (s *session) traceModelCall(ctx context.Context, call gateway.Call) {
	_, span := s.tracer.Start(ctx, "chat "+call.Model, call.Start,
		trace.String("gen_ai.operation.name", "chat"), trace.String("gen_ai.provider.name", "anthropic"),
		trace.String("gen_ai.request.model", call.Model), trace.String("gen_ai.response.id", call.ResponseID),
		trace.String("gen_ai.conversation.id", s.report.ID), trace.Int("http.response.status_code", call.Status))
	span.Set(usageAttrs(call.Usage)...)
	if call.Status/100 != 2 {
		span.Fail("the model request failed")
	}
	span.End(call.End)
}

func (s *session) traceRecord(ctx context.Context, rec *record.Record) {
	_, span := s.tracer.Start(ctx, "command", rec.Started,
		trace.String("remit.record", rec.ID), trace.String("remit.outcome", string(rec.Outcome)),
		trace.String("remit.decision", string(rec.Decision.Effect)), trace.Int("process.exit.code", rec.ExitCode),
		trace.Int("remit.blocked", len(rec.Blocked)), trace.Int("remit.changes", len(rec.Changes)))
	if rec.Outcome != record.Succeeded {
		span.Fail(string(rec.Outcome))
	}
	span.End(time.Now())
}
