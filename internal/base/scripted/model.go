package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Model is an [http.Handler] that plays a script. It accepts any credential
// and any path prefix.
type Model struct {
	script  Script
	markers []string

	mu       sync.Mutex
	requests []Request
}

// New returns a Model that plays script.
func New(script Script) *Model {
	markers := slices.SortedFunc(maps.Keys(script), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	return &Model{script: script, markers: markers}
}

// Requests returns the calls to the model so far, in order of arrival.
// Token counts are not among them.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		fail(w, http.StatusBadRequest, err.Error())
	case strings.HasSuffix(r.URL.Path, "/v1/messages/count_tokens"):
		reply(w, http.StatusOK, Usage{InputTokens: len(body) / 4})
	case strings.HasSuffix(r.URL.Path, "/v1/messages"):
		m.answer(w, r, body, parseRequest, sendMessage)
	case strings.HasSuffix(r.URL.Path, "/v1/responses"):
		m.answer(w, r, body, parseResponsesRequest, streamResponse)
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		m.answer(w, r, body, parseGeminiRequest, streamGemini)
	case strings.HasSuffix(r.URL.Path, ":generateContent"):
		m.answer(w, r, body, parseGeminiRequest, replyGemini)
	default:
		fail(w, http.StatusNotFound, "no such endpoint")
	}
}

func (m *Model) answer(w http.ResponseWriter, r *http.Request, body []byte, parse func(http.Header, []byte) (Request, error), send func(http.ResponseWriter, Request, message)) {
	req, err := parse(r.Header, body)
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	turn := Say("unscripted")
	for _, marker := range m.markers {
		turns := m.script[marker]
		if len(turns) > 0 && strings.Contains(req.opening, marker) {
			req.Marker, turn = marker, turns[min(req.Turn, len(turns)-1)]
			break
		}
	}
	m.mu.Lock()
	m.requests = append(m.requests, req)
	m.mu.Unlock()

	if turn.Before != nil {
		turn.Before(req)
	}
	if turn.Compose != nil {
		turn.Content = turn.Compose(req)
	}
	select {
	case <-time.After(time.Duration(turn.Delay * float64(time.Second))):
	case <-r.Context().Done():
		return
	}
	if turn.Status != 0 {
		fail(w, turn.Status, fmt.Sprintf("scripted error %d", turn.Status))
		return
	}
	msg, err := newMessage(turn, req)
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	send(w, req, msg)
}

func sendMessage(w http.ResponseWriter, req Request, msg message) {
	if req.stream {
		stream(w, msg)
	} else {
		reply(w, http.StatusOK, msg)
	}
}

func fail(w http.ResponseWriter, status int, text string) {
	reply(w, status, event{Type: "error", Error: &apiError{"api_error", text}})
}

func reply(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the client may hang up
}
