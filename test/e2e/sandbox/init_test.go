//go:build linux

package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/sandbox/wire"
	"github.com/remit/remit/test/e2e"
)

func init() {
	// other-init plays the init of a build whose messages differ. It leaves a file if it is told to start a command.
	e2e.Probes["other-init"] = func(args []string) error {
		channel, err := wire.NewChannel(wire.ChannelFD)
		if err != nil {
			return err
		}
		err = channel.Send(wire.Message{Kind: wire.MsgHello, Hello: wire.Hello{Release: release.Known(), Protocol: 1}})
		for m := (wire.Message{}); err == nil; m, _, err = channel.Receive() {
			if m.Kind == wire.MsgStart {
				return os.WriteFile(args[0], nil, 0o644)
			}
		}
		return nil
	}
}

// copied runs the copy of remit that lies in dir.
func (f *fixture) copied(dir string, args ...string) e2e.Output {
	cmd := f.Command(args...)
	cmd.Path = dir + "/remit"
	return f.OutputOf(cmd)
}

func TestWrongInitGetsOneLine(t *testing.T) {
	f := newFixture(t)
	f.Check(exec.Command("cp", e2e.BinDir+"/remit", f.Outside).Run())
	path := f.Outside + "/remit-init"
	wantLine := func(text string) {
		t.Helper()
		out := f.copied(f.Outside, "run", "--", "touch", "ran")
		f.WantSaid(out, 125, path, text)
		if _, err := os.Stat(f.Workspace + "/ran"); err == nil || strings.Count(out.Stderr, "\n") != 1 {
			t.Errorf("want no run and one line, got %v and %q", err, out.Stderr)
		}
	}
	wantLine("install it there") // The one on PATH is not taken.
	f.WantSaid(f.copied(f.Outside, "doctor"), 125, path, "install it there")
	f.Write(path, "text")
	wantLine("permission denied")
	f.Check(os.Chmod(path, 0o755))
	wantLine("does not start")
	f.Write(path, "#!/bin/sh\n")
	wantLine("not remit's init")
	f.Write(path, "#!/bin/sh\nexec "+e2e.BinDir+"/probe other-init "+f.Workspace+"/ran\n")
	wantLine("another build")
}

func TestInitIsProtectedAsRemitIs(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir bin; cp " + e2e.BinDir + "/{remit,remit-init} bin; ln -s $PWD/bin/remit ../outside")
	f.copied(f.Outside, "run", "-c", "touch ran; echo >> bin/remit-init; rm -f bin/remit-init; mv bin moved")
	f.Unconfined("test -e ran; cmp bin/remit-init " + e2e.BinDir + "/remit-init")
}

func TestInitByHandSaysWhatItIs(t *testing.T) {
	f := newFixture(t)
	f.WantSaid(f.OutputOf(exec.Command(e2e.BinDir+"/remit-init", "--help")), 2, "is started by remit")
}
