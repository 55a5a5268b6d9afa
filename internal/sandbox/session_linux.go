package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/wire"
)

// The runs of a session reach each other's servers through a folder, which no
// command can see. A run that listens binds a socket there under a new ID, and
// links PORT.ID to it for each port. A caller sends MsgDial, and gets MsgDialed
// with a socket that the server's init has connected.

// sessionDialTimeout bounds the wait for a remit that is stopped.
const sessionDialTimeout = 10 * time.Second

// sessionPorts is one run's use of that folder. A nil one offers and finds nothing.
type sessionPorts struct {
	dir        *os.File
	dialInside func(port uint16) (*os.File, error)

	mu       sync.Mutex
	id       string
	listener *net.UnixListener
	offered  map[uint16]bool
}

func openSessionPorts(dir string, dialInside func(uint16) (*os.File, error)) (*sessionPorts, error) {
	if dir == "" {
		return nil, nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the session's ports: %w", err)
	}
	return &sessionPorts{dir: file, dialInside: dialInside, offered: map[uint16]bool{}}, nil
}

// path is short enough for a socket's address, wherever the folder lies.
func (s *sessionPorts) path(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", s.dir.Fd(), name)
}

func (s *sessionPorts) link(port uint16) string { return s.path(fmt.Sprint(port, ".", s.id)) }

// offer lets the session's other runs reach a port of this one.
func (s *sessionPorts) offer(port uint16) (err error) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offered[port] {
		return nil
	}
	if s.listener == nil {
		s.id = record.NewID()
		s.listener, err = net.ListenUnix("unixpacket", &net.UnixAddr{Name: s.path(s.id)})
		if err != nil {
			return err
		}
		go s.serve(s.listener)
	}
	s.offered[port] = true
	return os.Symlink(s.id, s.link(port))
}

func (s *sessionPorts) serve(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(wire.LeasePoll) // Descriptors may come free.
		default:
			go s.answer(conn)
		}
	}
}

// answer sends nothing if it cannot connect, and the caller tries the next run.
func (s *sessionPorts) answer(conn *net.UnixConn) {
	caller, err := wire.ChannelOver(conn)
	if err != nil {
		return
	}
	defer caller.Close()
	m, _, err := caller.Receive()
	if err != nil {
		return
	}
	server, err := s.dialInside(m.Port)
	if err != nil {
		return
	}
	defer server.Close()
	_ = caller.Send(wire.Message{Kind: wire.MsgDialed}, int(server.Fd())) // It fails only if the caller has left.
}

// offering returns the links of the runs that have listened on port, newest first.
func (s *sessionPorts) offering(port uint16) (links []string) {
	if s == nil {
		return nil
	}
	entries, _ := os.ReadDir(s.path("")) // What cannot be listed is not offered.
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry.Name(), fmt.Sprint(port, ".")) {
			links = append(links, s.path(entry.Name()))
		}
	}
	return links
}

// dialSession connects through the first of links whose run has a server on port.
func dialSession(links []string, port uint16) (net.Conn, error) {
	for _, link := range links {
		conn, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: link})
		if errors.Is(err, unix.ECONNREFUSED) {
			_ = os.Remove(link) // Its remit was killed.
		}
		if err != nil {
			continue
		}
		if server, err := askForPort(conn, port); err == nil {
			return connOf(server)
		}
	}
	return nil, unix.ECONNREFUSED
}

func askForPort(conn *net.UnixConn, port uint16) (*os.File, error) {
	other, err := wire.ChannelOver(conn)
	if err != nil {
		return nil, err
	}
	defer other.Close()
	if err := errors.Join(other.SetDeadline(time.Now().Add(sessionDialTimeout)), other.Send(wire.Message{Kind: wire.MsgDial, Port: port})); err != nil {
		return nil, err
	}
	return receiveSocket(other)
}

// close withdraws the run's offers.
func (s *sessionPorts) close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for port := range s.offered {
		_ = os.Remove(s.link(port)) // A link that stays leads nowhere.
	}
	if s.listener != nil {
		s.listener.Close()
	}
	s.dir.Close()
}
