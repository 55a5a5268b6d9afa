//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/test/e2e"
)

func init() {
	// with-landlock ABI SCRIPT is remit run, as on a kernel with that Landlock.
	e2e.Probes["with-landlock"] = func(args []string) error {
		abi, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		g, err := gate.Open(gate.Options{Environ: os.Environ(), MaxLandlock: abi})
		if err != nil {
			return err
		}
		_, err = g.Run(context.Background(), action.Action{Argv: []string{"bash", "-c", args[1]}},
			gate.Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
		return err
	}
	// self-datagram NETWORK ADDRESS binds there and sends to itself.
	e2e.Probes["self-datagram"] = func(args []string) error {
		server, err := net.ListenPacket(args[0], args[1])
		if err != nil {
			return err
		}
		if _, err := server.WriteTo([]byte("x"), server.LocalAddr()); err != nil {
			return err
		}
		if err := sendDatagram([]string{args[0], server.LocalAddr().String()}); err != nil {
			return err
		}
		_, _, first := server.ReadFrom(make([]byte, 1))
		_, _, second := server.ReadFrom(make([]byte, 1))
		return errors.Join(first, second)
	}
	e2e.Probes["datagram"] = sendDatagram
}

func sendDatagram(args []string) error {
	conn, err := net.Dial(args[0], args[1])
	if err == nil {
		_, err = conn.Write([]byte("x"))
	}
	return err
}

// onEachLandlock gives test a way to run a script that must print exactly want.
func onEachLandlock(t *testing.T, test func(f *fixture, wantPrinted func(script, want string))) {
	t.Parallel()
	for name, abi := range map[string]string{"native": "0", "ABI 8": "8", "ABI 4": "4"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test(f, func(script, want string) {
				t.Helper()
				cmd := f.Command()
				cmd.Path, cmd.Args = e2e.BinDir+"/probe", []string{"probe", "with-landlock", abi, script}
				var stderr strings.Builder
				cmd.Stderr = &stderr
				if out, err := cmd.Output(); string(out) != want || err != nil {
					t.Fatalf("%s\nprinted %q (%v), want %q\n%s", script, out, err, want, &stderr)
				}
			})
		})
	}
}

func TestServersInside(t *testing.T) {
	onEachLandlock(t, func(f *fixture, wantPrinted func(script, want string)) {
		wantPrinted(`exec 2>&1
			for a in 127.0.0.1:0 '[::1]:0' localhost:0 :0 127.0.0.1:80; do probe self tcp $a; done
			for a in s /tmp/s ~/s @s; do probe self unix $a; probe self-datagram unixgram $a.d; done
			probe self-datagram udp 127.0.0.1:0; rm s.d`, "")
		f.WantLast("succeeded 0")
	})
}

func TestHostSockets(t *testing.T) {
	onEachLandlock(t, func(f *fixture, wantPrinted func(script, want string)) {
		tmp, err := os.MkdirTemp("/tmp", "remit-") //nolint:usetesting // It must be in /tmp, whatever TMPDIR says.
		f.Check(err)
		defer os.RemoveAll(tmp)
		var script, quoted string
		blocked := []string{"succeeded 0"}
		for _, dir := range []string{f.Workspace, f.Outside, tmp, f.Home} {
			path := f.hostServer("unix", dir+"/s", e2e.EchoAtEnd)
			script += "probe talk unix " + path + " 1; echo -n $?\n"
			quoted += strconv.Quote(path) + ","
			blocked = append(blocked, "socket "+path)
		}
		datagrams, err := net.ListenPacket("unixgram", f.Workspace+"/d")
		f.Check(err)
		defer datagrams.Close()
		abstract := f.hostServer("unix", "@"+f.Root, e2e.EchoAtEnd)
		script += fmt.Sprintf("probe datagram unixgram d; echo -n $?; probe talk unix %s 1; echo -n $?", abstract)

		wantPrinted(script, "111111")
		f.WantLast(append(blocked, "socket "+f.Workspace+"/d")...)
		f.Policy("version: 1\nsandbox: {sockets: [%s d]}", quoted)
		wantPrinted(script, "000001")
		f.WantLast("succeeded 0")
	})
}

// A server that finds its old socket file connects to it to learn whether it is in use.
func TestLeftoverSocketIsNoBlock(t *testing.T) {
	onEachLandlock(t, func(f *fixture, wantPrinted func(script, want string)) {
		wantPrinted("probe echo-server unix s", "ready\n")
		wantPrinted("probe talk unix s 1 2>&1", "dial unix s: connect: connection refused\n")
		f.WantLast("failed 1")
	})
}

func TestListedTCPOnEachLandlock(t *testing.T) {
	onEachLandlock(t, func(f *fixture, wantPrinted func(script, want string)) {
		server := f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd)
		f.Policy("version: 1\nsandbox: {hosts: [%q]}", server)
		wantPrinted("probe talk tcp "+server+" 10 && head -1 <"+e2e.BashTCP(server)+"; curl -s a.example.test", "greeting\n")
		f.WantLast("blocked 7", "network a.example.test:80")
	})
}
