package claude

import (
	"context"
	"encoding/json"
)

// A Host decides and runs what the model asks for. Permit and Run are
// called concurrently, and must return soon after their context ends.
type Host interface {
	// Permit returns "" to let a call go ahead, or else what the model is told.
	Permit(ctx context.Context, call Call) (refusal string)
	// Run carries out a permitted call of one of [Options.HostTools].
	Run(ctx context.Context, call Call) (text string, isError bool)
	// Context returns text for the model to go with the result of a Read, or "". It is called
	// several times for each, as it may return only [MaxContext] characters.
	Context(call Call) string
	// Busy reports whether the CLI is waiting for its model, and so may be silent.
	Busy() bool
	// Observe is called in order, one event at a time. It must not close the client.
	Observe(Event)
}

// A Call is one use of a tool by the model.
type Call struct {
	ID string
	// Tool is the built-in's name for an aliased tool, [Tool.Name] for another
	// host tool, and otherwise the CLI's name for it.
	Tool   string
	Input  json.RawMessage
	Hosted bool // [Host.Run] carries it out
	// Withheld marks one of [Options.Withheld], by the name that the model used. It never runs.
	Withheld bool
}

// Kind says what an [Event] reports.
type Kind string

// The kinds of event.
const (
	Text       Kind = "text"
	ToolUse    Kind = "tool_use"
	ToolResult Kind = "tool_result"
	Retry      Kind = "retry"
	Other      Kind = "other" // only Raw is set
)

// An Event is a step of the conversation.
type Event struct {
	Kind    Kind
	Text    string
	Tool    string // as in [Call]
	ID      string
	Input   json.RawMessage
	IsError bool
	// Raw is the CLI's line without its newline, on the first event of each line.
	Raw []byte
}

// End says why the CLI stopped working on a prompt.
type End string

// The ways in which work on a prompt ends.
const (
	Completed     End = "completed"
	OutOfTurns    End = "out_of_turns"
	InvalidOutput End = "invalid_output" // also when a schema is set and no output came
	APIError      End = "api_error"
	Failed        End = "failed"
)

// A Result is the CLI's account of its work on one prompt.
type Result struct {
	End     End
	Text    string
	Output  json.RawMessage
	Turns   int
	CostUSD float64 // of the whole session so far
	Errors  []string
}
