package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

// An answer that ends without its usage is charged for the tokens that may
// have been made unseen: so many a second, and so many more in transit.
const (
	tokensPerSecond = 200
	tokensInTransit = 256
)

// A meter follows one answer. Its zero value charges nothing.
type meter struct {
	request *request
	start   time.Time
	charge  func()

	sent      atomic.Bool
	status    int
	id, model string
	used      tokens
	// passes is set if the API sampled several times, to compact or to fall back on another model.
	passes []wireUsage
	// outputBytes is the size of the content seen so far.
	outputBytes int
	// knowsOutput says that the API has counted all of that content.
	knowsOutput bool
	// started and ended follow a stream's message. An error event ends it too.
	started, ended bool
	// stopped is set in a dialect once the model has said why it stops. The counts may follow.
	stopped bool
	// failure says why the answer did not arrive whole.
	failure string
	outage  *Outage
}

type wireMessage struct {
	ID, Model string
	Usage     *wireUsage
}

// A wireUsage holds counts that can be added up without overflow.
type wireUsage struct {
	Input  uint32  `json:"input_tokens"`
	Output *uint32 `json:"output_tokens"`
	Read   uint32  `json:"cache_read_input_tokens"`
	Write  uint32  `json:"cache_creation_input_tokens"`
	Writes struct {
		Short uint32 `json:"ephemeral_5m_input_tokens"`
		Hour  uint32 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches uint32 `json:"web_search_requests"`
	} `json:"server_tool_use"`
	// Passes hold what the counts above leave out, and each may name its own model.
	Passes []wireUsage `json:"iterations"`
	Model  string      `json:"model"`
}

// raise takes in running totals, of which an event may give only some.
func (u *wireUsage) raise(t tokens) tokens {
	writes := max(t.write+t.writeHour, int(u.Write), int(u.Writes.Short)+int(u.Writes.Hour))
	t.writeHour = max(t.writeHour, int(u.Writes.Hour))
	t.write = writes - t.writeHour
	t.input, t.read, t.searches = max(t.input, int(u.Input)), max(t.read, int(u.Read)), max(t.searches, int(u.Tools.Searches))
	if u.Output != nil {
		t.output = max(t.output, int(*u.Output))
	}
	return t
}

func (m *meter) accepted() bool { return m.status/100 == 2 }

func (m *meter) readMessage(data []byte) {
	m.outputBytes = len(data)
	if m.inDialect() {
		m.readAnswer(data)
		m.countUnreported()
		return
	}
	var msg wireMessage
	if json.Unmarshal(data, &msg) == nil {
		m.id, m.model, m.knowsOutput = msg.ID, msg.Model, m.count(msg.Usage)
	}
}

// readEvent reports whether data is JSON.
func (m *meter) readEvent(data []byte) bool {
	if m.inDialect() {
		return m.readAnswer(data)
	}
	var event struct {
		Type    string
		Message wireMessage
		Usage   *wireUsage
		Error   struct{ Type string }
		Delta   struct {
			Text, Thinking string
			JSON           string `json:"partial_json"`
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		m.outputBytes += len(data)
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok {
			return false
		}
		event.Usage, event.Message.Usage = nil, nil // A count that was not read would pass for zero.
	}
	switch event.Type {
	case "message_start":
		m.id, m.model, m.started = event.Message.ID, event.Message.Model, true
		m.count(event.Message.Usage)
	case "content_block_delta":
		m.outputBytes += len(event.Delta.Text) + len(event.Delta.Thinking) + len(event.Delta.JSON)
		m.started, m.knowsOutput = true, false
	case "message_delta":
		m.started, m.knowsOutput = true, m.count(event.Usage) || m.knowsOutput
	case "error":
		m.ended, m.failure = true, "the model's answer broke off with an error event"
		switch {
		case event.Error.Type == "overloaded_error":
			m.outage = outageOf(statusOverloaded, nil, nil)
		case event.Error.Type == "rate_limit_error":
			m.outage = outageOf(http.StatusTooManyRequests, nil, nil)
		case event.Error.Type == "api_error" && !m.started: // A later one is paid for at each try.
			m.outage = outageOf(http.StatusInternalServerError, nil, nil)
		}
		m.finish()
	case "message_stop":
		m.started = true
		m.endWhole()
	}
	return true
}

// count reports whether u, which may be nil, counts the output.
func (m *meter) count(u *wireUsage) bool {
	if u == nil {
		return false
	}
	m.used = u.raise(m.used)
	if len(u.Passes) > 1 {
		m.passes = u.Passes
	}
	return u.Output != nil
}

// finish charges for the answer, once.
func (m *meter) finish() {
	if charge := m.charge; charge != nil {
		m.charge = nil
		charge()
	}
}

// billed is false for what the API never received, or refused by its status or in its first event.
func (m *meter) billed() bool {
	return m.accepted() && (m.started || !m.ended) || m.status == 0 && m.sent.Load()
}

// call prices what the meter saw.
func (m *meter) call(p prices) Call {
	end := time.Now()
	t := m.used
	if m.billed() && t.prompt() == 0 {
		t = m.request.estimate()
		t.output, t.searches = m.used.output, m.used.searches
	}
	if m.billed() && !m.knowsOutput {
		made := max(m.outputBytes, int(end.Sub(m.start).Seconds()*tokensPerSecond))
		t.output = max(t.output, min(made+tokensInTransit, m.request.maxTokens))
		t.searches = max(t.searches, m.request.searches)
	}
	used := p.usage(m.request.model, t)
	if _, ok := p.lookup(m.model); ok {
		used.CostUSD = max(used.CostUSD, p.usage(m.model, t).CostUSD) // another model may have answered
	}
	all := p.usage(m.request.model, tokens{searches: t.searches})
	for _, pass := range m.passes {
		all.add(p.usage(cmp.Or(pass.Model, m.request.model), pass.raise(tokens{})))
	}
	if all.CostUSD > used.CostUSD {
		used = all
	}
	used.Requests = 1
	_, priced := p.lookup(m.request.model)
	estimated := !priced || m.billed() && (m.used.prompt() == 0 || !m.knowsOutput)
	provider := "anthropic"
	if m.inDialect() {
		provider = m.request.dialect.provider
	}
	return Call{Provider: provider, Model: m.request.model, ResponseID: m.id, Start: m.start, End: end, Status: m.status, Usage: used, Estimated: estimated}
}
