package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/record"
)

// Spans follow OpenTelemetry's GenAI conventions, and hold no prompt, command or output.

func (t *tree) startSpan(ctx context.Context, name string, start time.Time, attrs ...attribute.KeyValue) (context.Context, trace.Span) {
	return t.tracer.Start(ctx, fmt.Sprintf("%.200s", validText(name)), trace.WithTimestamp(start), trace.WithAttributes(attrs...))
}

func textAttr(key, value string) attribute.KeyValue { return attribute.String(key, validText(value)) }

// validText replaces invalid UTF-8, for which protobuf would refuse the whole batch.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func (s *session) startSessionSpan(ctx context.Context, start time.Time) (context.Context, trace.Span) {
	name := cmp.Or(s.report.Type, "agent")
	return s.startSpan(ctx, "invoke_agent "+name, start,
		textAttr("gen_ai.operation.name", "invoke_agent"), textAttr("gen_ai.provider.name", "anthropic"),
		textAttr("gen_ai.agent.name", name), textAttr("gen_ai.conversation.id", s.report.ID),
		textAttr("remit.session", s.report.Session))
}

func (s *session) endSessionSpan(span trace.Span) {
	r := &s.report
	span.SetAttributes(usageAttrs(r.Usage)...)
	span.SetAttributes(attribute.Float64("remit.tree_cost_usd", r.CostUSD), textAttr("remit.outcome", string(r.Outcome)),
		textAttr("remit.verification", string(r.Verification.Status)))
	if !r.OK() {
		span.SetStatus(codes.Error, validText(string(r.Outcome)+", "+r.Verdict))
	}
	span.End()
}

func usageAttrs(u gateway.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		// The conventions count cached tokens as input.
		attribute.Int("gen_ai.usage.input_tokens", u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens),
		attribute.Int("gen_ai.usage.output_tokens", u.OutputTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheReadTokens),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", u.CacheWriteTokens),
		attribute.Float64("gen_ai.usage.cost", u.CostUSD),
	}
}

func (s *session) traceModelCall(ctx context.Context, call gateway.Call) {
	_, span := s.startSpan(ctx, "chat "+call.Model, call.Start,
		textAttr("gen_ai.operation.name", "chat"), textAttr("gen_ai.provider.name", call.Provider),
		textAttr("gen_ai.request.model", call.Model), textAttr("gen_ai.response.id", call.ResponseID),
		textAttr("gen_ai.conversation.id", s.report.ID), attribute.Int("http.response.status_code", call.Status))
	span.SetAttributes(usageAttrs(call.Usage)...)
	if call.Status/100 != 2 {
		span.SetStatus(codes.Error, "the model request failed")
	}
	span.End(trace.WithTimestamp(call.End))
}

// traceToolCall starts a call's span, which end ends.
func (s *session) traceToolCall(ctx context.Context, tool, id string) (_ context.Context, end func(failed bool)) {
	ctx, span := s.startSpan(ctx, "execute_tool "+tool, time.Now(),
		textAttr("gen_ai.operation.name", "execute_tool"), textAttr("gen_ai.tool.name", tool), textAttr("gen_ai.tool.call.id", id))
	return ctx, func(failed bool) {
		if failed {
			span.SetStatus(codes.Error, "the tool gave an error")
		}
		span.End()
	}
}

func (s *session) traceRecord(ctx context.Context, rec *record.Record) {
	_, span := s.startSpan(ctx, "command", rec.Started,
		textAttr("remit.record", rec.ID), textAttr("remit.outcome", string(rec.Outcome)),
		textAttr("remit.decision", string(rec.Decision.Effect)), attribute.Int("process.exit.code", rec.ExitCode),
		attribute.Int("remit.blocked", len(rec.Blocked)), attribute.Int("remit.changes", len(rec.Changes)))
	if rec.Outcome != record.Succeeded {
		span.SetStatus(codes.Error, string(rec.Outcome))
	}
	span.End()
}
