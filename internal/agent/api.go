package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/agent/messages"
)

const (
	maxOutputTokens = 32_000
	// maxRetries bounds the repeats of an answer that broke off, and maxReminders those of a request for more.
	maxRetries   = 2
	maxReminders = 3
	outputTool   = "StructuredOutput"
)

// modelAliases are Claude Code's, which the API does not know.
var modelAliases = map[string]string{"": "claude-opus-5-6", "opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}

// An apiRuntime is a loop over the Messages API, in remit's own process. Every tool is remit's.
type apiRuntime struct {
	*toolHost
	offered []offeredTool
	request messages.Request
	history *history
	// invalidOutputs counts those that were sent back to the model.
	invalidOutputs int
}

func startAPI(ctx context.Context, s *session, prompt string) (_ runtime, first string, err error) {
	history, err := s.openHistory()
	if err != nil {
		return nil, "", err
	}
	host, err := s.startTools(ctx)
	if err != nil {
		return nil, "", errors.Join(err, history.file.Close())
	}
	system, first := s.instruct(prompt)
	system = fmt.Sprintf("You are a software engineer's agent. Work on the task with your tools until it is done, and then say briefly what you did. "+
		"Nobody can answer a question. You start in %q, and today is %s.\n\n%s", s.gate.Dir, time.Now().Format(time.DateOnly), system)
	a := &apiRuntime{toolHost: host, offered: host.offer(ctx), history: history, request: messages.Request{
		Model: cmp.Or(modelAliases[s.def.Model], s.def.Model), MaxTokens: maxOutputTokens, System: []messages.Block{{Type: "text", Text: system}},
	}}
	for _, t := range a.offered {
		a.request.Tools = append(a.request.Tools, messages.Tool{Name: t.Alias, Description: t.Description, Schema: t.Schema})
	}
	if a.hasOutputTool() {
		a.request.Tools = append(a.request.Tools, messages.Tool{Name: outputTool, Description: "Give your final answer. Call it once, at the end.", Schema: s.def.OutputSchema})
	} else if s.def.OutputSchema != nil {
		first += "\n\n" + askForJSON(s.def.OutputSchema)
	}
	return a, first, nil
}

func askForJSON(schema json.RawMessage) string {
	return "Your last message must be nothing but JSON that fits this schema: " + string(schema)
}

// hasOutputTool is false for an output that is no object, as a tool's input must be one.
func (a *apiRuntime) hasOutputTool() bool {
	var schema struct{ Type string }
	return json.Unmarshal(a.def.OutputSchema, &schema) == nil && schema.Type == "object"
}

func (a *apiRuntime) ask(ctx context.Context, prompt string) (answer, error) {
	return a.converse(ctx, prompt, a.work)
}

// work goes on until the model calls no tool, or has given its output.
func (a *apiRuntime) work(ctx context.Context, prompt string) (said answer, err error) {
	if err := a.history.add(userMessage(messages.Block{Type: "text", Text: prompt})); err != nil {
		return said, err
	}
	for turn, reminders := 1, 0; a.def.MaxTurns == 0 || turn <= a.def.MaxTurns; turn++ {
		response, err := a.send(ctx)
		if err != nil {
			return said, fmt.Errorf("the model's request failed: %w", err)
		}
		a.report.Turns++
		if response.StopReason == "refusal" {
			return said, errors.New("the model refused to go on: reword the task, or use another model")
		}
		said = answer{text: a.textOf(response)}
		next := a.runCalls(ctx, response, &said)
		over := said.output != nil
		if reminder := a.reminder(response, said); len(next) == 0 && reminder != "" && reminders < maxReminders {
			next = append(next, messages.Block{Type: "text", Text: reminder})
			reminders++
		}
		// A call is kept only with its result, as the API takes no conversation that lacks one.
		if err := a.history.add(messages.Message{Role: "assistant", Content: response.Content}, userMessage(next...)); err != nil {
			return said, err
		}
		switch {
		case over:
			return said, nil
		case len(next) == 0 && response.StopReason != "end_turn" && response.StopReason != "stop_sequence":
			return said, fmt.Errorf("the model's answer is not whole: it stopped with the reason %.40q", response.StopReason)
		case len(next) == 0:
			return answer{text: said.text, output: []byte(said.text)}, nil
		}
	}
	return said, a.outOfTurns()
}

func userMessage(content ...messages.Block) messages.Message {
	return messages.Message{Role: "user", Content: content}
}

func (a *apiRuntime) send(ctx context.Context) (messages.Response, error) {
	a.request.Messages = a.history.messages
	for try := 0; ; try++ {
		response, err := messages.Send(ctx, a.account.Client(), a.request)
		_, refused := errors.AsType[*messages.StatusError](err)
		if err == nil || refused || try == maxRetries || ctx.Err() != nil {
			return response, err
		}
		a.emit(Event{Kind: "retry", Text: fmt.Sprintf("the model's answer broke off; retry %d", try+1)})
	}
}

func (a *apiRuntime) textOf(response messages.Response) string {
	var texts []string
	for _, b := range response.Content {
		if b.Type == "text" {
			a.emit(Event{Kind: "text", Text: b.Text})
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// reminder returns what to tell a model that called no tool, and is not done.
func (a *apiRuntime) reminder(response messages.Response, said answer) string {
	switch {
	case response.StopReason == "max_tokens" || response.StopReason == "tool_use":
		return "Your answer was cut off, or its call was malformed. Go on, in smaller steps."
	case a.hasOutputTool() && a.def.CheckOutput([]byte(said.text)) != nil:
		return "Give your final answer by calling " + outputTool + "."
	}
	return ""
}

// runCalls returns the results of a response's calls. Those that may overlap do, and the others keep their order.
func (a *apiRuntime) runCalls(ctx context.Context, response messages.Response, said *answer) []messages.Block {
	calls := slices.DeleteFunc(slices.Clone(response.Content), func(b messages.Block) bool { return b.Type != "tool_use" })
	results := make([]messages.Block, len(calls))
	var overlapping sync.WaitGroup
	defer overlapping.Wait()
	for i, call := range calls {
		result := &results[i]
		result.Type, result.ToolUseID = "tool_result", call.ID
		run := func() { result.Result, result.IsError = a.callTool(ctx, a.offered, call.ID, call.Name, call.Input) }
		tool, _ := findTool(a.offered, call.Name)
		switch {
		case call.Name == outputTool && a.hasOutputTool():
			said.output, result.Result = call.Input, "The output is accepted."
			// After the last try, remit's own check reports the output.
			if err := a.def.CheckOutput(call.Input); err != nil && a.invalidOutputs < maxReminders {
				a.invalidOutputs++
				said.output, result.Result, result.IsError = nil, err.Error(), true
			}
		case tool.Parallel:
			overlapping.Go(run)
		default:
			overlapping.Wait()
			run()
		}
	}
	return results
}

func (*apiRuntime) keepsConversation() bool { return true }

func (a *apiRuntime) close() {
	a.tools.Close()
	a.history.file.Close()
}
