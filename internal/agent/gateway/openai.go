package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// openAIParser returns the parser for an endpoint of OpenAI's, or nil.
func openAIParser(endpoint string, unlimited bool) parser {
	var prepare func(*request, tree) error
	switch endpoint {
	case "/responses":
		prepare = prepareResponse
	case "/responses/compact":
		prepare, unlimited = prepareResponse, true
	case "/chat/completions":
		prepare = prepareChat
	default:
		return nil
	}
	return func(body []byte) (*request, error) {
		r, err := parseTree(body, prepare)
		if err == nil && unlimited {
			r.dialect.limit = nil
		}
		return r, err
	}
}

func prepareResponse(r *request, t tree) error {
	if t["background"] == true {
		return errors.New("an answer in the background cannot be metered: leave that out")
	}
	r.prepareOpenAI(t, "max_output_tokens")
	r.dialect.read = readResponse
	return nil
}

func prepareChat(r *request, t tree) error {
	if !t.isOneOrUnset("n") {
		return errSeveralAnswers
	}
	limit := "max_tokens" // Other servers know only this name, which OpenAI's newer models refuse.
	if t["max_completion_tokens"] != nil || t[limit] == nil && isOpenAIs(t.text("model")) {
		limit = "max_completion_tokens"
		delete(t, "max_tokens") // A server might go by either.
	}
	r.prepareOpenAI(t, limit)
	if r.stream {
		t.ensure("stream_options")["include_usage"] = true
	}
	if t["web_search_options"] != nil {
		r.need("WebFetch")
	}
	r.dialect.read = readChat
	return nil
}

func isOpenAIs(model string) bool { return strings.HasPrefix(model, "gpt-") }

func (r *request) prepareOpenAI(t tree, limitKey string) {
	r.model, r.stream, r.maxTokens = t.text("model"), t["stream"] == true, t.count(limitKey)
	r.dialect.provider = "openai"
	r.dialect.limit = func(tokens int) { t[limitKey] = tokens }
	switch tier := t.text("service_tier"); tier {
	case "", "auto", "default", "flex":
	default:
		r.model += "-" + tier // A faster tier has a price of its own.
	}
	walk(map[string]any(t), "", func(key string, o tree) {
		r.noteAddress(o.text("image_url"))
		r.noteAddress(o.text("file_url"))
		if data := o.text("file_data"); data != "" {
			r.noteMedia(data)
		}
		if o.text("file_id") != "" { // It would read what the account has stored.
			r.need("file")
		}
		switch key {
		case "imageurl":
			r.noteAddress(o.text("url"))
		case "tools":
			r.noteOpenAITool(o)
		}
	})
}

func (r *request) noteOpenAITool(tool tree) {
	switch kind := tool.text("type"); {
	case kind == "function", kind == "custom", kind == "namespace", kind == "tool_search", kind == "local_shell", kind == "apply_patch":
	case strings.HasPrefix(kind, "web_search") && tool["external_web_access"] == false:
		r.need("WebSearch")
	case strings.HasPrefix(kind, "web_search"): // A live search also opens any page.
		r.need("WebFetch")
	default:
		r.need(cmp.Or(kind, "a tool without a type"))
	}
}

type wireResponse struct {
	ID    string
	Usage *struct {
		Input   uint32 `json:"input_tokens"`
		Output  uint32 `json:"output_tokens"`
		Details struct {
			Cached uint32 `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	}
}

func readResponse(m *meter, data []byte) {
	var event struct {
		wireResponse
		Type     string
		Response wireResponse
		Delta    string
		Item     struct{ Type string }
	}
	if json.Unmarshal(data, &event) != nil {
		event.Usage, event.Response.Usage = nil, nil // A count that was not read would pass for zero.
	}
	response := event.Response
	if event.Type == "" {
		response = event.wireResponse
	}
	m.id = cmp.Or(response.ID, m.id)
	m.outputBytes += len(event.Delta)
	if u := response.Usage; u != nil {
		m.setUsage(int(u.Input), int(u.Details.Cached), int(u.Output))
	}
	switch event.Type {
	case "error", "response.failed":
		m.endWithError(event.Type)
	case "response.completed", "response.incomplete":
		m.started, m.stopped = true, true
		m.endWhole()
	case "response.output_item.done":
		m.started = true
		if event.Item.Type == "web_search_call" {
			m.used.searches++
		}
	default:
		m.started = m.started || event.Delta != ""
	}
}

func readChat(m *meter, data []byte) {
	var chunk struct {
		ID      string
		Error   *struct{}
		Choices []struct {
			Delta, Message json.RawMessage
			Finish         string `json:"finish_reason"`
		}
		Usage *struct {
			Input   uint32 `json:"prompt_tokens"`
			Output  uint32 `json:"completion_tokens"`
			Details struct {
				Cached uint32 `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		}
	}
	if json.Unmarshal(data, &chunk) != nil {
		chunk.Usage = nil
	}
	m.id = cmp.Or(chunk.ID, m.id)
	for _, choice := range chunk.Choices {
		m.started = true
		m.outputBytes += len(choice.Delta) + len(choice.Message)
		m.stopped = m.stopped || choice.Finish != ""
	}
	if u := chunk.Usage; u != nil {
		m.setUsage(int(u.Input), int(u.Details.Cached), int(u.Output))
	}
	if chunk.Error != nil {
		m.endWithError("error")
	}
}
