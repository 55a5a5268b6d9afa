package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var errSessionGone = errors.New("it has forgotten the session")

// serveHTTP holds a session from remit's own process, so that no sandbox has the credential.
// It returns once ctx ends or the server cannot be started, and says which it was.
func (s *Server) serveHTTP(ctx context.Context, c ServerConfig) (cause string) {
	address, err := url.Parse(c.URL)
	if err != nil {
		return s.explain(err)
	}
	s.remote = &mcp.StreamableClientTransport{
		// The SDK's errors quote this, and the real URL may hold a key.
		Endpoint:             "mcp:" + c.Name,
		HTTPClient:           &http.Client{Transport: endpoint{address, c.Header}},
		DisableStandaloneSSE: true,
	}
	if err := s.start(ctx, s.remote); err != nil {
		return s.explain(err)
	}
	<-ctx.Done()
	s.current().Close()
	return "its session was closed"
}

func (s *Server) current() *mcp.ClientSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

// callRemote opens a new session if the old one is lost, as after the server's restart.
// It repeats a call only if the server has not acted on it.
func (s *Server) callRemote(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	session := s.current()
	result, err := session.CallTool(ctx, params)
	if !errors.Is(err, errSessionGone) && !errors.Is(err, mcp.ErrConnectionClosed) {
		return result, err
	}
	if err := s.replace(ctx, session); err != nil {
		return nil, err
	}
	if errors.Is(err, errSessionGone) {
		return s.current().CallTool(ctx, params)
	}
	return nil, err
}

func (s *Server) replace(ctx context.Context, lost *mcp.ClientSession) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != lost {
		return nil
	}
	session, err := connect(ctx, newClient(), s.remote)
	if err != nil {
		return err
	}
	s.session = session
	go lost.Close() // It waits for the other calls.
	return nil
}

// An endpoint sends every request to one URL, with the server's headers.
type endpoint struct {
	url    *url.URL
	header http.Header
}

// RoundTrip fails on a redirect too, as that would take the headers elsewhere.
func (e endpoint) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL, req.Host = e.url, e.url.Host
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	maps.Copy(req.Header, e.header)
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 == 2 {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessage)
		return resp, nil
	}
	resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound && req.Method == http.MethodPost && req.Header.Get("Mcp-Session-Id") != "" {
		return nil, errSessionGone
	}
	return nil, fmt.Errorf("it answered HTTP %d: check its url and headers", resp.StatusCode)
}
