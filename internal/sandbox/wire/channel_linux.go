package wire

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/cgroup"
	"github.com/remit/remit/internal/sandbox/machine"
)

// The descriptors that come with MsgStart. The cgroups' files follow them.
const (
	StdinFD = iota
	StdoutFD
	StderrFD
	JournalFD
	FolderFD
	StartFDs
)

// A Kind says what a message means, and which of its fields are set.
type Kind string

// The host's messages.
const (
	MsgSpec       Kind = "spec"        // with a file that holds the Spec, and the host's root
	MsgStart      Kind = "start"       // Launch, with the descriptors above
	MsgSignal     Kind = "signal"      // Signal
	MsgOpened     Kind = "opened"      // ID, Errno
	MsgDial       Kind = "dial"        // Port, with a channel for MsgDialed
	MsgBeginEdits Kind = "begin edits" // with a channel for MsgDone, a journal and its folder
	MsgEndEdits   Kind = "end edits"   // Force, with a channel for MsgDone
	MsgLease      Kind = "lease"       // Until
)

// Init's messages.
const (
	MsgHello     Kind = "hello"     // Hello
	MsgReady     Kind = "ready"     // with the DNS socket and the scratch folder, if in namespaces, then any terminal
	MsgOpen      Kind = "open"      // ID, Dest, with a listener
	MsgDialed    Kind = "dialed"    // with the connection
	MsgDatagram  Kind = "datagram"  // Dest
	MsgListening Kind = "listening" // Port
	MsgEdit      Kind = "edit"      // ID, Dest, which is a path. MsgOpened answers it.
	MsgDone      Kind = "done"
	MsgStopped   Kind = "stopped"
	MsgExit      Kind = "exit" // Exit
)

// A Message goes either way, perhaps with descriptors.
type Message struct {
	Kind   Kind
	ID     int
	Dest   string
	Port   uint16
	Errno  int
	Force  bool
	Signal syscall.Signal
	Until  Instant
	Hello  Hello
	Launch *Launch
	Exit   *Exit
	// Isolation comes with MsgReady, if the level was in doubt.
	Isolation *record.Isolation
}

// A Launch is what init needs beside the spec, to start the command.
type Launch struct {
	Cgroup cgroup.Info
	// Leased is set if the command may run only until Until, which the host renews.
	Leased bool
	Until  Instant
	// Publishes is set if the host shows ports of the sandbox.
	Publishes bool
	// AsksToEdit is set if each change waits for MsgEdit.
	AsksToEdit bool
}

// An Exit is init's last message.
type Exit struct {
	Result   Result
	NotStart *StartError
	Failure  string
	// Unfit is set if the failure is an [UnfitError].
	Unfit *machine.Cause
}

// A Channel joins the host and init. Its end tells init that the host is gone.
type Channel struct {
	file Socket
	raw  syscall.RawConn
	buf  []byte
}

// A Socket is a Unix socket of packets.
type Socket interface {
	syscall.Conn
	io.Closer
	SetReadDeadline(time.Time) error
}

// NewChannel takes over fd, which must not block.
func NewChannel(fd int) (*Channel, error) {
	return ChannelOver(os.NewFile(uintptr(fd), "sandbox channel"))
}

// ChannelOver takes over socket.
func ChannelOver(socket Socket) (*Channel, error) {
	raw, err := socket.SyscallConn()
	return &Channel{file: socket, raw: raw, buf: make([]byte, 32<<10)}, err
}

// Send is safe for concurrent use. The caller keeps its descriptors.
func (c *Channel) Send(m Message, fds ...int) error {
	data, err := Marshal(&m)
	if err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	waitErr := c.raw.Write(func(fd uintptr) bool {
		err = unix.Sendmsg(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN)
	})
	return errors.Join(waitErr, err)
}

// SetDeadline bounds the waits of Receive. The zero time lifts the bound.
func (c *Channel) SetDeadline(t time.Time) error { return c.file.SetReadDeadline(t) }

// Close tells the other process that this one is done.
func (c *Channel) Close() error { return c.file.Close() }

// Receive waits for a message. The caller gets its descriptors.
func (c *Channel) Receive() (m Message, fds []int, err error) {
	var n, rightsLen int
	rights := make([]byte, unix.CmsgSpace(4*(StartFDs+2)))
	waitErr := c.raw.Read(func(fd uintptr) bool {
		// A reset only says that the peer left a message unread; its own may still wait.
		for err = unix.ECONNRESET; errors.Is(err, unix.ECONNRESET); {
			n, rightsLen, _, _, err = unix.Recvmsg(int(fd), c.buf, rights, unix.MSG_CMSG_CLOEXEC)
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	if err := errors.Join(waitErr, err); err != nil {
		return m, nil, err
	}
	if n == 0 {
		return m, nil, io.EOF
	}
	if control, _ := unix.ParseSocketControlMessage(rights[:rightsLen]); len(control) > 0 {
		if fds, err = unix.ParseUnixRights(&control[0]); err != nil {
			return m, nil, err
		}
	}
	return m, fds, Unmarshal(c.buf[:n], &m)
}
