//go:build linux && (amd64 || arm64)

package watch

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/held"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

func TestWhoMakesAChange(t *testing.T) {
	w := &Watcher{Direct: []string{"/cache"}, Held: new(held.Set), Layout: &layout.Layout{Unprotected: true, Zones: map[string]layout.Zone{}}}
	for path, access := range map[string]layout.Access{"/": layout.ReadOnly, "/w": layout.Writable, "/w/fixed": layout.Protected, "/home": layout.Private, "/cache": layout.Private} {
		w.Layout.Zones[path] = layout.Zone{Path: path, Access: access}
	}
	type verdict struct {
		ours, recorded, proceed bool
		errno                   unix.Errno
	}
	for _, c := range []struct {
		effect effect
		path   string
		exists bool
		want   verdict
	}{
		{write, "/w/new", false, verdict{ours: true, recorded: true}},
		{edit, "/w/old", true, verdict{ours: true, recorded: true}},
		{remove, "/w/absent", false, verdict{errno: unix.ENOENT}},
		{write, "/home/new", false, verdict{ours: true}},
		{write, "/cache/new", false, verdict{proceed: true}},
		{edit, "/cache/old", true, verdict{ours: true}}, // Landlock does not cover a mode.
		{create, "/w/fixed", true, verdict{errno: unix.EEXIST}},
		{remove, "/w/fixed/absent", false, verdict{errno: unix.ENOENT}},
	} {
		target := &target{Target: journal.Target{Path: c.path, State: journal.State{Exists: c.exists}}, name: "name"}
		a, ours := w.judge(c.effect, target)
		if got := (verdict{ours, target.recorded, a.proceed, a.errno}); got != c.want {
			t.Errorf("effect %d on %s: got %+v, want %+v", c.effect, c.path, got, c.want)
		}
	}
}

func TestEffectOfAnOpen(t *testing.T) {
	for flags, want := range map[int]effect{
		unix.O_CREAT | unix.O_EXCL: create, unix.O_CREAT: ensure, unix.O_CREAT | unix.O_TRUNC: write, unix.O_RDWR: modify, unix.O_TRUNC: modify,
	} {
		if got := effectOf(flags); got != want {
			t.Errorf("flags %#o: effect %d, want %d", flags, got, want)
		}
	}
}

// verdictOf runs the few instructions of which the filter is made.
func verdictOf(program fragment, arch uint32, nr int, args ...uint64) uint32 {
	data := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(nr)), arch)
	data, _ = binary.Append(data, binary.LittleEndian, append(append([]uint64{0}, args...), 0, 0, 0, 0, 0, 0))
	var a uint32
	for pc := 0; ; pc++ {
		in := program[pc]
		switch in.Code {
		case unix.BPF_RET:
			return in.K
		case unix.BPF_LD | unix.BPF_W | unix.BPF_ABS:
			a = binary.LittleEndian.Uint32(data[in.K:])
		case unix.BPF_ALU | unix.BPF_AND:
			a &= in.K
		default:
			holds := map[uint16]bool{unix.BPF_JA: true, unix.BPF_JEQ: a == in.K, unix.BPF_JGT: a > in.K, unix.BPF_JGE: a >= in.K, unix.BPF_JSET: a&in.K != 0}
			if holds[in.Code&^unix.BPF_JMP] {
				pc += int(in.Jt)
			} else {
				pc += int(in.Jf)
			}
		}
	}
}

func TestWhichCallsStop(t *testing.T) {
	writesOnly, all := compile(Filter{}.rules()), compile(Filter{Reads: true}.rules())
	for name, c := range map[string]struct {
		got  uint32
		want unix.SockFilter
	}{
		"read":             {verdictOf(all, nativeArch, unix.SYS_READ), allow},
		"open to read":     {verdictOf(all, nativeArch, unix.SYS_OPENAT), notify},
		"unwatched read":   {verdictOf(writesOnly, nativeArch, unix.SYS_OPENAT), allow},
		"open to truncate": {verdictOf(writesOnly, nativeArch, unix.SYS_OPENAT, 0, 0, unix.O_TRUNC), notify},
		"chmod":            {verdictOf(writesOnly, nativeArch, unix.SYS_FCHMOD), notify},
		"foreign call":     {verdictOf(all, unix.AUDIT_ARCH_I386, unix.SYS_READ), notify},
		"unknown call":     {verdictOf(all, nativeArch, lastKnownCall+1), fail(unix.ENOSYS)},
		"vsock":            {verdictOf(all, nativeArch, unix.SYS_SOCKET, unix.AF_VSOCK), fail(unix.EAFNOSUPPORT)},
		"typing":           {verdictOf(all, nativeArch, unix.SYS_IOCTL, 0, unix.TIOCSTI), fail(unix.EPERM)},
		"second listener":  {verdictOf(all, nativeArch, unix.SYS_SECCOMP, 0, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER), fail(unix.EBUSY)},
	} {
		if c.got != c.want.K {
			t.Errorf("%s: got %#x, want %#x", name, c.got, c.want.K)
		}
	}
}
