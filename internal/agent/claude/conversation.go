package claude

import (
	"encoding/json"
	"fmt"
	"strings"
)

type promptLine struct {
	Type string `json:"type"`
	// ClientComposed stops the CLI from expanding @files and /commands.
	ClientComposed bool          `json:"client_composed"`
	Message        promptMessage `json:"message"`
}

type promptMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   json.RawMessage `json:"content"`
	IsError   bool            `json:"is_error"`
}

// content is a message's body, which comes as a string or as a list of blocks.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

// resultText is the text in a tool's result, which may also hold pictures.
func (b block) resultText() string {
	var blocks content
	if json.Unmarshal(b.Content, &blocks) != nil {
		return ""
	}
	var texts []string
	for _, b := range blocks {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (c *Client) receiveMessage(raw []byte) error {
	var line struct {
		Type    string
		Message struct{ Content content }
		// Results holds a Skipped reason for a call that the CLI cancelled, as after the model's refusal.
		Results []struct {
			ID      string
			Skipped string `json:"non_execution_kind"`
		} `json:"tool_result_meta"`
	}
	if json.Unmarshal(raw, &line) != nil {
		return unreadable(raw)
	}
	for _, b := range line.Message.Content {
		var event Event
		var err error
		switch {
		case b.Type == "text" && line.Type == "assistant":
			event = Event{Kind: Text, Text: b.Text}
		case b.Type == "tool_use":
			c.tracker.propose(b.ID, b.Name)
			event = Event{Kind: ToolUse, ID: b.ID, Tool: b.Name, Input: c.verbatim.input(b.ID, b.Input)}
		case b.Type == "tool_result":
			event = Event{Kind: ToolResult, ID: b.ToolUseID, Text: b.resultText(), IsError: b.IsError}
			notRun := isInputError(event.Text)
			for _, r := range line.Results {
				notRun = notRun || r.ID == event.ID && r.Skipped != ""
			}
			event.Tool, err = c.tracker.finish(event.ID, event.Text, event.IsError, notRun)
		default:
			continue
		}
		event.Tool = c.options.call("", event.Tool, nil).Tool
		event.Raw, raw = raw, nil
		c.host.Observe(event)
		if err != nil {
			return err
		}
	}
	if raw != nil {
		c.host.Observe(Event{Kind: Other, Raw: raw})
	}
	return nil
}

func (c *Client) receiveSystem(raw []byte) error {
	var head struct{ Subtype string }
	var retry struct {
		Attempt int `json:"attempt"`
		Status  int `json:"error_status"`
	}
	if json.Unmarshal(raw, &head) != nil {
		return unreadable(raw)
	}
	event := Event{Kind: Other, Raw: raw}
	if head.Subtype == "api_retry" && json.Unmarshal(raw, &retry) == nil {
		event.Kind, event.Text = Retry, fmt.Sprintf("the model did not answer; retry %d", retry.Attempt)
		if retry.Status != 0 {
			event.Text = fmt.Sprintf("the model answered with status %d; retry %d", retry.Status, retry.Attempt)
		}
	}
	c.host.Observe(event)
	if head.Subtype == "init" {
		return c.checkOffer(raw)
	}
	return nil
}

// checkOffer reads the line with which the CLI starts on each prompt.
func (c *Client) checkOffer(raw []byte) error {
	var offer struct {
		Tools          []string
		PermissionMode string
	}
	if json.Unmarshal(raw, &offer) != nil {
		return unreadable(raw)
	}
	if offer.PermissionMode != "default" {
		return violation("it runs in the permission mode %.80q", offer.PermissionMode)
	}
	for _, tool := range offer.Tools {
		if !c.options.offers(tool) {
			return violation("it offers the model %.80q, which was not asked for", tool)
		}
	}
	return nil
}

func (c *Client) receiveResult(raw []byte) error {
	var line struct {
		Subtype string          `json:"subtype"`
		IsError bool            `json:"is_error"`
		Reason  string          `json:"terminal_reason"`
		Text    string          `json:"result"`
		Output  json.RawMessage `json:"structured_output"`
		Turns   int             `json:"num_turns"`
		CostUSD float64         `json:"total_cost_usd"`
		Errors  []string        `json:"errors"`
	}
	if json.Unmarshal(raw, &line) != nil {
		return unreadable(raw)
	}
	c.host.Observe(Event{Kind: Other, Raw: raw})
	if !c.prompted.Swap(false) {
		if len(line.Errors) > 0 {
			return fmt.Errorf("%w: %.200q", ErrExited, line.Errors[0])
		}
		return violation("it gave a result that no prompt asked for")
	}
	r := Result{Text: line.Text, Output: line.Output, Turns: line.Turns, CostUSD: line.CostUSD, Errors: line.Errors}
	switch {
	case line.Subtype == "error_max_turns":
		r.End = OutOfTurns
	case line.Subtype == "error_max_structured_output_retries":
		r.End = InvalidOutput
	case line.Reason == "api_error":
		r.End = APIError
	case line.Subtype != "success" || line.IsError || line.Reason != "completed":
		r.End = Failed
		if len(r.Errors) == 0 {
			r.Errors = []string{fmt.Sprintf("the Claude Code CLI stopped with the reason %q", line.Reason)}
		}
	case len(c.options.Schema) > 0 && (r.Output == nil || string(r.Output) == "null"):
		r.End, r.Errors = InvalidOutput, append(r.Errors, "the model gave no structured output")
	default:
		r.End = Completed
	}
	c.results <- r
	return nil
}
