package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	bytesPerToken = 4
	// usualSearches is the estimate for a search tool without max_uses.
	usualSearches = 10
	// leastThinking is the API's minimum for thinking.budget_tokens.
	leastThinking = 1024
	// thinkingStep is the ratio of the values to which that is lowered.
	thinkingStep = 4
	maxDepth     = 200
)

// An object is read by exact keys, as the API reads it. A struct would also
// match keys in another case.
type object map[string]json.RawMessage

// A request is what the gateway needs to know of a body.
type request struct {
	body             []byte
	fields, thinking object
	// dialect is nil for Anthropic's API.
	dialect *dialect
	// free is set for one that is not billed, such as a count of tokens.
	free bool

	model                     string
	maxTokens, thinkingBudget int
	stream                    bool

	serverTools        []string
	searches           int
	cached, cachedHour bool
	// mediaTokens is the estimate for its images and PDFs, which take mediaBytes.
	mediaTokens, mediaBytes int
	// prompt is the estimate of its input, in tokens.
	prompt int
}

// parseRequest reads a body. One that is billed needs a model and max_tokens.
func parseRequest(body []byte, billed bool) (*request, error) {
	r := &request{body: body, maxTokens: -1, free: !billed}
	if !utf8.Valid(body) || json.Unmarshal(body, &r.fields) != nil || r.fields == nil {
		return nil, errors.New("the request is not a JSON object in UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.UseNumber()
	if _, err := r.scan(d, "", 0, false); err != nil {
		return nil, err
	}
	for _, key := range []string{"mcp_servers", "container"} {
		if r.fields.has(key) && string(r.fields[key]) != "[]" {
			r.need(key)
		}
	}
	var speed string
	for key, into := range map[string]any{"model": &r.model, "max_tokens": &r.maxTokens, "stream": &r.stream, "speed": &speed, "thinking": &r.thinking} {
		if err := r.fields.get(key, into); err != nil {
			return nil, err
		}
	}
	if err := r.thinking.get("budget_tokens", &r.thinkingBudget); err != nil {
		return nil, err
	}
	switch {
	case billed && (r.model == "" || len(r.model) > 256 || r.maxTokens < 0):
		return nil, errors.New("the request needs a model of at most 256 bytes and a max_tokens of 0 or more")
	case billed && speed != "" && speed != "standard":
		return nil, errors.New("only the standard speed has a price: turn fast mode off")
	case billed && r.hasCostlyFallback():
		return nil, errors.New("a fallback with its own max_tokens or speed could pass the budget: leave those out")
	}
	r.prompt = r.textBytes()/bytesPerToken + r.mediaTokens
	return r, nil
}

func (r *request) hasCostlyFallback() bool {
	var fallbacks []object
	_ = r.fields.get("fallbacks", &fallbacks) // Only a list can set anything.
	return slices.ContainsFunc(fallbacks, func(o object) bool {
		return o.has("max_tokens") || o.has("speed") && string(o["speed"]) != `"standard"`
	})
}

func (o object) has(key string) bool { return o[key] != nil && string(o[key]) != "null" }

func (o object) get(key string, into any) error {
	if raw, ok := o[key]; ok && json.Unmarshal(raw, into) != nil {
		return fmt.Errorf("the request's %s has the wrong type", key)
	}
	return nil
}

// A value is what scan tells of a JSON value to the object that holds it.
type value struct {
	text string // of a string or a number
	// The rest are the members of an object that have a bearing on cost.
	kind, ttl, maxUses string
	// data is its own or its source's, if that is in base64.
	data string
}

// scan walks the value held by key. It refuses repeated keys, which the API
// might read differently, and notes what costs money or makes the API act.
// Within a tool's own input or schema, which is opaque, nothing does.
func (r *request) scan(d *json.Decoder, key string, depth int, opaque bool) (value, error) {
	if depth > maxDepth {
		return value{}, fmt.Errorf("the request is nested more than %d deep", maxDepth)
	}
	token, err := d.Token()
	if err != nil {
		return value{}, err
	}
	var v value
	switch token {
	case nil:
		return v, nil
	case json.Delim('['):
		for d.More() && err == nil {
			_, err = r.scan(d, key, depth+1, opaque)
		}
	case json.Delim('{'):
		v, err = r.scanMembers(d, depth, opaque)
		if !opaque {
			r.note(key, v)
		}
	default:
		return value{text: fmt.Sprint(token)}, nil
	}
	if err == nil {
		_, err = d.Token()
	}
	return v, err
}

func (r *request) scanMembers(d *json.Decoder, depth int, opaque bool) (value, error) {
	var v value
	seen := map[string]bool{}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return v, err
		}
		key, _ := token.(string)
		if seen[key] {
			return v, fmt.Errorf("the request repeats the key %.40q", key)
		}
		seen[key] = true
		isData := key == "input" || key == "input_schema" || key == "input_examples" || key == "schema"
		member, err := r.scan(d, key, depth+1, opaque || isData)
		if err != nil {
			return v, err
		}
		switch key {
		case "type":
			v.kind = member.text
		case "ttl":
			v.ttl = member.text
		case "max_uses":
			v.maxUses = member.text
		case "data":
			v.data = member.text
		case "source":
			if member.kind == "base64" {
				v.data = member.data
			}
		}
	}
	return v, nil
}

func (r *request) note(key string, v value) {
	switch {
	case strings.HasPrefix(v.kind, "web_search_2"):
		r.need("WebSearch")
		uses := uint16(usualSearches)
		_ = json.Unmarshal([]byte(v.maxUses), &uses) // without a usable one, the estimate stands
		r.searches += int(uses)
	case strings.HasPrefix(v.kind, "web_fetch_2"), key == "source" && v.kind == "url":
		r.need("WebFetch")
	case key == "source" && v.kind == "file",
		key == "tools" && v.kind != "" && v.kind != "custom":
		r.need(v.kind)
	case key == "cache_control":
		r.cached, r.cachedHour = true, r.cachedHour || v.ttl == "1h"
	case v.kind == "image":
		r.mediaTokens += imageTokens
		r.mediaBytes += len(v.data)
	case v.kind == "document" && v.data != "":
		r.mediaTokens += pdfPages(v.data) * pageTokens
		r.mediaBytes += len(v.data)
	}
}

func (r *request) need(tool string) {
	if !slices.Contains(r.serverTools, tool) {
		r.serverTools = append(r.serverTools, tool)
	}
}

// textBytes is the size of the request without its images and PDFs.
func (r *request) textBytes() int { return max(len(r.body)-r.mediaBytes, 0) }

// leastTokens is the lowest that max_tokens may be made.
func (r *request) leastTokens() int {
	if r.thinkingBudget > 0 {
		return min(r.maxTokens, leastThinking+leastOutput)
	}
	return min(r.maxTokens, leastOutput)
}

// lower rewrites the body to ask for at most n tokens, thinking included.
//
// A change of the thinking budget voids the prompt cache. So that falls in a few steps and
// never rises: maxThinking is the step of the conversation's last request, or 0, and step that of this one.
func (r *request) lower(n, maxThinking int) (step int) {
	if r.dialect != nil {
		r.lowerLimit(n)
		return maxThinking
	}
	budget := min(r.thinkingBudget, cmp.Or(maxThinking, r.thinkingBudget))
	if n < r.maxTokens && budget > max(n-leastOutput, leastThinking) {
		budget = leastThinking
		for budget*thinkingStep <= n-leastOutput {
			budget *= thinkingStep
		}
	}
	step = maxThinking
	if budget < r.thinkingBudget {
		step = budget
		r.thinking["budget_tokens"] = encode(budget)
		r.fields["thinking"] = encode(r.thinking)
	} else if n >= r.maxTokens {
		return step
	}
	r.maxTokens = min(n, r.maxTokens)
	r.fields["max_tokens"] = encode(r.maxTokens)
	r.body = encode(r.fields)
	return step
}
