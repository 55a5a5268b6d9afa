package egress

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

const (
	// silenceTime is how long a client of a guarded host may wait before it speaks.
	silenceTime = 30 * time.Second
	// tlsHandshake is the first byte of a TLS connection.
	tlsHandshake = 0x16
)

// An inspector serves a link to a guarded host, request by request.
type inspector struct {
	*Link
	client headReader
	secure bool
	// server is the connection that the last response left open, if any.
	server *headReader
}

func (l *Link) inspect(inside net.Conn) {
	in := &inspector{Link: l, client: newHeadReader(inside)}
	if !in.greet() {
		return
	}
	defer in.linger()
	for !atEnd(in.client.Reader) {
		req, err := in.client.request()
		if err != nil {
			in.refuse(l.to.String(), in.cite(fmt.Sprintf("only well-formed HTTP/1 passes, with a head of at most %d KiB", maxHead>>10)))
			return
		}
		if why := in.judge(req); why != "" {
			in.refuse(fmt.Sprintf("%.20s %s%.200s", req.Method, l.to, req.URL.EscapedPath()), why)
			return
		}
		if !in.pass(req) {
			return
		}
	}
}

// greet answers TLS if the client starts it, and reports whether requests may follow.
func (in *inspector) greet() bool {
	conn := in.client.conn
	_ = conn.SetReadDeadline(time.Now().Add(silenceTime)) // A closed conn fails its next read.
	first, err := in.client.Peek(1)
	_ = conn.SetReadDeadline(time.Time{})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		in.note(in.to.String(), in.cite("only HTTP/1 passes, and the program sent nothing"))
	}
	if in.secure = err == nil && first[0] == tlsHandshake; !in.secure {
		return err == nil
	}
	why := "the program did not accept remit's TLS, which offers HTTP/1.1 and the authority in $SSL_CERT_FILE"
	secure := tls.Server(peeked{conn, in.client.Reader}, &tls.Config{
		NextProtos: []string{"http/1.1", "http/1.0"}, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != "" && !in.isOwn(hello.ServerName) {
				why = "the TLS server name is not the host that was connected to"
				return nil, ErrBlocked
			}
			return in.egress.config.Inspect.Authority.Certificate(in.to.pattern()), nil
		},
	})
	if err := secure.HandshakeContext(in.lifetime); err != nil {
		if !errors.Is(err, io.EOF) && in.lifetime.Err() == nil {
			in.note(in.to.String(), in.cite(why))
		}
		return false
	}
	in.client = newHeadReader(secure)
	return true
}

// A peeked connection is read through the buffer that holds its first bytes.
type peeked struct {
	net.Conn
	buffer *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.buffer.Read(b) }

// isOwn reports whether host is the link's target, with its port or without one.
func (in *inspector) isOwn(host string) bool {
	p, err := hosts.Parse(host)
	return err == nil && (p == in.to.pattern() || p == in.to.pattern().WithPort(0))
}

// judge returns why req may not pass, or "".
func (in *inspector) judge(req *http.Request) string {
	path, err := requests.Vet(req)
	if err != nil {
		return in.cite(err.Error())
	}
	if !in.isOwn(req.Host) {
		return in.cite("the Host header is not the host that was connected to")
	}
	for _, g := range in.guards {
		if g.Allow != nil && !g.Allow.Permits(req.Method, path) {
			return fmt.Sprintf("sandbox.http (%s) allows only %.400s", g.Source, g.Allow)
		}
		if g.signs(in.to) && !in.secure && !g.Plain && !in.to.addr.IsLoopback() {
			return fmt.Sprintf("sandbox.http (%s) sends its secret only over TLS; use https", g.Source)
		}
	}
	return ""
}

func (in *inspector) cite(why string) string {
	return fmt.Sprintf("sandbox.http (%s) covers this host: %s", in.guards[0].Source, why)
}

func (in *inspector) note(target, why string) {
	in.egress.report(record.Block{Kind: record.Network, Target: target, Restriction: why})
}

func (in *inspector) refuse(target, why string) {
	in.note(target, why)
	explain(in.client.conn, http.StatusForbidden, target+" is refused: "+why)
}

// linger lets a client that is still sending read the last response, which a reset would discard.
func (in *inspector) linger() {
	in.markSent()
	closeWrite(in.client.conn)
	if in.inside.SetReadDeadline(time.Now().Add(bodyGrace)) == nil {
		_, _ = io.Copy(io.Discard, in.inside) // It ends with the client, or at the deadline.
	}
}
