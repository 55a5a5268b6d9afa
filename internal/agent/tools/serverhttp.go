package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/safetext"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

var errSessionGone = errors.New("it has forgotten the session")

// An httpSession speaks MCP's Streamable HTTP from remit's own process, so no sandbox holds the credential.
type httpSession struct {
	server *Server
	config ServerConfig
	client http.Client

	mu sync.Mutex
	// id and version come from the answer to opening, the initialize request.
	id, version string
	opening     []byte
}

// serveHTTP posts each message until ctx ends or the server cannot be started, and says which it was.
func (s *Server) serveHTTP(ctx context.Context, c ServerConfig) (cause string) {
	h := &httpSession{server: s, config: c}
	// A redirect would take the headers elsewhere.
	h.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	var requests sync.WaitGroup
	defer h.end(ctx)
	defer requests.Wait()
	for {
		select {
		case <-ctx.Done():
			return "its session was closed"
		case message := <-s.outbox:
			var e envelope
			_ = json.Unmarshal(message, &e) // Relay has parsed it.
			switch {
			case e.Method == "initialize":
				if err := h.initialize(ctx, message); err != nil {
					return h.explain(err)
				}
			case e.key() == "" || e.Method == "":
				// These go in order, as a server takes no request before notifications/initialized.
				_, _ = h.post(ctx, message, "") // Nobody waits for them.
			default:
				requests.Go(func() { h.request(ctx, e, message) })
			}
		}
	}
}

func (h *httpSession) explain(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // The URL's query may hold a key.
	}
	return safetext.Line(h.server.secrets.Text(err.Error()))
}

func (h *httpSession) initialize(ctx context.Context, message []byte) error {
	var e envelope
	_ = json.Unmarshal(message, &e) // Relay has parsed it.
	h.mu.Lock()
	h.id, h.version, h.opening = "", "", message
	h.mu.Unlock()
	answer, err := h.post(ctx, message, e.key())
	if err != nil {
		return err
	}
	var opened struct {
		Result struct{ ProtocolVersion string }
	}
	_ = json.Unmarshal(answer, &opened) // The agent hears of an error itself.
	h.mu.Lock()
	defer h.mu.Unlock()
	h.version = opened.Result.ProtocolVersion
	return nil
}

// request opens a new session if the server has lost the old one, as after a restart. It then has not acted.
func (h *httpSession) request(ctx context.Context, e envelope, message []byte) {
	_, err := h.post(ctx, message, e.key())
	if errors.Is(err, errSessionGone) {
		h.mu.Lock()
		opening := h.opening
		h.mu.Unlock()
		err = h.initialize(ctx, opening)
		if err == nil {
			_, _ = h.post(ctx, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`), "") // The request shows any failure.
			_, err = h.post(ctx, message, e.key())
		}
	}
	if err != nil {
		text, _ := json.Marshal(fmt.Sprintf("the MCP server %q: %s", h.config.Name, h.explain(err))) // A string always encodes.
		h.server.deliver(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%s}}`, e.ID, text))
	}
}

func (h *httpSession) do(ctx context.Context, method string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, h.config.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = h.config.Header.Clone()
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	h.mu.Lock()
	for name, value := range map[string]string{sessionHeader: h.id, versionHeader: h.version} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	h.mu.Unlock()
	return h.client.Do(req)
}

// post delivers what comes back, and returns the answer to the request with the given key, if there is one.
func (h *httpSession) post(ctx context.Context, message []byte, key string) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	resp, err := h.do(ctx, http.MethodPost, message)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusNotFound && resp.Request.Header.Get(sessionHeader) != "":
		return nil, errSessionGone
	case resp.StatusCode/100 != 2:
		return nil, fmt.Errorf("it answered HTTP %d: check its url and headers", resp.StatusCode)
	case key == "":
		return nil, nil
	}
	if id := resp.Header.Get(sessionHeader); id != "" {
		h.mu.Lock()
		h.id = id
		h.mu.Unlock()
	}
	body := io.LimitReader(resp.Body, maxMessage)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return h.readEvents(body, key)
	}
	answer, err = io.ReadAll(body)
	if err == nil && h.server.deliver(answer) != key {
		err = errNoAnswer
	}
	return answer, err
}

var errNoAnswer = fmt.Errorf("it sent no JSON-RPC answer of at most %d MiB", maxMessage>>20)

func (h *httpSession) readEvents(stream io.Reader, key string) ([]byte, error) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	var data []byte
	for lines.Scan() {
		if part, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(data, part...)
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		if h.server.deliver(data) == key {
			return data, nil
		}
		data = nil
	}
	return nil, errors.Join(errNoAnswer, lines.Err())
}

// end lets the server free the session. It may have none, or refuse.
func (h *httpSession) end(ctx context.Context) {
	if h.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serverGrace)
	defer cancel()
	if resp, err := h.do(ctx, http.MethodDelete, nil); err == nil {
		resp.Body.Close()
	}
}
