package egress

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"time"
)

// sniffTime is how long a silent client waits for a server that speaks first.
const sniffTime = 250 * time.Millisecond

// speaksHTTP reports whether conn starts with an HTTP/1 request line, and
// leaves what it read in r. On port 80 no server speaks first, so it waits.
func speaksHTTP(conn net.Conn, r *bufio.Reader, port uint16) bool {
	if port != 80 {
		if conn.SetReadDeadline(time.Now().Add(sniffTime)) != nil {
			return false
		}
		defer conn.SetReadDeadline(time.Time{}) //nolint:errcheck // A closed conn fails its next read.
	}
	for {
		if _, err := r.Peek(r.Buffered() + 1); err != nil {
			return errors.Is(err, bufio.ErrBufferFull) // a method and a long URL
		}
		seen, _ := r.Peek(r.Buffered())
		line, _, whole := bytes.Cut(seen, []byte("\n"))
		method, _, _ := bytes.Cut(line, []byte(" "))
		if len(method) == 0 || len(bytes.TrimLeft(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) > 0 {
			return false
		}
		if whole {
			line = bytes.TrimSuffix(line, []byte("\r"))
			return bytes.HasSuffix(line, []byte(" HTTP/1.1")) || bytes.HasSuffix(line, []byte(" HTTP/1.0"))
		}
	}
}
