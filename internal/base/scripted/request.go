package scripted

import (
	"encoding/json"
	"net/http"
	"strings"
)

// A Request is one call to the model.
type Request struct {
	Marker    string // empty if none matched
	Turn      int    // the number of assistant messages
	Header    http.Header
	Body      []byte
	Model     string
	MaxTokens int
	Tools     []string
	System    string
	// ToolResults holds those of the whole conversation, oldest first.
	ToolResults []ToolResult

	opening string
	stream  bool
}

// A ToolResult is what the agent told the model about a tool call.
type ToolResult struct {
	Text    string
	IsError bool
}

// content is a list of blocks, which the API lets a bare string stand for.
type content []contentBlock

type contentBlock struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Content json.RawMessage `json:"content"`
	IsError bool            `json:"is_error"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]contentBlock)(c))
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" || b.Type == "input_text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func parseRequest(header http.Header, body []byte) (Request, error) {
	var wire struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		System    content
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{
		Header: header.Clone(), Body: body, Model: wire.Model,
		MaxTokens: wire.MaxTokens, System: wire.System.text(), stream: wire.Stream,
	}
	for _, t := range wire.Tools {
		r.Tools = append(r.Tools, t.Name)
	}
	for _, m := range wire.Messages {
		if m.Role == "assistant" {
			r.Turn++
		}
		if m.Role == "user" && r.Turn == 0 {
			r.opening += m.Content.text() + "\n"
		}
		for _, b := range m.Content {
			if b.Type != "tool_result" {
				continue
			}
			var result content
			if b.Content != nil {
				if err := json.Unmarshal(b.Content, &result); err != nil {
					return Request{}, err
				}
			}
			r.ToolResults = append(r.ToolResults, ToolResult{result.text(), b.IsError})
		}
	}
	return r, nil
}
