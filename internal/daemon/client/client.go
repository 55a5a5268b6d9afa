// Package client calls remitd's HTTP API. Call [Find] to reach the user's
// dispatcher, or [New] for a given address.
//
// A refusal is an [*api.Problem]. Where a method takes a key, a repeat under
// that key makes nothing new; an empty key is none.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/remit/remit/internal/daemon/api"
)

// maxResponse is the size limit of an answer and of an event, in bytes.
const maxResponse = 128 << 20

// ErrUnreachable is in the error of a call that got no whole answer. The call may still have taken effect.
var ErrUnreachable = errors.New("cannot reach remitd")

// A Client calls one dispatcher. It is safe for concurrent use.
type Client struct {
	// Lost, if set, is told each time that [Client.Follow] loses its stream.
	Lost func(error)

	url, token string
	loopback   bool
	limit      int
	http       *http.Client
}

// New returns a client of the dispatcher at address. It makes no connection.
func New(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	// The address is not quoted, as it may hold a password.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the dispatcher's address is not valid: give one such as http://127.0.0.1:7420, with no password or query")
	}
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token is empty or holds a control character: set REMIT_TOKEN to a token of the dispatcher")
	}
	c := &Client{url: strings.TrimRight(u.String(), "/"), token: token, loopback: isLoopback(u.Hostname()), limit: maxResponse}
	transport := &http.Transport{
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: time.Minute,
		IdleConnTimeout:       30 * time.Second,
		MaxIdleConnsPerHost:   64,
	}
	if !c.loopback {
		transport.Proxy = http.ProxyFromEnvironment
	}
	c.http = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// withoutTimeout returns a client for an answer that takes as long as the database is large.
func (c *Client) withoutTimeout() *Client {
	transport := c.http.Transport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.DisableKeepAlives = 0, true
	other := *c
	other.http = &http.Client{Transport: transport, CheckRedirect: c.http.CheckRedirect}
	return &other
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method string
	path   []string
	query  url.Values
	header http.Header
	// body is sent as JSON, unless it is a []byte.
	body any
}

func to(method string, path ...string) request {
	return request{method: method, path: path, query: url.Values{}, header: http.Header{}}
}

func get(path ...string) request { return to(http.MethodGet, path...) }

func post(path ...string) request { return to(http.MethodPost, path...) }

func (r request) with(body any) request {
	r.body = body
	r.header.Set("Content-Type", "application/json")
	if data, ok := body.([]byte); ok && !json.Valid(data) {
		r.header.Set("Content-Type", "application/yaml")
	}
	return r
}

func (r request) once(key string) request {
	if key != "" {
		r.header.Set("Idempotency-Key", key)
	}
	return r
}

// where adds a parameter to the query, unless its value is zero.
func (r request) where(name string, value any) request {
	switch value {
	case "", 0, int64(0), false, time.Time{}:
	default:
		if at, ok := value.(time.Time); ok {
			value = at.Format(time.RFC3339Nano)
		}
		r.query.Set(name, fmt.Sprint(value))
	}
	return r
}

func (c *Client) build(ctx context.Context, r request) (_ *http.Request, err error) {
	var target strings.Builder
	target.WriteString(c.url)
	for _, element := range r.path {
		if element == "" || element == "." || element == ".." {
			return nil, fmt.Errorf("%q is no ID or name: give one that a list shows", element)
		}
		target.WriteString("/" + url.PathEscape(element))
	}
	if key := r.header.Get("Idempotency-Key"); strings.ContainsFunc(key, unicode.IsControl) {
		return nil, fmt.Errorf("the key %q holds a control character: give one line of text", key)
	}
	data, raw := r.body.([]byte)
	if !raw && r.body != nil {
		// Escaping for HTML could push a prompt of a legal size past the body's limit.
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r.body); err != nil {
			return nil, err
		}
		data = encoded.Bytes()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery, req.Header = r.query.Encode(), r.header
	return req, nil
}

// send returns a successful response, whose body the caller closes.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	return c.do(req)
}

func (c *Client) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unreachable(req.Context(), err)
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	var problem api.Problem
	if json.NewDecoder(io.LimitReader(resp.Body, api.MaxBody)).Decode(&problem) != nil || problem.Detail == "" {
		return nil, api.Problemf(resp.StatusCode, "%s answered %d %s, and not as remitd does: check the address", c.url, resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	problem.Status = resp.StatusCode
	if problem.Command != "" {
		problem.Detail += " (see " + problem.Command + ")"
	}
	return nil, &problem
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The outer errors only repeat the address.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%w at %s: %w: start it, or name another with --url or REMIT_URL", ErrUnreachable, c.url, err)
}

func (c *Client) read(ctx context.Context, r request) ([]byte, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, int64(c.limit)+1))
	switch {
	case err != nil:
		return nil, c.unreachable(ctx, err)
	case len(data) > c.limit:
		return nil, fmt.Errorf("the answer from %s is over %d bytes: ask for a smaller page", c.url, c.limit)
	}
	return data, nil
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	data, err := c.read(ctx, r)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("%s did not answer as remitd does: %w: check the address", c.url, err)
	}
	return answer, nil
}
