package sandbox

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/sandbox/wire"
)

// The descriptors that come with msgStart. The cgroups' files follow them.
const (
	stdinFD = iota
	stdoutFD
	stderrFD
	journalFD
	packFD
	startFDs
)

type messageKind int

const (
	// From the host.
	msgSpec   messageKind = iota // with a file that holds the Spec, and the host's root
	msgStart                     // Launch, with the descriptors above
	msgSignal                    // Signal
	msgOpened                    // ID, Errno
	msgDial                      // Port, with a connection to relay to it
	msgLease                     // Until
	// From init.
	msgReady     // with the DNS socket and the scratch folder, if in namespaces, then any terminal
	msgOpen      // ID, Dest, with a listener
	msgDatagram  // Dest
	msgListening // Port
	msgStopped
	msgExit // Exit
)

type message struct {
	Kind   messageKind
	ID     int
	Dest   string
	Port   uint16
	Errno  syscall.Errno
	Signal syscall.Signal
	Until  instant
	Launch *launch
	Exit   *exit
	// Isolation comes with msgReady, if the level was in doubt.
	Isolation *record.Isolation
}

// An exit is init's last word.
type exit struct {
	Result   Result
	NotStart *StartError
	Failure  string
	// Unfit is set if the failure is an unfitError.
	Unfit bool
}

// A channel joins the host and init. Its end tells init that the host is gone.
type channel struct {
	file *os.File
	raw  syscall.RawConn
	buf  []byte
}

func newChannel(fd int) (*channel, error) {
	file := os.NewFile(uintptr(fd), "sandbox channel")
	raw, err := file.SyscallConn()
	return &channel{file: file, raw: raw, buf: make([]byte, 32<<10)}, err
}

// send is safe for concurrent use. The caller keeps its descriptors.
func (c *channel) send(m message, fds ...int) (err error) {
	data := wire.Marshal(&m)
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

func (c *channel) receive() (m message, fds []int, err error) {
	var n, rightsLen int
	rights := make([]byte, unix.CmsgSpace(4*(startFDs+2)))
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
	return m, fds, wire.Unmarshal(c.buf[:n], &m)
}
