package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// This file holds as much of OpenAI's Responses API as Codex needs. A tool in
// a namespace is named "namespace.tool", in requests and in scripts.

type responsesTool struct {
	Type, Name string
	Tools      []responsesTool
}

func toolNames(prefix string, tools []responsesTool) (names []string) {
	for _, t := range tools {
		switch {
		case t.Type == "namespace":
			names = append(names, toolNames(t.Name+".", t.Tools)...)
		case t.Name == "":
			names = append(names, t.Type)
		default:
			names = append(names, prefix+t.Name)
		}
	}
	return names
}

func parseResponsesRequest(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model, Instructions string
		Tools               []responsesTool
		Input               []struct {
			Type, Role      string
			Content, Output content
			Tools           []responsesTool
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{
		Header: header.Clone(), Body: body, Model: wire.Model,
		System: wire.Instructions, Tools: toolNames("", wire.Tools),
	}
	answering := false
	for _, item := range wire.Input {
		// One answer may be several items in a row.
		own := item.Role == "assistant" || strings.HasSuffix(item.Type, "_call")
		if own && !answering {
			r.Turn++
		}
		answering = own
		r.Tools = append(r.Tools, toolNames("", item.Tools)...)
		if item.Role == "user" && r.Turn == 0 {
			r.opening += item.Content.text() + "\n"
		}
		if strings.HasSuffix(item.Type, "_call_output") {
			r.ToolResults = append(r.ToolResults, ToolResult{Text: item.Output.text()})
		}
	}
	return r, nil
}

type responsesItem struct {
	Type      string  `json:"type"`
	Role      string  `json:"role,omitempty"`
	Content   []block `json:"content,omitempty"`
	CallID    string  `json:"call_id,omitempty"`
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Input     string  `json:"input,omitempty"`
}

type response struct {
	ID string `json:"id"`
}

type responsesEvent struct {
	Type     string         `json:"type"`
	Response *response      `json:"response,omitempty"`
	Item     *responsesItem `json:"item,omitempty"`
}

func newResponsesItem(b block) *responsesItem {
	if b.Type == "text" {
		return &responsesItem{Type: "message", Role: "assistant", Content: []block{{Type: "output_text", Text: b.Text}}}
	}
	item := &responsesItem{Type: "custom_tool_call", CallID: b.ID, Name: b.Name}
	if namespace, name, ok := strings.Cut(b.Name, "."); ok {
		item.Namespace, item.Name = namespace, name
	}
	// An input that is a string is for a tool that takes free text.
	if json.Unmarshal(b.Input, &item.Input) != nil {
		item.Type, item.Arguments = "function_call", string(b.Input)
	}
	return item
}

func streamResponse(w http.ResponseWriter, _ Request, msg message) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(e responsesEvent) {
		data, _ := json.Marshal(e) // It holds only strings.
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, data)
	}
	whole := &response{"resp_" + rand.Text()}
	send(responsesEvent{Type: "response.created", Response: whole})
	for _, b := range msg.Content {
		send(responsesEvent{Type: "response.output_item.done", Item: newResponsesItem(b)})
	}
	send(responsesEvent{Type: "response.completed", Response: whole})
}
