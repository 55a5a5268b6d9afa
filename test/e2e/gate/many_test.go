//go:build linux

package gate

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestManyFilesComeBackAndGoAgain(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir old; for i in {1..300}; do echo $i > old/$i; done")
	before := f.tree()
	f.Succeed("run", "-c", "umask 777; rm -r old; umask 22; mkdir new; for i in {1..300}; do echo $i > new/$i; done")
	after := f.tree()
	for _, step := range []struct{ command, want string }{{"undo", before}, {"redo", after}, {"undo", before}} {
		f.Succeed(step.command, "last")
		if got := f.tree(); got != step.want {
			t.Fatalf("after %s the tree is\n%s", step.command, got)
		}
	}
}

// The watcher expects to find nothing in a folder that the run has made.
func TestOthersFilesInANewFolder(t *testing.T) {
	f := newFixture(t)
	run := f.RunToPause("mkdir a b c; pause; echo run >> a/theirs; echo run > a/link; echo run > b/new")
	f.Unconfined("echo theirs > a/theirs; ln -s ../target a/link; rmdir b; ln -s c b")
	run.Finish()
	f.WantOnDisk(f.Workspace+"/a/theirs", "theirs\nrun\n")
	f.WantLast("succeeded 0", "modified a/theirs", "created b", "created c/new", "created target")
}

func TestSavingOneFileHoldsUpNoOtherCall(t *testing.T) {
	f := newFixture(t)
	// The second call begins once the first is waiting, and ends before the first has emptied the file.
	script := fmt.Sprintf(`: > big &
		while [ -s big ] && read -r call _ < /proc/$!/syscall; do
			[ $call = %d ] && : > other && [ -s big ] && echo overtaken && break
		done; wait`, unix.SYS_OPENAT)
	// On a busy machine the copy can end before the shell runs again.
	for range 20 {
		f.Check(os.WriteFile(f.Workspace+"/big", make([]byte, 64<<20), 0o644))
		if strings.Contains(f.Succeed("run", "-c", script), "overtaken") {
			return
		}
	}
	t.Error("no call was answered while a file was being saved")
}

// Reads that wait for each other get more of the watcher's threads.
func TestParallelReadsAreAllJudged(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {hide: ['**/*.key']}\n")
	f.Write(f.Workspace+"/plain", "shown\n")
	f.Write(f.Workspace+"/a.key", "hidden\n")
	const readers, rounds = 4, 100
	out := f.Succeed("run", "-c", fmt.Sprintf(`for i in {1..%d}; do
		for j in {1..%d}; do for file in plain plain plain plain plain a.key; do read text < $file && echo $text; done; done 2>/dev/null &
	done; wait`, readers, rounds))
	blocked := f.Last().Blocked
	if out != strings.Repeat("shown\n", 5*readers*rounds) || len(blocked) != 1 || blocked[0].Count != readers*rounds {
		t.Errorf("%d lines were read, of which %d hidden, and the blocks are %v", strings.Count(out, "\n"), strings.Count(out, "hidden"), blocked)
	}
}
