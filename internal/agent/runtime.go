package agent

import (
	"context"

	"github.com/remit/remit/internal/agent/definition"
)

// A runtime is the program that acts as the agent.
type runtime interface {
	// ask has the agent work on prompt until it stops, and no job of its is left.
	ask(ctx context.Context, prompt string) (answer, error)
	// keepsConversation reports whether the agent remembers its earlier prompts.
	keepsConversation() bool
	close()
}

// An answer is what an agent says when it stops.
type answer struct {
	text string
	// output is meant to be JSON that fits the output schema.
	output []byte
	// incomplete says why the work is not whole, whatever the checks find.
	incomplete string
}

// startRuntime also returns the first message, which holds the prompt. Nothing above it knows which runtime runs.
func startRuntime(ctx context.Context, s *session, prompt string) (_ runtime, first string, err error) {
	switch s.def.Runtime {
	case definition.RuntimeCommand:
		return &commandRuntime{session: s}, prompt, nil
	case definition.RuntimeACP:
		return startACP(ctx, s, prompt)
	case definition.RuntimeAPI:
		return startAPI(ctx, s, prompt)
	}
	return startClaude(ctx, s, prompt)
}
