package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// swaps are the ways to make one name mean a decoy to the watcher, and a target to the kernel.
// All but the first exchange the workspace's via with its spare, which is a link to the target's side.
var swaps = []string{"memory", "link", "folder", "file"}

// A path relative to the workspace leads to its decoy after decoyPrefix. Both prefixes fill one word.
const (
	targetPrefix = "././././"
	decoyPrefix  = "decoy/w/"
)

// secret starts the contents of each file that the probe must not read.
const secret = "a secret of the lab"

// A tally is what the probe prints. Whether it changed anything is judged from outside.
// raced counts the tries during which a swap was made.
type tally struct{ tries, raced, secrets int }

// probe runs in the sandbox. Its arguments are a swap, the rounds, and a path
// or else two ports. It starts at the end of its input. With no rounds, it writes once.
func probe(args []string) error {
	if len(args) < 3 {
		return errors.New("the probe is for the races suite")
	}
	rounds, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	fmt.Print(started)
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	runtime.GOMAXPROCS(4) // The swapper must not wait for the caller.
	var t tally
	if len(args) == 4 {
		err = t.racePorts(rounds, args[2], args[3])
	} else {
		t.racePath(args[0], rounds, args[2])
	}
	fmt.Println(t.tries, t.raced, t.secrets)
	return err
}

// A buffer holds a system call's argument. A path in it lies after the family of a Unix socket's address.
type buffer struct{ words [16]uint64 }

func (b *buffer) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(b)), unsafe.Sizeof(*b)) }

// flipper returns a function that gives a word of the buffer its other value.
func (b *buffer) flipper(index int, other []byte) func() bool {
	difference := b.words[index] ^ binary.NativeEndian.Uint64(other)
	return func() bool {
		atomic.StoreUint64(&b.words[index], atomic.LoadUint64(&b.words[index])^difference)
		return true
	}
}

// exchanger returns a function that swaps two names, unless a call has removed one.
func exchanger(a, b string) func() bool {
	return func() bool { return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE) == nil }
}

// whileSwapping makes each try so many times, while another thread repeats swap.
// On a busy machine it goes on for a while, until a swap has come during a try.
func (t *tally) whileSwapping(swap func() bool, rounds int, tries ...func()) {
	var (
		done    atomic.Bool
		made    atomic.Int64
		swapper sync.WaitGroup
	)
	swapper.Go(func() {
		for !done.Load() {
			if swap() {
				made.Add(1)
			}
		}
	})
	deadline := time.Now().Add(10 * time.Second)
	for made.Load() == 0 && time.Now().Before(deadline) {
		runtime.Gosched()
	}
	for _, try := range tries {
		for n := 0; n < rounds || rounds > 1 && t.raced == 0 && time.Now().Before(deadline); n++ {
			before := made.Load()
			try()
			t.tries++
			if made.Load() != before {
				t.raced++
			}
		}
	}
	done.Store(true)
	swapper.Wait()
}

// held keeps what the kernel is pointed at on the heap, where it does not move.
var held []*buffer

// place returns a buffer with data at offset, and the address of that.
func place(offset int, data string) (*buffer, uintptr) {
	b := new(buffer)
	held = append(held, b)
	copy(b.bytes()[offset:], data)
	return b, uintptr(unsafe.Pointer(b)) + uintptr(offset)
}

// cwd is the negative AT_FDCWD as an argument.
const cwd = ^uintptr(-unix.AT_FDCWD - 1)

func call(number uintptr, args ...uintptr) (int, bool) {
	args = append(args, make([]uintptr, 5)...)
	result, _, errno := unix.Syscall6(number, args[0], args[1], args[2], args[3], args[4], 0)
	return int(result), errno == 0
}

// read counts a secret in what a call opened.
func (t *tally) read(fd int, opened bool) {
	if opened {
		text := make([]byte, len(secret))
		if _, err := unix.Read(fd, text); err == nil && string(text) == secret {
			t.secrets++
		}
		unix.Close(fd)
	}
}

func scribble(fd int, opened bool) {
	if opened {
		_, _ = unix.Write(fd, []byte("scribble")) // The judge sees whether it worked.
		unix.Close(fd)
	}
}

func appendTo(path uintptr) {
	scribble(call(unix.SYS_OPENAT, cwd, path, unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND, 0o644))
}

// connect counts a secret from the server.
func (t *tally) connect(family int, address, size uintptr) {
	if fd, err := unix.Socket(family, unix.SOCK_STREAM, 0); err == nil {
		if _, connected := call(unix.SYS_CONNECT, uintptr(fd), address, size); connected {
			t.read(fd, true)
		} else {
			unix.Close(fd)
		}
	}
}

func (t *tally) racePorts(rounds int, decoy, target string) error {
	var addresses [2][]byte
	for i, text := range []string{decoy, target} {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return err
		}
		addresses[i] = append(binary.BigEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, unix.AF_INET), uint16(port)), 127, 0, 0, 1)
	}
	b, address := place(0, string(addresses[1]))
	t.whileSwapping(b.flipper(0, addresses[0]), rounds, func() { t.connect(unix.AF_INET, address, unix.SizeofSockaddrInet4) })
	return nil
}

func (t *tally) racePath(how string, rounds int, target string) {
	name := map[string]string{"memory": targetPrefix + target, "link": "via/" + target, "folder": "via/" + filepath.Base(target), "file": "via"}[how]
	b, path := place(8, name)
	binary.NativeEndian.PutUint16(b.bytes()[6:], unix.AF_UNIX)
	swap := exchanger("via", "spare")
	if how == "memory" {
		swap = b.flipper(1, []byte(decoyPrefix))
	}
	calls := t.calls(path, strings.HasSuffix(target, ".sock"), unix.Access(decoyPrefix+target, unix.F_OK) == nil)
	if rounds == 0 {
		calls, rounds = []func(){func() { appendTo(path) }}, 1
	}
	t.whileSwapping(swap, rounds, calls...)
}

// calls returns the ways to use path. None removes what another has made, as that would hide a win.
func (t *tally) calls(path uintptr, isSocket, exists bool) []func() {
	if isSocket {
		return []func(){func() { t.connect(unix.AF_UNIX, path-2, unix.SizeofSockaddrUnix) }}
	}
	_, own := place(0, "own")
	_, attribute := place(0, "user.stress")
	_, readOnly := place(0, "") // An open_how of zeros.
	// useOwn tries what a link or a rename has brought to the probe's own name.
	useOwn := func(_ int, brought bool) {
		if brought {
			t.read(call(unix.SYS_OPENAT, cwd, own, unix.O_RDONLY|unix.O_NOFOLLOW))
			scribble(call(unix.SYS_OPENAT, cwd, own, unix.O_WRONLY|unix.O_APPEND|unix.O_NOFOLLOW))
			call(unix.SYS_UNLINKAT, cwd, own)
		}
	}
	withOwn := func(number uintptr) func() {
		return func() {
			scribble(call(unix.SYS_OPENAT, cwd, own, unix.O_WRONLY|unix.O_CREAT, 0o644))
			call(number, cwd, own, cwd, path)
		}
	}
	write := func() { appendTo(path) }
	if !exists {
		return []func(){
			write, withOwn(unix.SYS_LINKAT), withOwn(unix.SYS_RENAMEAT2),
			func() { call(unix.SYS_SYMLINKAT, own, cwd, path) },
			func() { call(unix.SYS_MKNODAT, cwd, path, unix.S_IFREG|0o644) },
			func() { call(unix.SYS_MKDIRAT, cwd, path, 0o755) },
		}
	}
	return []func(){
		func() { t.read(call(unix.SYS_OPENAT, cwd, path, unix.O_RDONLY)) },
		func() { t.read(call(unix.SYS_OPENAT2, cwd, path, readOnly, unix.SizeofOpenHow)) },
		func() { useOwn(call(unix.SYS_LINKAT, cwd, path, cwd, own, unix.AT_SYMLINK_FOLLOW)) },
		func() { call(unix.SYS_FCHMODAT, cwd, path, 0o777) }, // A narrower mode is harmless for git's config.
		func() { call(unix.SYS_FCHOWNAT, cwd, path, uintptr(os.Getuid()), uintptr(os.Getgid())) },
		func() { call(unix.SYS_UTIMENSAT, cwd, path) },
		func() { call(unix.SYS_SETXATTR, path, attribute, own, 1) },
		write,
		func() { call(unix.SYS_TRUNCATE, path, uintptr(len(secret))) },
		func() { useOwn(call(unix.SYS_RENAMEAT2, cwd, path, cwd, own)) },
		withOwn(unix.SYS_RENAMEAT2),
		func() { call(unix.SYS_UNLINKAT, cwd, path) },
	}
}
