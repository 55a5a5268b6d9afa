//go:build linux

package gate

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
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

func TestLastIsThisWorkspaces(t *testing.T) {
	f := newFixture(t)
	f.WantSaid(f.Remit("undo", "last"), 125, "nothing has run in "+f.Workspace)
	f.Succeed("run", "--", "touch", "mistake")
	f.Succeed("run", "--workspace", f.Outside, "--", "touch", "work")
	f.WantSaid(f.Remit("undo", "last"), 0, "in "+f.Workspace+": touch mistake", "created  mistake")
	f.Unconfined("test -e ../outside/work && ! test -e mistake")
	if own, all := f.Succeed("log"), f.Succeed("log", "--all"); strings.Contains(own, "touch work") || !strings.Contains(all, "touch work") {
		t.Errorf("the log is\n%sand with --all\n%s", own, all)
	}
}

func TestUndoLeavesGitsObjects(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("git init -q; echo 1 >a; git add a; git commit -qm one")
	f.Succeed("run", "-c", "echo 2 >a; git commit -qam two")
	f.Unconfined("git branch keep")
	f.Succeed("undo", "last")
	if got := f.Unconfined("git fsck --no-dangling; cat a; git show keep:a main:a"); got != "1\n2\n1" {
		t.Errorf("a holds %q", got)
	}
}

func TestHardLinks(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir d; echo old >a; ln a d/b; echo store >../outside/p; ln ../outside/p p; ln p d/q")
	f.Succeed("run", "-c", "echo new >a")
	f.WantLast("succeeded 0", "modified a", "modified d/b")
	f.Succeed("undo", "last")
	f.Succeed("run", "--", "rm", "a")
	f.Succeed("undo", "last")
	f.Unconfined("test a -ef d/b && grep old a")

	f.WantSaid(f.Remit("run", "-c", "echo patched >>p; chmod +x p"), 0, "d/q was a hard link", "ws/p was a hard link")
	f.WantLast("succeeded 0", "modified d/q", "modified p")
	if got := f.Unconfined("cat ../outside/p d/q; test ! -x ../outside/p"); got != "store\nstore\npatched" {
		t.Errorf("the files hold %q", got)
	}
}

func TestOverlappingRunsConflict(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/log", "")
	first := f.RunToPause("exec 3>>log; echo first >&3; pause")
	f.Succeed("run", "-c", "echo second >>log")
	first.Finish()
	for _, rec := range e2e.PrintedJSON[[]*record.Record](f.Fixture, "log") {
		f.WantSaid(f.Remit("undo", rec.ID), 125, "left log: ", "changed it too")
	}
	f.Unconfined("grep first log && grep second log")
}

func TestSparseFilesStaySparse(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("truncate -s 1G disk; echo old >>disk")
	f.Succeed("run", "-c", "echo new >>disk")
	for _, step := range []struct{ verb, end string }{{"undo", "old"}, {"redo", "new"}} {
		f.Succeed(step.verb, "last")
		if got := f.Unconfined("test $(du -k -s disk ../home | sort -n | tail -1 | cut -f1) -lt 1000; tail -c4 disk"); got != step.end {
			t.Errorf("after the %s the file ends with %q", step.verb, got)
		}
	}
}

func TestUndoAcrossFileSystems(t *testing.T) {
	f := newFixture(t)
	state, err := os.MkdirTemp("/dev/shm", "remit-") //nolint:usetesting // It must be another file system.
	f.Check(err)
	defer os.RemoveAll(state)
	f.Env = append(f.Env, "XDG_STATE_HOME="+state)
	f.Unconfined("mkdir d; echo 1 >d/a; echo 2 >b; echo 3 >c")
	before := f.snapshot(f.Workspace)
	f.Succeed("run", "-c", "mv d e; rm b; echo 4 >c; echo 5 >f")
	f.wantExact(before, f.snapshot(f.Workspace))
}

func TestFailedUndoChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("echo old >a; seq 99999 >z")
	f.Succeed("run", "-c", "echo new >a; echo new >z; echo new >made")
	after := f.tree()
	// The last file to be put back is past the limit.
	cmd := f.Command()
	cmd.Path, cmd.Args = "/bin/bash", []string{"bash", "-c", "ulimit -f 8; exec remit undo last"}
	f.WantSaid(f.OutputOf(cmd), 125, "left z: file too large", "nothing was put back")
	if now := f.tree(); now != after {
		t.Errorf("the tree is\n%swant\n%s", now, after)
	}
	f.Succeed("undo", "last")
}

func TestNamedPipesAndSockets(t *testing.T) {
	f := newFixture(t)
	f.WantPrinted(`mkfifo p; (sleep 0.05; touch a; cat p) & echo through >p; wait`, "through\n")
	const interrupted = `import signal; signal.signal(signal.SIGALRM, lambda *_: exit(print("alarm"))); signal.setitimer(0, 0.05); open("p", "w")`
	f.WantPrinted("python3 -c '"+interrupted+"'", "alarm\n")
	f.WantPrinted(`mkdir d; python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); s.bind("d/s"); print(s.getsockname())'`, "d/s\n")
	f.WantLast("succeeded 0", "created d/s")
}

func TestFullDescriptorTableChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/old", "old")
	f.WantPrinted(`python3 -c '
import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
for name in "old", "new":
    try: open(name, "w")
    except OSError as e: print(e.strerror)'`, "Too many open files\nToo many open files\n")
	f.WantLast("succeeded 0")
}
