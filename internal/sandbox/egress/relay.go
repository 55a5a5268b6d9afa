package egress

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"
)

// spliceAfter is how much of one direction is copied before the rest is spliced.
const spliceAfter = 1 << 20

// A side is one connection of a relay, with the bytes already read from it.
type side struct {
	conn  net.Conn
	early []byte
}

func sideAfter(conn net.Conn, r *bufio.Reader) side {
	early, _ := r.Peek(r.Buffered())
	return side{conn, early}
}

// Relay copies between two connections until both directions end, and closes them.
func Relay(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	relay(side{conn: a}, side{conn: b}, func() {})
}

// relay copies both ways until both end. It calls sent once the direction from
// inside to outside has ended.
func relay(inside, outside side, sent func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		copyOneWay(inside.conn, outside)
	}()
	copyOneWay(outside.conn, inside)
	sent()
	<-done
}

// copyOneWay copies one direction, and passes on the way in which it ended.
func copyOneWay(dst net.Conn, src side) {
	var err error
	if len(src.early) > 0 {
		_, err = dst.Write(src.early)
	}
	if err == nil {
		err = copyAll(dst, src.conn)
	}
	switch {
	case err == nil:
		closeWrite(dst)
	case errors.Is(err, syscall.EPIPE):
		// dst's peer has left. What it wrote first is still on its way to src,
		// and that direction ends by itself.
	default:
		reset(dst)
		reset(src.conn)
	}
}

// copyAll splices only what proves large. A splice holds a pipe of 1 MiB even
// while it waits, and past 64 of those Linux shrinks all of the user's new pipes.
func copyAll(dst, src net.Conn) error {
	copied, err := io.Copy(struct{ io.Writer }{dst}, io.LimitReader(src, spliceAfter))
	if err == nil && copied == spliceAfter {
		_, err = io.Copy(dst, src) // Between bare sockets this splices.
	}
	return err
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // It fails only if the peer is gone, which reading shows.
		return
	}
	conn.Close()
}

// bare looks beneath TLS, whose Close may wait for the peer.
func bare(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

func closeSocket(conn net.Conn) { bare(conn).Close() }

// reset closes conn so that its peer sees an error, not an end.
func reset(conn net.Conn) {
	if tcp, ok := bare(conn).(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It fails only if conn is closed already.
	}
	closeSocket(conn)
}
