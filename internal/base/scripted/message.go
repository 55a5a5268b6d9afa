package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
)

type message struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Model      string  `json:"model"`
	Content    []block `json:"content"`
	StopReason *string `json:"stop_reason"`
	Usage      Usage   `json:"usage"`
}

type block struct {
	Type  string          `json:"type"`
	Text  *string         `json:"text,omitempty"`
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

type event struct {
	Type    string    `json:"type"`
	Message *message  `json:"message,omitempty"`
	Index   *int      `json:"index,omitempty"`
	Block   *block    `json:"content_block,omitempty"`
	Delta   *delta    `json:"delta,omitempty"`
	Usage   *Usage    `json:"usage,omitempty"`
	Error   *apiError `json:"error,omitempty"`
}

type delta struct {
	Type        string  `json:"type,omitempty"`
	Text        *string `json:"text,omitempty"`
	PartialJSON string  `json:"partial_json,omitempty"`
	StopReason  *string `json:"stop_reason,omitempty"`
}

type apiError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

func newMessage(turn Turn, req Request) (message, error) {
	msg := message{
		ID: "msg_" + rand.Text(), Type: "message", Role: "assistant",
		Model: req.Model, Content: []block{}, Usage: turn.Usage,
	}
	msg.Usage.InputTokens = cmp.Or(turn.Usage.InputTokens, 100)
	msg.Usage.OutputTokens = cmp.Or(turn.Usage.OutputTokens, 10)
	if req.MaxTokens > 0 {
		msg.Usage.OutputTokens = min(msg.Usage.OutputTokens, req.MaxTokens)
	}
	stop := "end_turn"
	for _, b := range turn.Content {
		if b.Tool == "" {
			msg.Content = append(msg.Content, block{Type: "text", Text: &b.Text})
			continue
		}
		if len(b.Input) == 0 {
			b.Input = json.RawMessage("{}")
		}
		if !json.Valid(b.Input) {
			return message{}, fmt.Errorf("script %q: the input of %s is not JSON", req.Marker, b.Tool)
		}
		stop = "tool_use"
		msg.Content = append(msg.Content, block{Type: "tool_use", ID: "toolu_" + rand.Text(), Name: b.Tool, Input: b.Input})
	}
	msg.StopReason = new(cmp.Or(turn.StopReason, stop))
	return msg, nil
}

func stream(w http.ResponseWriter, msg message) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(e event) {
		data, _ := json.Marshal(e) // newMessage checked the only raw field
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, data)
		_ = http.NewResponseController(w).Flush()
	}
	start := msg
	start.Content, start.StopReason, start.Usage.OutputTokens = []block{}, nil, 1
	send(event{Type: "message_start", Message: &start})
	for i, b := range msg.Content {
		var d delta
		if b.Type == "text" {
			d, b.Text = delta{Type: "text_delta", Text: b.Text}, new("")
		} else {
			d, b.Input = delta{Type: "input_json_delta", PartialJSON: string(b.Input)}, json.RawMessage("{}")
		}
		send(event{Type: "content_block_start", Index: &i, Block: &b})
		send(event{Type: "content_block_delta", Index: &i, Delta: &d})
		send(event{Type: "content_block_stop", Index: &i})
	}
	send(event{Type: "message_delta", Delta: &delta{StopReason: msg.StopReason}, Usage: &msg.Usage})
	send(event{Type: "message_stop"})
}
