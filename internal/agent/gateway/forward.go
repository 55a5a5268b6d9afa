package gateway

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"time"
)

var errStalled = errors.New("stalled")

// forward sends body upstream and relays the answer through m. It returns a
// refusal only if it has written nothing.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, body []byte, m *meter) error {
	patience := g.stall
	if m.request != nil && !m.request.stream {
		patience *= 2 // the whole answer is made before its first byte is sent
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()
	failed := func(err error) error {
		if errors.Is(context.Cause(ctx), errStalled) {
			return refuse(http.StatusGatewayTimeout, fmt.Sprintf("the model sent nothing for %v", patience))
		}
		return refuse(http.StatusBadGateway, "no answer from the model: "+g.credential.redact(err.Error()))
	}

	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { m.sent.Store(true) }}
	out, err := g.upstreamRequest(httptrace.WithClientTrace(ctx, trace), r, body)
	if err != nil {
		return failed(err)
	}
	resp, err := g.transport.RoundTrip(out) // unlike a Client, it follows no redirect
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()
	m.status = resp.StatusCode
	if resp.StatusCode/100 != 2 && resp.StatusCode < 400 {
		return failed(fmt.Errorf("status %d is not followed: set ANTHROPIC_BASE_URL to the final address", resp.StatusCode))
	}
	if isEncoded(resp.Header) {
		return failed(errors.New("it is compressed, which was not asked for"))
	}
	for name, values := range resp.Header {
		if hasPrefix(name, "Request-Id", "Retry-After", "X-Should-Retry", "Anthropic-Ratelimit-") {
			w.Header().Set(name, g.credential.redact(values[0]))
		}
	}

	client := http.NewResponseController(w)
	send := func(text string) error {
		// A client that stops reading must not keep its reservation for ever.
		_ = client.SetWriteDeadline(time.Now().Add(patience))
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return client.Flush()
	}
	answer := watchedReader{resp.Body, func() { watchdog.Reset(patience) }}
	if m.accepted() && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		w.Header().Set("Content-Type", "text/event-stream")
		return g.relayEvents(answer, m, send)
	}

	data, err := io.ReadAll(io.LimitReader(answer, MaxBody+1))
	if err != nil {
		return failed(err)
	} else if len(data) > MaxBody {
		return failed(fmt.Errorf("it is over %d MiB", MaxBody>>20))
	}
	text := g.credential.redact(string(data))
	if m.accepted() {
		text = g.credential.redactAnswer(string(data))
		m.readMessage(text)
	}
	m.finish()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(resp.StatusCode)
	return send(text)
}

// upstreamRequest builds the request anew, from the parts known to be harmless.
func (g *Gateway) upstreamRequest(ctx context.Context, r *http.Request, body []byte) (*http.Request, error) {
	target := g.upstream.JoinPath(r.URL.Path)
	if r.URL.Query().Get("beta") == "true" {
		target.RawQuery = "beta=true"
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		if hasPrefix(name, "Anthropic-Version", "Anthropic-Beta", "Anthropic-Dangerous-Direct-Browser-Access",
			"User-Agent", "X-App", "X-Claude-Code-", "X-Stainless-", "Traceparent") {
			out.Header[name] = values
		}
	}
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("Accept", "application/json")
	out.Header.Set("Accept-Encoding", "identity")
	g.credential.sign(out.Header)
	return out, nil
}

// relayEvents passes on each line as it ends. A credential holds no line
// break, so it cannot slip out in two reads.
func (g *Gateway) relayEvents(events io.Reader, m *meter, send func(string) error) error {
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, MaxBody)
	for lines.Scan() {
		line := g.credential.redactAnswer(lines.Text())
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			m.readEvent(data)
		}
		if err := send(line + "\n"); err != nil {
			return err
		}
	}
	return lines.Err()
}

// A watchedReader reports each sign of life.
type watchedReader struct {
	io.Reader
	alive func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.alive()
	return r.Reader.Read(p)
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
