// Package messages is as much of a client of the Messages API as an agent's loop needs. Call [Send].
package messages

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// maxEvent bounds one event of a stream, as the gateway does.
const maxEvent = 32 << 20

// A Request asks for the model's next message.
type Request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	System    []Block   `json:"system"`
	Tools     []Tool    `json:"tools,omitempty"`
	Messages  []Message `json:"messages"`
	Stream    bool      `json:"stream"`
}

// A Tool is offered to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

// A Message is the user's or the assistant's.
type Message struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

// A Block is text, a tool's use or result, or the model's thinking, which must go back unchanged.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	Result    string `json:"content,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`

	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	Cache json.RawMessage `json:"cache_control,omitempty"`
}

// A Response is the model's message.
type Response struct {
	Content    []Block `json:"content"`
	StopReason string  `json:"stop_reason"`
}

// A StatusError is an answer other than 200.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %.500s", e.Status, e.Message) }

// Send posts r to /v1/messages, and asks for all of it to be cached. The client decides on the server and the credential.
func Send(ctx context.Context, client *http.Client, r Request) (Response, error) {
	r.Stream, r.System, r.Messages = true, cached(r.System), slices.Clone(r.Messages)
	last := &r.Messages[len(r.Messages)-1]
	last.Content = cached(last.Content)
	body, err := json.Marshal(r)
	if err != nil {
		return Response{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://gateway/v1/messages", bytes.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	req.Header.Set("Anthropic-Version", "2023-06-01")
	req.Header.Set("User-Agent", "remit")
	resp, err := client.Do(req)
	if err != nil {
		return Response{}, errors.Unwrap(err) // The URL is none that the user knows.
	}
	defer resp.Body.Close()
	answer, err := read(resp)
	// The API refuses to be sent an empty text, or a call that the length limit cut short.
	answer.Content = slices.DeleteFunc(answer.Content, func(b Block) bool {
		return b.Type == "text" && strings.TrimSpace(b.Text) == "" || b.Type == "tool_use" && !json.Valid(b.Input)
	})
	return answer, err
}

func cached(blocks []Block) []Block {
	blocks = slices.Clone(blocks)
	blocks[len(blocks)-1].Cache = json.RawMessage(`{"type":"ephemeral"}`)
	return blocks
}

func read(resp *http.Response) (answer Response, err error) {
	switch {
	case resp.StatusCode != http.StatusOK:
		var failure struct{ Error struct{ Message string } }
		_ = json.NewDecoder(resp.Body).Decode(&failure) // Without a message, the status stands alone.
		return answer, &StatusError{resp.StatusCode, failure.Error.Message}
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"):
		return readStream(resp.Body)
	}
	err = json.NewDecoder(resp.Body).Decode(&answer) // Some servers do not stream.
	return answer, err
}

type event struct {
	Type  string
	Block Block `json:"content_block"`
	Index int
	Delta struct {
		Text, Thinking, Signature string
		JSON                      string `json:"partial_json"`
		StopReason                string `json:"stop_reason"`
	}
	Error struct{ Message string }
}

func readStream(stream io.Reader) (answer Response, err error) {
	// growing holds the text, thinking or input of each block.
	var growing [][]byte
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEvent)
	for lines.Scan() {
		var e event
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !ok || json.Unmarshal(data, &e) != nil {
			continue // The gateway has refused any that matters and is no JSON.
		}
		switch {
		case e.Type == "error":
			return Response{}, fmt.Errorf("the answer broke off: %.500s", e.Error.Message)
		case e.Type == "content_block_start":
			answer.Content, growing = append(answer.Content, e.Block), append(growing, nil)
		case e.Type == "content_block_delta" && e.Index >= 0 && e.Index < len(growing):
			growing[e.Index] = append(growing[e.Index], e.Delta.Text+e.Delta.Thinking+e.Delta.JSON...)
			answer.Content[e.Index].Signature += e.Delta.Signature
		case e.Type == "message_delta":
			answer.StopReason = e.Delta.StopReason
		}
	}
	if lines.Err() != nil || answer.StopReason == "" {
		return Response{}, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
	}
	for i, data := range growing {
		switch b := &answer.Content[i]; {
		case b.Type == "text":
			b.Text += string(data)
		case b.Type == "thinking":
			b.Thinking = new(string(data))
		case len(data) > 0:
			b.Input = data
		}
	}
	return answer, nil
}
