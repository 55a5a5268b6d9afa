// Package scripted is a model that answers from a script, so that remit setup,
// tests and examples can run a real agent without a real model. It speaks
// Anthropic's Messages API, and what Codex and Gemini CLI need of their own.
//
// Call [New] with a [Script], serve the [Model] over HTTP, and read what the
// agent sent from [Model.Requests].
package scripted

import "encoding/json"

// A Script maps a marker to the turns of a conversation.
//
// A request belongs to the longest marker found in its user messages before
// the first assistant message. Its turn is the number of assistant messages it
// holds; past the end, the last turn repeats. A request that matches no marker
// is answered with the text "unscripted".
type Script map[string][]Turn

// A Turn is one answer of the model.
type Turn struct {
	Content []Block `json:"content"`
	Usage   Usage   `json:"usage,omitzero"`
	// Status, if set, is an HTTP error to answer with instead.
	Status int `json:"status,omitempty"`
	// StopReason defaults to tool_use or end_turn, as the content implies.
	StopReason string `json:"stop_reason,omitempty"`
	// Delay is how many seconds to wait before answering.
	Delay float64 `json:"delay,omitempty"`
	// Before runs after the request is recorded and before it is answered.
	// It may block.
	Before func(Request) `json:"-"`
	// Compose, if set, makes the content, for an answer that depends on the request.
	Compose func(Request) []Block `json:"-"`
}

// A Block is a tool call if Tool is set, and text otherwise.
type Block struct {
	Text  string          `json:"text,omitempty"`
	Tool  string          `json:"tool,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

// Usage is what a turn claims to have consumed. A zero InputTokens is reported
// as 100, and a zero OutputTokens as 10.
type Usage struct {
	InputTokens      int           `json:"input_tokens"`
	OutputTokens     int           `json:"output_tokens"`
	CacheReadTokens  int           `json:"cache_read_input_tokens,omitempty"`
	CacheWriteTokens int           `json:"cache_creation_input_tokens,omitempty"`
	CacheCreation    CacheCreation `json:"cache_creation,omitzero"`
	ServerToolUse    ServerToolUse `json:"server_tool_use,omitzero"`
}

// CacheCreation splits the cache writes by lifetime.
type CacheCreation struct {
	FiveMinutes int `json:"ephemeral_5m_input_tokens"`
	OneHour     int `json:"ephemeral_1h_input_tokens"`
}

// ServerToolUse counts the tools that the API ran itself.
type ServerToolUse struct {
	WebSearches int `json:"web_search_requests"`
}

// Say returns a turn that answers with text.
func Say(text string) Turn {
	return Turn{Content: []Block{{Text: text}}}
}

// Call returns a turn that calls a tool.
func Call(tool, inputJSON string) Turn {
	return Turn{Content: []Block{{Tool: tool, Input: json.RawMessage(inputJSON)}}}
}
