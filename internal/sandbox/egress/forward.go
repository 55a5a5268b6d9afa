package egress

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/remit/remit/internal/sandbox/egress/requests"
)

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
	if requests.NeverPasses(req.Method) {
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
	req.Host = l.to.hostHeader(false)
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
	defer closeSocket(conn)

	written := startUpload(conn, req.WriteProxy)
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
		return written.whole() && !resp.Close
	}
	return false
}
