package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxHead bounds the head of a request or a response. Bodies have no limit.
	maxHead = 256 << 10
	// bodyGrace is how long a request's body may go on after its response.
	bodyGrace = time.Second
)

// A headReader reads HTTP messages, and refuses heads longer than maxHead.
type headReader struct {
	*bufio.Reader
	conn  net.Conn
	limit *io.LimitedReader
}

func newHeadReader(conn net.Conn) headReader {
	limit := &io.LimitedReader{R: conn, N: math.MaxInt64}
	return headReader{bufio.NewReader(limit), conn, limit}
}

func (r headReader) bound() (lift func()) {
	r.limit.N = maxHead
	return func() { r.limit.N = math.MaxInt64 }
}

func (r headReader) request() (*http.Request, error) {
	defer r.bound()()
	return http.ReadRequest(r.Reader)
}

func (r headReader) response(req *http.Request) (*http.Response, error) {
	defer r.bound()()
	return http.ReadResponse(r.Reader, req)
}

// forwardRequests sends a client's plain HTTP requests to the proxy.
func (l *Link) forwardRequests(client headReader) {
	for !atEnd(client.Reader) {
		req, err := client.request()
		if err != nil {
			explain(client.conn, http.StatusBadRequest, fmt.Sprintf("the request is malformed, or its head is longer than %d bytes", maxHead))
			return
		}
		if err := l.readdress(req); err != nil {
			explain(client.conn, http.StatusBadRequest, err.Error())
			return
		}
		if !l.exchange(client, req) {
			return
		}
	}
}

// readdress points req at the checked host and port, whatever it names itself.
func (l *Link) readdress(req *http.Request) error {
	// CONNECT names another host, and TRACE would echo the proxy's credentials.
	if strings.EqualFold(req.Method, http.MethodConnect) || strings.EqualFold(req.Method, http.MethodTrace) {
		return errors.New("CONNECT and TRACE do not pass through the upstream proxy")
	}
	path := req.RequestURI
	if req.URL.IsAbs() {
		path = req.URL.RequestURI()
	}
	if path == "*" {
		path = ""
	} else if !strings.HasPrefix(path, "/") {
		return errors.New("the request's path does not start with /")
	}
	req.Host = strings.TrimSuffix(l.to.String(), ":80")
	// Opaque keeps the path's bytes as the client wrote them.
	req.URL = &url.URL{Scheme: "http", Host: req.Host, Opaque: "//" + req.Host + path}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection"} {
		req.Header.Del(name)
	}
	if req.Header.Get("Upgrade") != "" {
		req.Header.Set("Connection", "Upgrade")
	}
	if req.UserAgent() == "" {
		req.Header.Set("User-Agent", "") // Otherwise net/http adds its own.
	}
	if credentials := authorization(l.route.web); credentials != "" {
		req.Header.Set("Proxy-Authorization", credentials)
	}
	return nil
}

// exchange carries one request and its response, and reports whether the client
// may send another. Each request has its own connection to the proxy, so none
// meets one that the proxy has just dropped.
func (l *Link) exchange(client headReader, req *http.Request) (again bool) {
	ctx, cancel := context.WithTimeout(l.lifetime, dialTime)
	conn, err := l.egress.dialProxy(ctx, l.route.web)
	cancel()
	if err != nil {
		explain(client.conn, http.StatusBadGateway, "cannot reach the upstream proxy: check $HTTP_PROXY outside the sandbox")
		return false
	}
	if !l.hold(&l.outside, conn) {
		return false
	}
	defer shut(conn)

	// The response may come before the body is sent: 100 Continue does.
	written := make(chan error, 1)
	go func() {
		err := req.WriteProxy(conn)
		if err != nil {
			closeWrite(conn)
		}
		written <- err
	}()
	proxy := newHeadReader(conn)
	resp, err := finalResponse(client.conn, proxy, req) //nolint:bodyclose // Closing conn ends the body without draining it.
	switch {
	case err != nil:
		explain(client.conn, http.StatusBadGateway, "the upstream proxy sent no usable response")
	case resp.StatusCode == http.StatusProxyAuthRequired:
		explain(client.conn, http.StatusBadGateway, "the upstream proxy wants other credentials: check $HTTP_PROXY outside the sandbox")
	case l.route.web.User != nil && resp.Header.Get("X-Squid-Error") != "":
		// Squid's error pages can quote the request, credentials included.
		explain(client.conn, resp.StatusCode, "the upstream proxy refused or failed the request")
	case resp.StatusCode == http.StatusSwitchingProtocols:
		if req.Header.Get("Upgrade") != "" && <-written == nil && writeHead(client.conn, resp) == nil {
			relay(sideAfter(client.conn, client.Reader), sideAfter(conn, proxy.Reader), l.markSent)
		}
	default:
		if err := writeResponse(client.conn, req, resp); err != nil {
			l.finish(reset)
			return false
		}
		if resp.Close {
			closeWrite(client.conn)
		}
		select {
		case err := <-written:
			return err == nil && !resp.Close
		case <-time.After(bodyGrace):
		}
	}
	return false
}

// finalResponse passes interim responses on, and returns the one that follows them.
func finalResponse(client io.Writer, proxy headReader, req *http.Request) (*http.Response, error) {
	for {
		resp, err := proxy.response(req)
		if err != nil || resp.StatusCode >= 200 || resp.StatusCode == http.StatusSwitchingProtocols {
			return resp, err
		}
		if req.ProtoAtLeast(1, 1) {
			if err := writeHead(client, resp); err != nil {
				return nil, err
			}
		}
	}
}

func writeHead(client io.Writer, resp *http.Response) error {
	w := bufio.NewWriter(client)
	fmt.Fprintf(w, "HTTP/1.1 %s\r\n", resp.Status)
	if err := resp.Header.Write(w); err != nil {
		return err
	}
	fmt.Fprint(w, "\r\n")
	return w.Flush()
}

func writeResponse(client io.Writer, req *http.Request, resp *http.Response) error {
	for _, name := range []string{"Proxy-Authenticate", "Proxy-Authentication-Info", "Proxy-Authorization", "Proxy-Connection"} {
		resp.Header.Del(name)
	}
	if !req.ProtoAtLeast(1, 1) {
		resp.TransferEncoding, resp.Close = nil, true
	}
	if resp.Close = resp.Close || req.Close; resp.Close {
		resp.Header.Del("Connection")
	}
	w := bufio.NewWriter(client)
	resp.Body = io.NopCloser(flushFirst{resp.Body, w})
	// The wrapper hides ReadFrom, which would read into the buffer being flushed.
	if err := resp.Write(struct{ io.Writer }{w}); err != nil {
		return err
	}
	return w.Flush()
}

// flushFirst delivers what is buffered before it waits for more of a body.
type flushFirst struct {
	body io.Reader
	w    *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.w.Flush(); err != nil {
		return 0, err
	}
	return f.body.Read(p)
}

// explain answers a request in remit's own words, as the connection's last response.
func explain(client io.Writer, status int, why string) {
	body := "remit: " + why + "\n"
	fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
}
