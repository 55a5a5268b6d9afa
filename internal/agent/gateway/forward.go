package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// stallLimit is how long a stream may stay silent.
	stallLimit = 5 * time.Minute
	// answerLimit bounds a whole answer, as pings can keep a dead one open.
	answerLimit = 2 * time.Hour
	// drainLimit is how long a finished stream gets to end, which saves its connection for the next.
	drainLimit = time.Second
)

// A timeout says which of the limits an upstream overran.
type timeout string

func (t timeout) Error() string { return string(t) }

// forward sends req upstream and relays the answer through m. It returns a
// refusal only if it has written nothing.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, req *request, m *meter) error {
	maxSilence := g.stallLimit
	if m.request != nil && !m.request.stream {
		maxSilence *= 2 // the whole answer is made before its first byte is sent
	}
	ctx, stop := context.WithTimeoutCause(r.Context(), g.answerLimit, timeout(fmt.Sprintf("the model did not finish its answer in %v", g.answerLimit)))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(timeout(fmt.Sprintf("the model sent nothing for %v", maxSilence))) })
	defer watchdog.Stop()

	upstream, custom := g.upstreamFor(r.URL.Path)
	out := newOutbound(r, req)
	out.post = func(target *url.URL, header http.Header, body []byte) (*http.Response, error) {
		header = header.Clone()
		addCustomHeaders(header, custom)
		return g.post(ctx, target, header, body, m)
	}
	resp, cred, err := upstream.send(ctx, out)
	to := &relay{client: w, credential: redactor{cred, custom}, meter: m}
	if err == nil {
		defer resp.Body.Close()
		err = to.pass(resp, watchedReader{resp.Body, func() { watchdog.Reset(maxSilence) }})
	}
	if err == nil {
		watchdog.Reset(drainLimit)
		_, _ = io.Copy(io.Discard, resp.Body) // The agent has its answer.
		return nil
	}

	failure := &refusal{http.StatusBadGateway, "no answer from the model: " + to.credential.redact(err.Error())}
	if overrun, ok := errors.AsType[timeout](context.Cause(ctx)); ok {
		failure = &refusal{http.StatusGatewayTimeout, overrun.Error()}
	} else if refused, ok := errors.AsType[*refusal](err); ok {
		failure = refused
		m.outage = outageOf(refused.status, nil, errorBody(refused.status, refused.message))
	} else if to.begun {
		failure.message = "the model's answer broke off: " + to.credential.redact(err.Error())
	} else if m.status == 0 && r.Context().Err() == nil {
		m.outage = &Outage{Reason: failure.message}
	}
	if r.Context().Err() == nil {
		m.failure = failure.message
	}
	if to.begun {
		return err
	}
	return failure
}

// post makes one exchange with the upstream, and tells m how far it got.
func (g *Gateway) post(ctx context.Context, target *url.URL, header http.Header, body []byte, m *meter) (*http.Response, error) {
	m.status = 0
	m.sent.Store(false)
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { m.sent.Store(true) }}
	r, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = header
	resp, err := g.transport.RoundTrip(r) // unlike a Client, it follows no redirect
	if err == nil {
		m.status = resp.StatusCode
	}
	return resp, err
}

// A relay takes one answer to the agent, without the credential in it.
type relay struct {
	client     http.ResponseWriter
	credential redactor
	meter      *meter
	// begun is set once the agent may have some of the answer.
	begun bool
}

func (to *relay) pass(resp *http.Response, body io.Reader) error {
	switch {
	case !to.meter.accepted() && resp.StatusCode < 400:
		return fmt.Errorf("status %d is not followed: set the base URL to the final address", resp.StatusCode)
	case isEncoded(resp.Header):
		return errors.New("it is compressed, which was not asked for")
	}
	header := to.client.Header()
	for name, values := range resp.Header {
		if hasPrefix(name, "Request-Id", "Retry-After", "X-Should-Retry", "Anthropic-Ratelimit-", "X-Request-Id", "X-Ratelimit-", "X-Codex-") {
			header.Set(name, to.credential.redact(values[0]))
		}
	}
	kind := resp.Header.Get("Content-Type")
	// ChatGPT's streams name no type.
	isStream := strings.HasPrefix(kind, "text/event-stream") || kind == "" && to.meter.inDialect() && to.meter.request.stream
	if to.meter.accepted() && isStream {
		header.Set("Content-Type", "text/event-stream")
		return relayEvents(body, to.meter, func(event string) error { return to.send(to.credential.redactAnswer(event)) })
	}

	data, err := io.ReadAll(io.LimitReader(body, maxBody+1))
	if err != nil {
		return err
	} else if len(data) > maxBody {
		return fmt.Errorf("it is over %d MiB", maxBody>>20)
	}
	var text string
	switch {
	case to.meter.accepted():
		text = to.credential.redactAnswer(string(data))
		to.meter.readMessage(data)
	case json.Valid(data):
		text = to.credential.redact(string(data))
	default:
		// A proxy's error is a page, where an agent expects the API's shape.
		words := strings.Fields(to.credential.redact(string(data)))
		text = string(errorBody(resp.StatusCode, fmt.Sprintf("%.*s", maxQuoted, strings.Join(words, " "))))
	}
	outage := outageOf(resp.StatusCode, resp.Header, []byte(text))
	if outage != nil && time.Until(outage.Reset) > longWait {
		header.Set("X-Should-Retry", "false") // remit waits, and says why.
	}
	to.meter.outage = outage
	to.meter.finish()
	header.Set("Content-Type", "application/json")
	to.client.WriteHeader(resp.StatusCode)
	return to.send(text)
}

func (to *relay) send(text string) error {
	to.begun = true
	client := http.NewResponseController(to.client)
	// A client that stops reading must not keep its reservation for ever.
	_ = client.SetWriteDeadline(time.Now().Add(stallLimit))
	if _, err := io.WriteString(to.client, text); err != nil {
		return err
	}
	return client.Flush()
}

// A watchedReader reports each read.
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
