//go:build linux

package inside

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/wire"
)

// A hostLink is init's side of the channel, and the watcher's egress.
type hostLink struct {
	channel *wire.Channel
	edits   *edits

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan syscall.Errno
}

// tell drops a message that the host is not there for: serve then ends the run.
func (h *hostLink) tell(m wire.Message) { _ = h.channel.Send(m) }

func (h *hostLink) Datagram(dest netip.AddrPort) {
	h.tell(wire.Message{Kind: wire.MsgDatagram, Dest: dest.String()})
}

func (h *hostLink) Listening(port uint16) { h.tell(wire.Message{Kind: wire.MsgListening, Port: port}) }

func (h *hostLink) Open(dest netip.AddrPort, listener int) unix.Errno {
	return h.ask(wire.Message{Kind: wire.MsgOpen, Dest: dest.String()}, listener)
}

func (h *hostLink) ask(m wire.Message, fds ...int) unix.Errno {
	reply := make(chan syscall.Errno, 1)
	h.mu.Lock()
	if h.waiting == nil {
		h.waiting = map[int]chan syscall.Errno{}
	}
	h.lastID++
	m.ID = h.lastID
	h.waiting[m.ID] = reply
	h.mu.Unlock()
	if h.channel.Send(m, fds...) != nil {
		return unix.ENETDOWN
	}
	return <-reply
}

// serve handles the host's messages, and closes orders when the host is gone.
func (h *hostLink) serve(orders chan<- wire.Message) {
	defer close(orders)
	for {
		m, fds, err := h.channel.Receive()
		switch {
		case err != nil:
			return
		case m.Kind == wire.MsgSignal, m.Kind == wire.MsgLease:
			orders <- m
		case m.Kind == wire.MsgDial && len(fds) > 0:
			go dialPort(fds[0], m.Port)
		case m.Kind == wire.MsgBeginEdits && len(fds) == 3, m.Kind == wire.MsgEndEdits && len(fds) == 1:
			go h.edits.serve(m, fds)
		case m.Kind == wire.MsgOpened:
			h.mu.Lock()
			h.waiting[m.ID] <- syscall.Errno(m.Errno)
			delete(h.waiting, m.ID)
			h.mu.Unlock()
		}
	}
}

// dialPort connects to a server inside, and sends the socket over the channel replyTo.
func dialPort(replyTo int, port uint16) {
	reply, err := wire.NewChannel(replyTo)
	if err != nil {
		return
	}
	defer reply.Close()
	conn, err := dial(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
	if err != nil {
		conn, err = dial(unix.AF_INET6, &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16(), Port: int(port)})
	}
	if err == nil {
		_ = reply.Send(wire.Message{Kind: wire.MsgDialed}, conn) // It fails only if the caller has left.
		unix.Close(conn)
	}
}

func dial(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.Connect(fd, address); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// expect receives a message that comes with at least so many descriptors.
func (in *state) expect(descriptors int) (wire.Message, []int, error) {
	m, fds, err := in.host.channel.Receive()
	if err == nil && len(fds) < descriptors {
		err = unix.EMFILE
	}
	return m, fds, err
}

func (in *state) receiveSpec() error {
	_, fds, err := in.expect(2)
	if err != nil {
		return err
	}
	file := fds[0]
	defer unix.Close(file)
	in.hostRoot = fds[1]
	size, err := unix.Seek(file, 0, io.SeekEnd)
	if err != nil {
		return err
	}
	data := make([]byte, size)
	if _, err := unix.Pread(file, data, 0); err != nil {
		return err
	}
	return wire.Unmarshal(data, &in.Spec)
}

func (in *state) receiveLaunch() error {
	m, fds, err := in.expect(wire.StartFDs)
	if err != nil {
		return err
	}
	if in.Launch = *m.Launch; in.bare && in.Publishes {
		return errors.New("at the reduced level a server is on the host's loopback already, so leave out --publish")
	}
	in.cgroups = fds[wire.StartFDs:]
	notes := os.NewFile(uintptr(fds[wire.JournalFD]), "journal")
	in.journal = journal.NewWriter(notes)
	in.folder = fds[wire.FolderFD]
	in.changes = in.newRecorder(notes, in.folder)
	for std, fd := range fds[wire.StdinFD : wire.StderrFD+1] {
		if err := errors.Join(unix.Dup3(fd, std, 0), unix.Close(fd)); err != nil {
			return err
		}
	}
	return nil
}

func (in *state) newRecorder(notes *os.File, folder int) *journal.Recorder {
	files := in.Spec.Layout
	return journal.NewRecorder(notes, folder, journal.Tree{Roots: files.Roots(), Writable: files.Writable, HostRoot: in.hostRoot})
}
