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

// dialPatience is how long a connect waits for the real outcome. It may be a
// non-blocking one, so after that it succeeds, and a failure arrives as a reset.
const dialPatience = 250 * time.Millisecond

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
		go published.Serve(r.dialInside)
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
	if dial := r.Ports.Dialer(dest.Port()); dial != nil && (dest.Addr().IsLoopback() || dest.Addr().IsUnspecified()) {
		server, err := dial()
		if reply(connectErrno(err)); err != nil {
			return
		}
		if inside, err := acceptOne(listener); err == nil {
			egress.Relay(inside, server)
		}
		server.Close()
		return
	}
	// However long a refusal takes, it must not look like a connection.
	if err := r.Egress.Check(dest); err != nil {
		reply(connectErrno(err))
		return
	}
	early := time.AfterFunc(dialPatience, func() { reply(0) })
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

// dialInside returns a connection to a port of the sandbox, which init makes.
func (r *run) dialInside(port uint16) (net.Conn, error) {
	reply, theirs, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	err = r.channel.Send(wire.Message{Kind: wire.MsgDial, Port: port}, theirs)
	unix.Close(theirs)
	if err != nil {
		return nil, unix.ECONNREFUSED // The run has ended.
	}
	_, fds, _ := reply.Receive() // Without a socket, the server is gone.
	if len(fds) == 0 {
		return nil, unix.ECONNREFUSED
	}
	file := os.NewFile(uintptr(fds[0]), "connection")
	defer file.Close()
	return net.FileConn(file)
}
