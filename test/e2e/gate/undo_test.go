//go:build linux

package gate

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
	return f.Unconfined(`find . -printf '%p %M %l\n' | sort; find . -type f -exec cksum {} + | sort`)
}

func TestUndoSurvivesKills(t *testing.T) {
	f := newFixture(t)
	f.Succeed("run", "-c", "mkdir d; for i in {1..500}; do printf %20000d $i > d/$i; done; chmod 555 d")
	before := f.tree()
	f.Succeed("run", "-c", "chmod 755 d; for i in {1..500}; do echo x > d/$i; done; chmod 555 d")
	var killed int
	for range 5 {
		// The first temporary file is the signal.
		events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		f.Check(err)
		watch := os.NewFile(uintptr(events), "inotify")
		_, err = unix.InotifyAddWatch(events, f.Workspace+"/d", unix.IN_CREATE)
		f.Check(err)
		cmd := f.Command("undo", "last")
		f.Check(cmd.Start())
		go func() {
			if _, err := watch.Read(make([]byte, 4096)); err == nil {
				_ = cmd.Process.Kill() // It may have ended.
			}
		}()
		if err := cmd.Wait(); !cmd.ProcessState.Exited() {
			killed++
		} else {
			f.Check(err)
		}
		watch.Close()
	}
	f.Succeed("undo", "last")
	if after := f.tree(); after != before || killed == 0 {
		t.Errorf("after %d kills the tree is\n%s", killed, after)
	}
	f.Check(os.Chmod(f.Workspace+"/d", 0o755))
}

func TestUndoOfAKilledRun(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/edit", "before\n")
	before := f.tree()
	run := f.StartLive("run", "-c", "echo after > edit; echo new > new; echo ready; read")
	f.Check(run.Process.Kill())
	run.WantEnd(-1)
	f.Succeed("undo", "last")
	if after := f.tree(); after != before {
		t.Errorf("the tree is\n%swant\n%s", after, before)
	}
}

func TestDiffIsSafeOnATerminalAndExactInAPipe(t *testing.T) {
	f := newFixture(t)
	f.Succeed("run", "-c", `printf '\t\e[2J\n' > f`)
	if out := f.Remit("diff", "last"); !strings.Contains(out.Stdout, "+\t\x1b[2J\n") {
		t.Errorf("the pipe got %+v", out)
	}
	master, tty, err := pty.Open()
	f.Check(err)
	defer master.Close()
	cmd := f.Command("diff", "last")
	cmd.Stdout = tty
	f.Check(cmd.Run())
	tty.Close()
	shown, _ := io.ReadAll(master) // A terminal ends with EIO.
	if text := string(shown); strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J") {
		t.Errorf("the terminal got %q", text)
	}
}
