package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const (
	// maxBody bounds a request, a response that is not streamed, and one event
	// of a stream.
	maxBody = 32 << 20
	// maxParallel bounds the requests that one account has in memory.
	maxParallel = 16

	messagesPath = "/v1/messages"
	countPath    = "/v1/messages/count_tokens"
)

// Serve speaks HTTP/1.1 on conn until the peer hangs up or the account is
// closed. It closes conn.
func (a *Account) Serve(conn net.Conn) {
	defer conn.Close()
	ctx, done := context.WithCancel(a.ctx)
	defer done()
	server := &http.Server{
		Handler:           http.HandlerFunc(a.handle),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, s http.ConnState) {
			if s == http.StateClosed {
				done()
			}
		},
	}
	_ = server.Serve(&oneConn{conn: conn}) // fails as soon as it has taken conn
	<-ctx.Done()
}

// oneConn is a listener with a single connection to give.
type oneConn struct {
	conn  net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

func (a *Account) handle(w http.ResponseWriter, r *http.Request) {
	if a.options.Stopped != nil && a.options.Stopped() || !a.enter() {
		panic(http.ErrAbortHandler)
	}
	defer a.leave()
	err := a.answer(w, r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		refused.write(w)
	} else if err != nil {
		// Dropping the connection keeps half an answer from passing as whole.
		panic(http.ErrAbortHandler)
	}
}

func (a *Account) answer(w http.ResponseWriter, r *http.Request) error {
	parse, err := a.admit(r)
	if err != nil {
		return err
	}
	select {
	case a.slots <- struct{}{}:
		defer func() { <-a.slots }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	} else if err != nil {
		return err
	}
	req, err := parse(body)
	if err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	for _, name := range req.serverTools {
		err := errors.New("this agent has no server-side tools")
		if a.options.ServerTool != nil {
			err = a.options.ServerTool(name)
		}
		if err != nil {
			return refuse(http.StatusForbidden, fmt.Sprintf("%s is not allowed: %v", name, err))
		}
	}
	if req.free {
		return a.gateway.forward(w, r, req, &meter{})
	}
	return a.pay(w, r, req)
}

// pay forwards a request for a message, within what the budgets allow.
func (a *Account) pay(w http.ResponseWriter, r *http.Request, req *request) error {
	req.learnFrom(a.last.Load())
	q := a.gateway.prices.quote(req)
	output, err := a.reserve(r.Context(), q)
	if err != nil {
		return err
	}
	reserved := q.cost(output)
	q.most = output
	output, settleShared, err := a.reserveShared(r.Context(), q)
	if err != nil {
		a.release(reserved, Usage{})
		return err
	}
	asked := req.body
	a.maxThinking.Store(int64(req.lower(output, int(a.maxThinking.Load()))))
	m := &meter{request: req, start: time.Now()}
	m.charge = func() {
		if m.used.prompt() > 0 && m.passes == nil {
			a.last.Store(&countedRequest{asked, req.model, req.mediaBytes, req.mediaTokens, m.used.prompt()})
		}
		a.failure.Store(new(m.failure))
		a.outage.Store(m.outage)
		call := m.call(a.gateway.prices)
		settleShared(call.Usage.CostUSD, call.Estimated)
		a.settle(reserved, call)
	}
	defer m.finish()
	return a.gateway.forward(w, r, req, m)
}

// admit judges a request by its head, and returns the reader of its body.
func (a *Account) admit(r *http.Request) (parse parser, err error) {
	upstream, _ := a.gateway.upstreamFor(r.URL.Path)
	if all, ok := upstream.(services); ok {
		parse, err = all.route(r, a.dummy.secret)
	} else {
		parse, err = a.route(r)
	}
	switch {
	case err != nil:
		return nil, err
	case isEncoded(r.Header):
		return nil, refuse(http.StatusUnsupportedMediaType, "a compressed request cannot be metered: send plain JSON")
	case r.ContentLength > maxBody:
		return nil, tooLarge()
	}
	return parse, nil
}

func (a *Account) route(r *http.Request) (parser, error) {
	model := fromVertexPath(r.URL)
	name, want := a.dummy.header()
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get(name)), []byte(want)) != 1:
		return nil, refuse(http.StatusUnauthorized, "the credential is not this session's: use $"+a.dummy.variable)
	case r.Method != http.MethodPost || r.URL.Path != messagesPath && r.URL.Path != countPath:
		return nil, refuse(http.StatusNotFound, "only POST "+messagesPath+" and "+countPath+" pass")
	}
	return func(body []byte) (*request, error) {
		return parseRequest(withModel(body, model), r.URL.Path == messagesPath)
	}, nil
}

func isEncoded(h http.Header) bool {
	values := h.Values("Content-Encoding")
	return len(values) > 1 || len(values) == 1 && values[0] != "identity"
}
