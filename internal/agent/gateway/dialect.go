package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// usualOutput is what is reserved for an answer whose request does not limit it.
const usualOutput = 32000

var errSeveralAnswers = errors.New("several answers to one request could pass the budget: ask for one")

// A parser reads the body of a request to one endpoint.
type parser func(body []byte) (*request, error)

// A dialect is what differs from Anthropic's API in a request to another.
type dialect struct {
	// provider is that of [Call].
	provider string
	// limit writes a limit on the answer into the body. It is nil if the provider takes none.
	limit func(tokens int)
	// read takes in an event of the answer, or all of one that is no stream.
	read func(m *meter, data []byte)
	tree tree
}

// A tree is a JSON object of which only some keys are known. The body is made
// anew from it, so the API cannot read a repeated key otherwise than the gateway did.
type tree map[string]any

func (t tree) object(key string) tree {
	child, _ := t[key].(map[string]any)
	return child
}

// ensure returns the object at key, which it adds if there is none.
func (t tree) ensure(key string) tree {
	if t.object(key) == nil {
		t[key] = map[string]any{}
	}
	return t.object(key)
}

func (t tree) text(key string) string {
	text, _ := t[key].(string)
	return text
}

// count returns the positive number at key, or else usualOutput.
func (t tree) count(key string) int {
	number, _ := t[key].(json.Number)
	n, err := number.Int64()
	if err != nil || n <= 0 {
		return usualOutput
	}
	return int(min(n, 1<<30))
}

func (t tree) isOneOrUnset(key string) bool { return t[key] == nil || t[key] == json.Number("1") }

// parseTree reads a body. prepare fills in the request, and may change the tree.
func parseTree(body []byte, prepare func(*request, tree) error) (*request, error) {
	var t tree
	d := json.NewDecoder(bytes.NewReader(body))
	d.UseNumber()
	if !utf8.Valid(body) || d.Decode(&t) != nil || t == nil {
		return nil, errors.New("the request is not a JSON object in UTF-8")
	}
	r := &request{dialect: &dialect{tree: t}}
	if err := prepare(r, t); err != nil {
		return nil, err
	}
	if !r.free && (r.model == "" || len(r.model) > 256) {
		return nil, errors.New("the request needs a model of at most 256 bytes")
	}
	r.body = encode(t)
	r.prompt = r.textBytes()/bytesPerToken + r.mediaTokens
	return r, nil
}

// walk calls visit for each object in v, with the key that holds it or its list.
// It leaves out what is opaque to the API: a tool's schema, input and result.
func walk(v any, key string, visit func(key string, object tree)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			walk(item, key, visit)
		}
	case map[string]any:
		visit(key, v)
		for name, member := range v {
			name = foldKey(name)
			switch name {
			case "parameters", "parametersjsonschema", "schema", "responseschema", "responsejsonschema", "args", "response":
			default:
				walk(member, name, visit)
			}
		}
	}
}

// foldKey spells a key in one way. Google takes both fileData and file_data.
func foldKey(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// noteAddress notes an image or a file that is given in the request, or that the API would fetch.
func (r *request) noteAddress(address string) {
	switch {
	case strings.HasPrefix(address, "data:"):
		r.noteMedia(address)
	case address != "":
		r.need("WebFetch")
	}
}

func (r *request) noteMedia(data string) {
	r.mediaTokens += imageTokens
	r.mediaBytes += len(data)
}

// lowerLimit rewrites the body to ask for at most n tokens.
func (r *request) lowerLimit(n int) {
	if n < r.maxTokens && r.dialect.limit != nil {
		r.dialect.limit(n)
		r.maxTokens, r.body = n, encode(r.dialect.tree)
	}
}

func (m *meter) inDialect() bool { return m.request != nil && m.request.dialect != nil }

// readAnswer takes in a part of an answer in the request's dialect, and reports whether it is JSON.
func (m *meter) readAnswer(data []byte) bool {
	if !json.Valid(data) {
		return false
	}
	m.request.dialect.read(m, data)
	return true
}

// setUsage takes the totals of an answer. input includes the cached tokens.
func (m *meter) setUsage(input, cached, output int) {
	m.used = tokens{input: input - min(cached, input), read: cached, output: output, searches: m.used.searches}
	m.knowsOutput = true
}

// countUnreported is for an answer that is over. Only then is it known that the server gives no counts, which
// would include the hidden reasoning. If the model came to its stop, the answer is counted by its size.
func (m *meter) countUnreported() {
	if m.stopped && !m.knowsOutput {
		m.used.output, m.knowsOutput = m.outputBytes/bytesPerToken, true
	}
}

// endWhole books the cost before the agent has its last event.
func (m *meter) endWhole() {
	m.ended = true
	m.countUnreported()
	m.finish()
}

func (m *meter) endWithError(kind string) {
	m.ended, m.failure = true, fmt.Sprintf("the model's answer broke off with the event %s", kind)
	m.finish()
}
