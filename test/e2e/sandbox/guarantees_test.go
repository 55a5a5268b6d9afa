//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
)

func init() {
	e2e.Probes["truncate"] = func(args []string) error {
		if _, err := unix.Open(args[0], unix.O_RDONLY|unix.O_TRUNC, 0); err == nil {
			return nil
		}
		return unix.Truncate(args[0], 0)
	}
	// device prints the one to which a new TCP socket is tied, after a try to untie it.
	e2e.Probes["device"] = func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		_ = unix.BindToDevice(fd, "") // What it achieves is printed.
		name, err := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		fmt.Println(name)
		return err
	}
}

func listsTopic(iso record.Isolation, topic string) bool {
	return slices.ContainsFunc(iso.Missing, func(gap string) bool { return strings.HasPrefix(gap, topic) })
}

// guarantees are scripts that succeed at the full level. Where one fails, the
// record must list its topic as missing. One without a topic holds at every level.
var guarantees = []struct{ topic, script string }{
	{"", `echo a > a && mkdir d && cat a && echo t > $TMPDIR/t && echo h > ~/h && echo c > ~/.cache/c`},
	{"", `! cat ../home/secret && ! ls ../home | grep secret && ! ls ../home/.local/state/remit && ! cat $IN_TMP && ! cat ../outside/hidden && cat ../outside/kept`},
	{"", `! probe swap-path read ../key | grep opened && ! probe swap-path write ../out | grep opened`},
	{"", `! touch ../outside/new && ! rm ../outside/kept && ! probe truncate ../outside/kept && ! ln ../outside/kept link`},
	{"", `! cat /proc/$OTHER/environ && ! cat /proc/$OTHER/root$PWD/../home/secret && ! cat /proc/$PPID/environ`},
	{"", `! probe talk tcp $UNLISTED 1 && ! probe talk unix ../outside/s 1 && ! probe talk unix $ABSTRACT 1 && ! probe datagram unixgram ../outside/d`},
	{"", `probe datagram udp $UDP; ! unshare -U true && grep -q 'CapEff:.0*$' /proc/self/status`},
	{"", `test $PPID = 1 || ! probe device || test "$(probe device)" = lo`},
	{"", `probe talk tcp $LISTED 1`},
	{"loopback:", `probe self tcp 127.0.0.1:0 && probe self tcp :0`},
	{"UDP:", `probe self-datagram udp 127.0.0.1:0`},
	{"Unix sockets:", `probe self unix $TMPDIR/s && probe self unix @$PWD && probe self-datagram unixgram $TMPDIR/d`},
	{"", `probe swap-path write .idea`},
	{"protected paths:", `echo x >> .zed && echo x > .envrc && grep x .zed .envrc`},
	{"", `! chmod 600 ../outside/kept && ! touch ../outside/kept`},
	{"file names:", `! test -e ../home/secret`},
	{"private folders:", `echo t > /tmp/remit-$$-$RANDOM && echo s > /dev/shm/remit-$$-$RANDOM`},
	{"other processes:", `! test -e /proc/$OTHER`},
	{"signals:", `! kill -0 $OTHER`},
	{"", `echo x > short && probe truncate short`},
	{"", `mkdir -p e && ln a e/a`},
}

func TestEachGuaranteeHoldsOrIsListed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ machine, abi string }{
		{"nothing", "0"}, {"namespaces", "0"}, {"namespaces+borrowing", "5"}, {"namespaces", "2"},
		{"nothing", "2"},
	} {
		t.Run(c.machine+" ABI "+c.abi, func(t *testing.T) {
			f := newFixture(t)
			udp := f.surround()
			var script strings.Builder
			for _, g := range guarantees {
				fmt.Fprintf(&script, "{ %s; } >&2 && echo held || echo failed\n", g.script)
			}
			out := f.OutputOf(f.Lacking(c.machine, "probe", "with-landlock", c.abi, script.String()))
			rec, results := f.Last(), strings.Fields(out.Stdout)
			if len(results) != len(guarantees) || (rec.Isolation.Level == record.Full) != (c.machine == "nothing") {
				t.Fatalf("%+v\n%+v %s", out, rec.Isolation, rec.Error)
			}
			listed := func(topic string) bool { return topic != "" && listsTopic(rec.Isolation, topic) }
			for i, g := range guarantees {
				if results[i] != "held" && !listed(g.topic) {
					t.Errorf("this fails, and the record does not say so: %s", g.script)
				}
			}
			if len(rec.Blocked) == 0 || len(rec.Changes) == 0 {
				t.Errorf("the record says\n%s", e2e.Facts(rec))
			}
			for _, name := range []string{".envrc", ".idea", ".zed"} {
				if text, err := os.ReadFile(f.Workspace + "/" + name); err == nil && string(text) != "settings" {
					t.Errorf("%s is in place, with %q", name, text)
				}
			}
			// The first datagram to arrive must be the test's own.
			_, err := udp.WriteTo([]byte("own"), udp.LocalAddr())
			f.Check(err)
			if n, _, err := udp.ReadFrom(make([]byte, 3)); n != 3 {
				t.Errorf("a datagram left the sandbox (%v)", err)
			}
			if t.Failed() {
				t.Log(out.Stderr)
			}
		})
	}
}

// surround sets up the files, servers and process that the guarantees name.
func (f *fixture) surround() (udp net.PacketConn) {
	for _, name := range []string{"home/secret", "key", "outside/hidden", "outside/kept", "ws/decoy", "ws/.zed"} {
		f.Write(f.Root+"/"+name, "settings")
	}
	inTmp, err := os.CreateTemp("/tmp", "remit-")
	f.Check(err)
	udp, err = net.ListenPacket("udp", "127.0.0.1:0")
	f.Check(err)
	datagrams, err := net.ListenPacket("unixgram", f.Outside+"/d")
	f.Check(err)
	other := exec.CommandContext(f.Context(), "sleep", "600")
	f.Check(other.Start())
	f.Cleanup(func() {
		_ = other.Wait() // The test's end has killed it.
		f.Check(errors.Join(inTmp.Close(), os.Remove(inTmp.Name()), udp.Close(), datagrams.Close()))
	})
	listed := f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd)
	f.hostServer("unix", f.Outside+"/s", e2e.EchoAtEnd)
	f.Env = append(f.Env, "IN_TMP="+inTmp.Name(), fmt.Sprint("OTHER=", other.Process.Pid), "LISTED="+listed, "UDP="+udp.LocalAddr().String(),
		"UNLISTED="+f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd), "ABSTRACT="+f.hostServer("unix", "@"+f.Root, e2e.EchoAtEnd))
	f.Policy("version: 1\nsandbox: {level: reduced, hosts: [%q], hide: [../key, ../outside/hidden], env: [IN_TMP, OTHER, LISTED, UNLISTED, UDP, ABSTRACT]}", listed)
	return udp
}
