package egress

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// pass carries a permitted request and its response, and reports whether the
// client may send another. It does without [http.Transport], which logs what a
// server sends out of turn, and that could be a secret.
func (in *inspector) pass(req *http.Request) (again bool) {
	out, signed := in.rewrite(req)
	if req.ProtoAtLeast(1, 1) && strings.EqualFold(req.Header.Get("Expect"), "100-continue") {
		fmt.Fprint(in.client.conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	resp, written, err := in.send(out) //nolint:bodyclose // Closing the connection ends the body without draining it.
	var reply *http.Response
	if err == nil {
		reply, err = in.reply(resp, signed) //nolint:bodyclose // It is the same body.
	}
	if err != nil {
		explain(in.client.conn, http.StatusBadGateway, in.egress.config.Inspect.Secrets.Text(fmt.Sprintf("%s: %v", in.to, err)))
		return false
	}
	if err := writeResponse(in.client.conn, req, reply); err != nil {
		in.finish(reset)
		return false
	}
	if resp.Close {
		in.hangUp()
	}
	return written.whole() && !reply.Close
}

// rewrite builds the request anew, so that the server reads what was judged.
func (in *inspector) rewrite(req *http.Request) (out *http.Request, signed bool) {
	path, query, hasQuery := strings.Cut(req.RequestURI, "?")
	out = &http.Request{
		Method: req.Method, Host: in.to.hostHeader(in.secure), URL: &url.URL{Opaque: path, RawQuery: query, ForceQuery: hasQuery},
		Header: endToEnd(req.Header), Body: req.Body, ContentLength: req.ContentLength, TransferEncoding: req.TransferEncoding,
	}
	out.Header.Del("Expect")
	out.Header.Set("User-Agent", req.UserAgent()) // Otherwise net/http adds its own.
	for _, g := range in.guards {
		if g.signs(in.to) {
			out.Header.Set(g.Header, g.Value)
			signed = true
		}
	}
	if signed {
		// An echo of the secret must arrive whole and readable to be masked.
		for _, name := range []string{"Range", "If-Range", "Request-Range", "Accept-Charset"} {
			out.Header.Del(name)
		}
		out.Header.Set("Accept-Encoding", "identity")
		if strings.Contains(req.Header.Get("Accept-Encoding"), "gzip") {
			out.Header.Set("Accept-Encoding", "gzip")
		}
	}
	return out, signed
}

// endToEnd returns header without the fields that concern one connection.
func endToEnd(header http.Header) http.Header {
	kept := header.Clone()
	for name := range strings.SplitSeq(strings.Join(header.Values("Connection"), ","), ",") {
		kept.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Upgrade", "Alt-Svc"} {
		kept.Del(name)
	}
	return kept
}

// send returns the response to req, which may come before all of req is written.
func (in *inspector) send(req *http.Request) (*http.Response, upload, error) {
	// The server may have dropped an idle connection, so only what can be sent twice tries one.
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		in.hangUp()
	}
	for {
		reused := in.server != nil
		if !reused {
			if err := in.connect(); err != nil {
				return nil, nil, err
			}
		}
		written := startUpload(in.server.conn, func(server io.Writer) error {
			defer in.markSent()
			return req.Write(server)
		})
		resp, err := finalResponse(io.Discard, *in.server, req)
		if err == nil && resp.StatusCode != http.StatusSwitchingProtocols {
			return resp, written, nil
		}
		in.hangUp()
		if !reused {
			return nil, nil, errors.New("the server sent no usable response") // The cause would quote the server.
		}
		<-written //nolint:errcheck // The request is sent again, once this writer has let go of it.
	}
}

func (in *inspector) connect() error {
	proxy := in.route.web
	if in.secure {
		proxy = in.route.tunnel
	}
	conn, err := in.egress.dial(in.lifetime, in.to, proxy)
	if err != nil {
		return err
	}
	if !in.hold(&in.outside, conn) {
		return in.lifetime.Err()
	}
	if in.secure {
		roots, err := in.egress.config.Inspect.Roots()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(in.lifetime, dialTime)
		defer cancel()
		secure := tls.Client(conn, &tls.Config{ServerName: cmp.Or(in.to.name, in.to.addr.String()), RootCAs: roots, NextProtos: []string{"http/1.1"}})
		if err := secure.HandshakeContext(ctx); err != nil {
			return fmt.Errorf("%w; a private authority belongs in $SSL_CERT_FILE outside the sandbox", err)
		}
		conn = secure
	}
	in.server = new(newHeadReader(conn))
	return nil
}

func (in *inspector) hangUp() {
	if in.server != nil {
		closeSocket(in.server.conn)
		in.server = nil
	}
}

// reply builds the response for the client. It leaves out the reason phrase
// and trailers, and after a signed request masks the secrets.
func (in *inspector) reply(resp *http.Response, signed bool) (*http.Response, error) {
	reply := &http.Response{
		StatusCode: resp.StatusCode, ProtoMajor: 1, ProtoMinor: 1, Request: resp.Request,
		Header: endToEnd(resp.Header), Body: resp.Body, ContentLength: resp.ContentLength,
	}
	if signed {
		if err := decode(reply, resp.Header.Values("Content-Encoding")); err != nil {
			return nil, err
		}
		secrets := &in.egress.config.Inspect.Secrets
		reply.Header.Del("Accept-Ranges")
		for name, values := range reply.Header {
			for i, value := range values {
				values[i] = secrets.Text(value)
			}
			if secrets.InName(name) {
				delete(reply.Header, name)
			}
		}
		reply.Body = io.NopCloser(secrets.Reader(reply.Body))
	}
	if reply.ContentLength < 0 {
		reply.TransferEncoding = []string{"chunked"}
	}
	return reply, nil
}

// decode undoes gzip, and refuses any other encoding, in which a secret would go unseen.
func decode(reply *http.Response, encodings []string) error {
	switch encoding := strings.ToLower(strings.Join(encodings, ",")); {
	case reply.Body == http.NoBody, encoding == "", encoding == "identity":
		return nil
	case !slices.Contains([]string{"gzip", "x-gzip"}, encoding):
		return errors.New("the response is in an encoding that was not asked for, and cannot be checked for the secret")
	}
	body, err := gzip.NewReader(reply.Body)
	if err != nil {
		return errors.New("the response is not the gzip that it claims to be")
	}
	reply.Header.Del("Content-Encoding")
	reply.Body, reply.ContentLength = body, -1
	return nil
}
