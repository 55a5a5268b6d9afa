//go:build linux

package e2e

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// tree describes every path in the workspace, with its mode and contents.
func (f *fixture) tree() string {
	f.Helper()
	return f.unconfined(`find . -printf '%p %M %l\n' | sort; find . -type f -exec cksum {} + | sort`)
}

func TestUndoSurvivesKills(t *testing.T) {
	f := newFixture(t)
	f.succeed("run", "-c", "mkdir d; for i in {1..500}; do printf %20000d $i > d/$i; done; chmod 555 d")
	before := f.tree()
	f.succeed("run", "-c", "chmod 755 d; for i in {1..500}; do echo x > d/$i; done; chmod 555 d")
	var killed int
	for range 5 {
		// The first temporary file is the signal.
		events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		f.check(err)
		watch := os.NewFile(uintptr(events), "inotify")
		_, err = unix.InotifyAddWatch(events, f.workspace+"/d", unix.IN_CREATE)
		f.check(err)
		cmd := f.command("undo", "last")
		f.check(cmd.Start())
		go func() {
			if _, err := watch.Read(make([]byte, 4096)); err == nil {
				_ = cmd.Process.Kill() // It may have ended.
			}
		}()
		if err := cmd.Wait(); !cmd.ProcessState.Exited() {
			killed++
		} else {
			f.check(err)
		}
		watch.Close()
	}
	f.succeed("undo", "last")
	if after := f.tree(); after != before || killed == 0 {
		t.Errorf("after %d kills the tree is\n%s", killed, after)
	}
	f.check(os.Chmod(f.workspace+"/d", 0o755))
}

func TestUndoOfAKilledRun(t *testing.T) {
	f := newFixture(t)
	f.write(f.workspace+"/edit", "before\n")
	before := f.tree()
	run := f.startLive("run", "-c", "echo after > edit; echo new > new; echo ready; read")
	f.check(run.Process.Kill())
	run.wantEnd(-1)
	f.succeed("undo", "last")
	if after := f.tree(); after != before {
		t.Errorf("the tree is\n%swant\n%s", after, before)
	}
}

func TestDiffIsSafeOnATerminalAndExactInAPipe(t *testing.T) {
	f := newFixture(t)
	f.succeed("run", "-c", `printf '\t\e[2J\n' > f`)
	if out := f.remit("diff", "last"); !strings.Contains(out.stdout, "+\t\x1b[2J\n") {
		t.Errorf("the pipe got %+v", out)
	}
	master, tty, err := pty.Open()
	f.check(err)
	defer master.Close()
	cmd := f.command("diff", "last")
	cmd.Stdout = tty
	f.check(cmd.Run())
	tty.Close()
	shown, _ := io.ReadAll(master) // A terminal ends with EIO.
	if text := string(shown); strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J") {
		t.Errorf("the terminal got %q", text)
	}
}
