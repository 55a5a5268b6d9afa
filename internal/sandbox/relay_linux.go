package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/sandbox/githelper"
	"github.com/remit/remit/internal/sandbox/wire"
)

// dialWait is how long a connect waits for the real outcome. It may be a
// non-blocking one, so after that it succeeds, and a failure arrives as a reset.
const dialWait = 250 * time.Millisecond

// serveNetwork answers the sandbox's DNS queries and publishes its ports.
func (r *run) serveNetwork(dnsSocket int) error {
	file := os.NewFile(uintptr(dnsSocket), "dns")
	defer file.Close()
	dns, err := net.FilePacketConn(file)
	if err != nil {
		return err
	}
	go r.Egress.ServeDNS(dns)
	for _, published := range r.Publish {
		go published.Serve(r.dialPublished)
	}
	return nil
}

// open serves one connection from the sandbox.
func (r *run) open(ctx context.Context, m received) {
	dest := netip.MustParseAddrPort(m.Dest)
	reply := func(errno syscall.Errno) {
		_ = r.channel.Send(wire.Message{Kind: wire.MsgOpened, ID: m.ID, Errno: int(errno)}) // If init is gone, so is the caller.
	}
	if len(m.fds) == 0 {
		reply(unix.EMFILE)
		return
	}
	file := os.NewFile(uintptr(m.fds[0]), "listener")
	listener, err := net.FileListener(file)
	file.Close()
	if err != nil {
		reply(unix.EMFILE)
		return
	}
	defer listener.Close()

	if r.bare && dest == netip.AddrPortFrom(netip.MustParseAddr(egress.Resolver), 53) {
		reply(0)
		if inside, err := acceptOne(listener); err == nil {
			r.Egress.ServeDNS(dnsStream{inside})
		}
		return
	}
	if dest == githelper.Address && r.Git != nil {
		reply(0)
		if inside, err := acceptOne(listener); err == nil {
			r.Git.Serve(ctx, inside)
		}
		return
	}
	if server, served := r.dialLoopback(dest); served {
		r.Egress.Served(dest.Port())
		reply(0)
		if inside, err := acceptOne(listener); err == nil {
			egress.Relay(inside, server)
		}
		server.Close()
		return
	}
	r.Egress.AskAbout(ctx, dest)
	// However long a refusal takes, it must not look like a connection.
	if err := r.Egress.Check(dest); err != nil {
		reply(connectErrno(err))
		return
	}
	early := time.AfterFunc(dialWait, func() { reply(0) })
	link, openErr := r.Egress.Open(ctx, dest)
	if early.Stop() {
		if reply(connectErrno(openErr)); openErr != nil {
			return
		}
	}
	inside, err := acceptOne(listener)
	switch {
	case err == nil && openErr == nil:
		link.Serve(inside)
	case err == nil:
		_ = inside.(*net.TCPConn).SetLinger(0) // At worst the command sees a plain end.
		inside.Close()
	case openErr == nil:
		link.Close()
	}
}

// dialLoopback connects to a server of remit's own, or of another run in the
// session. A server of the host that the policy lists comes before the latter.
func (r *run) dialLoopback(dest netip.AddrPort) (_ net.Conn, served bool) {
	if !dest.Addr().IsLoopback() && !dest.Addr().IsUnspecified() {
		return nil, false
	}
	if dial := r.Ports.Dialer(dest.Port()); dial != nil {
		server, err := dial()
		return server, err == nil
	}
	links := r.session.offering(dest.Port())
	if len(links) == 0 || r.Egress.ServesLoopback(dest) {
		return nil, false
	}
	server, err := dialSession(links, dest.Port())
	return server, err == nil
}

// acceptOne gives up on a caller that was killed before it could connect.
func acceptOne(listener net.Listener) (net.Conn, error) {
	defer listener.Close()
	defer time.AfterFunc(5*time.Second, func() { listener.Close() }).Stop()
	return listener.Accept()
}

func connectErrno(err error) syscall.Errno {
	if err == nil {
		return 0
	}
	if errors.Is(err, egress.ErrBlocked) {
		return unix.EACCES
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return unix.EHOSTUNREACH
}

// dialInside returns a socket that init has connected to a port of the sandbox.
func (r *run) dialInside(port uint16) (*os.File, error) {
	reply, theirs, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	err = r.channel.Send(wire.Message{Kind: wire.MsgDial, Port: port}, theirs)
	unix.Close(theirs)
	if err != nil {
		return nil, err
	}
	return receiveSocket(reply)
}

func (r *run) dialPublished(port uint16) (net.Conn, error) {
	server, err := r.dialInside(port)
	if err != nil {
		return nil, err
	}
	return connOf(server)
}

// receiveSocket waits for MsgDialed. Without a server, the channel only ends.
func receiveSocket(from *wire.Channel) (*os.File, error) {
	_, fds, err := from.Receive()
	if len(fds) == 0 {
		return nil, errors.Join(unix.ECONNREFUSED, err)
	}
	return os.NewFile(uintptr(fds[0]), "connection"), nil
}

// connOf takes over socket.
func connOf(socket *os.File) (net.Conn, error) {
	defer socket.Close()
	return net.FileConn(socket)
}
