package gateway

import (
	"encoding/json"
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
	// outputBytes is the size of the content seen so far.
	outputBytes int
	// knowsInput and knowsOutput say which counts the API has given.
	knowsInput, knowsOutput bool
}

type wireMessage struct {
	ID, Model string
	Usage     *wireUsage
}

type wireUsage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Read   int `json:"cache_read_input_tokens"`
	Write  int `json:"cache_creation_input_tokens"`
	Writes struct {
		Short int `json:"ephemeral_5m_input_tokens"`
		Hour  int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches int `json:"web_search_requests"`
	} `json:"server_tool_use"`
}

func (m *meter) accepted() bool { return m.status/100 == 2 }

func (m *meter) readMessage(data string) {
	var msg wireMessage
	if json.Unmarshal([]byte(data), &msg) != nil || msg.Usage == nil {
		m.outputBytes = len(data)
		return
	}
	m.begin(msg)
	m.knowsOutput = true
}

func (m *meter) readEvent(data string) {
	var event struct {
		Type    string
		Message wireMessage
		Usage   *wireUsage
		Delta   struct {
			Text, Thinking string
			JSON           string `json:"partial_json"`
		}
	}
	if json.Unmarshal([]byte(data), &event) != nil {
		m.outputBytes += len(data)
		return
	}
	switch event.Type {
	case "message_start":
		m.begin(event.Message)
	case "content_block_delta":
		m.outputBytes += len(event.Delta.Text) + len(event.Delta.Thinking) + len(event.Delta.JSON)
		m.knowsOutput = false
	case "message_delta":
		if event.Usage != nil {
			m.count(event.Usage)
			m.knowsOutput = true
		}
	case "message_stop":
		m.finish() // the books are right by the time the agent has its answer
	}
}

func (m *meter) begin(msg wireMessage) {
	m.id, m.model = msg.ID, msg.Model
	if msg.Usage != nil {
		m.count(msg.Usage)
		m.knowsInput = true
	}
}

// count takes in running totals, of which an event may give only some.
func (m *meter) count(u *wireUsage) {
	t := &m.used
	writes := max(t.write+t.writeHour, u.Write, u.Writes.Short+u.Writes.Hour)
	t.writeHour = max(t.writeHour, u.Writes.Hour)
	t.write = writes - t.writeHour
	t.input, t.output = max(t.input, u.Input), max(t.output, u.Output)
	t.read, t.searches = max(t.read, u.Read), max(t.searches, u.Tools.Searches)
}

// finish charges for the answer, once.
func (m *meter) finish() {
	if charge := m.charge; charge != nil {
		m.charge = nil
		charge()
	}
}

// call prices what the meter saw.
func (m *meter) call(p prices) Call {
	end := time.Now()
	t := m.used
	// The API bills nothing that it refused or never received.
	if m.accepted() || m.status == 0 && m.sent.Load() {
		if !m.knowsInput {
			t = m.request.estimate()
			t.output = m.used.output
		}
		if !m.knowsOutput {
			made := max(m.outputBytes, int(end.Sub(m.start).Seconds()*tokensPerSecond))
			t.output = max(t.output, min(made+tokensInTransit, m.request.maxTokens))
			t.searches = max(t.searches, m.request.searches)
		}
	}
	cost := p.cost(m.request.model, t)
	if _, ok := p.lookup(m.model); ok {
		cost = max(cost, p.cost(m.model, t)) // another model may have answered
	}
	return Call{
		Model: m.request.model, ResponseID: m.id, Start: m.start, End: end, Status: m.status,
		Usage: Usage{
			Requests: 1, InputTokens: t.input, OutputTokens: t.output,
			CacheReadTokens: t.read, CacheWriteTokens: t.write + t.writeHour, CostUSD: cost,
		},
	}
}
