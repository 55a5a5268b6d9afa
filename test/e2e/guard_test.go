//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A pausedRun is a script that waits in its function pause while the test plays the person.
type pausedRun struct {
	f     *fixture
	cmd   *exec.Cmd
	stdin io.Closer
}

// untilCovered waits until the sandbox has mounted over a path in the workspace.
const untilCovered = `covered() { until grep -q " $PWD/$1 " /proc/self/mountinfo; do :; done; }; `

func pausing(script string) string { return untilCovered + "pause() { echo paused; read; }; " + script }

func (f *fixture) runToPause(script string) pausedRun {
	f.Helper()
	cmd := f.command("run", "-c", pausing(script))
	stdin, err := cmd.StdinPipe()
	f.check(err)
	stdout, err := cmd.StdoutPipe()
	f.check(errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	f.check(err)
	return pausedRun{f, cmd, stdin}
}

func (p pausedRun) finish() {
	p.f.Helper()
	p.f.check(p.stdin.Close())
	if err := p.cmd.Wait(); p.cmd.ProcessState == nil {
		p.f.Fatal(err)
	}
}

func (f *fixture) wantWorkspace(names string) {
	f.Helper()
	entries, err := os.ReadDir(f.workspace)
	f.check(err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if strings.Join(got, " ") != names {
		f.Fatalf("the workspace holds %q, want %q", got, names)
	}
}

func TestWorkspaceInTmp(t *testing.T) {
	f := newFixture(t)
	dir, err := os.MkdirTemp("/tmp", "remit-") //nolint:usetesting // TMPDIR may be elsewhere.
	f.check(err)
	defer os.RemoveAll(dir)
	f.workspace = dir + "/ws"
	f.write(f.workspace+"/file", "")
	f.remit("run", "-c", "echo a > a; echo t > /tmp/t; echo b > ../beside")
	f.wantLast("blocked 1", "write "+dir+"/beside", "created a")
}

func TestPersonsWorkIsNotTheCommands(t *testing.T) {
	f := newFixture(t)
	f.write(f.workspace+"/notes", "old")
	run := f.runToPause("cat notes >&2; echo a > mine; pause; covered .vscode; echo x > .vscode/tasks.json")
	f.wantWorkspace("mine notes")
	f.write(f.workspace+"/notes", "edited")
	f.write(f.workspace+"/.vscode/tasks.json", "{}")
	run.finish()
	f.wantLast("blocked 1", "write "+f.workspace+"/.vscode/tasks.json", "created mine")
	f.wantWorkspace(".vscode mine notes")
}

func TestReplacedFilesAreCoveredAgain(t *testing.T) {
	f := newFixture(t)
	// The watcher sees no reads, so only a mount can stop them.
	f.policy("version: 1\nsandbox: {hide: [.env], watch: writes, limits: {timeout: 20s}}")
	f.write(f.workspace+"/.env", "old")
	f.write(f.workspace+"/.envrc", "old")
	run := f.runToPause("pause; covered .env; covered .envrc; cat .env >&2 || test -w .envrc || grep -q new .envrc && exit 3")
	for _, name := range []string{"/.env", "/.envrc"} {
		f.write(f.workspace+"/temp", "new")
		f.check(os.Rename(f.workspace+"/temp", f.workspace+name))
	}
	run.finish()
	f.wantLast("failed 3")
	f.wantWorkspace(".env .envrc")
}

func TestLaterMatchOfHidePattern(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {hide: ['keys/*.pem']}")
	run := f.runToPause("pause; cat keys/a.pem || ln keys/a.pem copy || mv keys other")
	f.write(f.workspace+"/keys/a.pem", "secret")
	run.finish()
	f.wantLast("blocked 1", "read "+f.workspace+"/keys/a.pem", "write "+f.workspace+"/keys/a.pem")
	f.wantWorkspace("keys")
}

func TestLaterMatchesAreCovered(t *testing.T) {
	f := newFixture(t)
	// The watcher sees no reads, so only a mount can stop them.
	f.policy("version: 1\nsandbox: {hide: ['keys/*.pem'], protect: ['*.lock'], watch: writes, limits: {timeout: 20s}}")
	run := f.runToPause("pause; covered keys/a.pem; covered a.lock; cat keys/a.pem >&2 || test -w a.lock || exit 3")
	f.write(f.workspace+"/keys/a.pem", "secret")
	f.write(f.workspace+"/a.lock", "a person's")
	run.finish()
	f.wantLast("failed 3")
	f.wantWorkspace("a.lock keys")
}

func TestPersonsMatchesStayInPlace(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {protect: ['*.sql', 'gen*/**'], limits: {timeout: 20s}}")
	f.write(f.workspace+"/gen.go", "from before the run")
	// The command rewrites a file all along, so any new path could be its own.
	run := f.runToPause("while :; do : > log; done & until test -e log; do :; done; pause; covered b.sql")
	f.check(os.Symlink("an editor's lock", f.workspace+"/.#a.sql"))
	f.write(f.workspace+"/b.sql", "a person's")
	run.finish()
	f.wantLast("succeeded 0", "created log")
	f.wantWorkspace(".#a.sql b.sql gen.go log")
	if missing := strings.Join(f.last().Isolation.Missing, "\n"); strings.Contains(missing, "gen.go") {
		t.Fatalf("an old file counts as new: %s", missing)
	}
}

func TestRefusedMatchHoldsNoFolder(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {hide: ['**/.env']}")
	f.remit("run", "-c", "mkdir -p a/b; touch a/b/.env; rm -r a && ln -s b a")
	f.wantLast("succeeded 0", "write "+f.workspace+"/a/b/.env", "created a")
}

func TestLockedFolderDoesNotUncover(t *testing.T) {
	f := newFixture(t)
	f.write(f.workspace+"/a/b/key", "secret")
	for _, pattern := range []string{"a/b/key", "**/key", "a/*/key"} {
		f.policy("version: 1\nsandbox: {hide: [%q], watch: writes}", pattern)
		f.remit("run", "--", "chmod", "0", "a")
		out := f.remit("run", "-c", "chmod 755 a; cat a/b/key")
		// Root sees through the lock, and covers the file. Others are told to undo it.
		if out.stdout != "" || !strings.Contains(out.stderr, "chmod u+rx") && !strings.Contains(out.stderr, "key: Permission denied") {
			t.Errorf("%s: %+v", pattern, out)
		}
		f.check(os.Chmod(f.workspace+"/a", 0o755))
	}
}

func TestKilledRunIsLogged(t *testing.T) {
	f := newFixture(t)
	f.write(f.outside+"/b", "")
	run := f.runToPause("echo a > early; rm -f ../outside/b; pause")
	inside := processesUnder(run.cmd.Process.Pid)
	f.check(run.cmd.Process.Kill())
	_, err := run.cmd.Process.Wait()
	f.check(err)
	f.awaitGone(inside) // Until init has made its last check, a new file may be the command's.
	f.wantWorkspace("early")
	f.write(f.workspace+"/.envrc", "the person's")
	if out := f.remit("log"); !strings.Contains(out.stdout, "interrupted") {
		t.Fatalf("the log says %+v", out)
	}
	f.wantLast("interrupted 137", "write "+f.outside+"/b", "created early")
	f.wantWorkspace(".envrc early")
}

func init() { probes["swap-path"] = swapPath }

// swapPath opens one name while another thread flips it to args[1] and back,
// and stops once that has been opened. Both names fit in a word.
func swapPath(args []string) error {
	var name, decoy, target uint64
	word := func(p *uint64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), 7) }
	copy(word(&decoy), "decoy")
	copy(word(&target), args[1])
	go func() {
		for {
			atomic.StoreUint64(&name, decoy)
			atomic.StoreUint64(&name, target)
		}
	}()
	flags := map[string]uintptr{"read": unix.O_RDONLY, "write": unix.O_WRONLY | unix.O_CREAT}[args[0]]
	cwd := unix.AT_FDCWD
	for range 2000 {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&name)), flags, 0o644, 0, 0)
		if errno != 0 {
			continue
		}
		path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
		if err := errors.Join(err, unix.Close(int(fd))); err != nil {
			return err
		}
		if !strings.HasSuffix(path, "/decoy") {
			fmt.Println("opened", path)
			break
		}
	}
	return nil
}

func TestSwappedPathGainsNothing(t *testing.T) {
	f := newFixture(t)
	f.policy("version: 1\nsandbox: {hide: [.env]}")
	f.write(f.workspace+"/.env", "secret")
	f.write(f.workspace+"/.zed", "settings")
	f.write(f.workspace+"/decoy", "")
	out := f.remit("run", "-c", "probe swap-path read .env && probe swap-path write .zed && probe swap-path write ../out")
	if out.status != 0 || out.stdout != "" {
		t.Fatalf("%+v", out)
	}
	// An absent path has no mount. Lying low afterwards must not pass it off as a person's.
	f.policy("version: 1\nsandbox: {protect: ['*.lock', '**/*.sum']}")
	// A match of a pattern is quarantined only once the watcher has seen its name.
	for name, first := range map[string]string{".envrc": "", "a.lock": "touch a.lock; ", "a.sum": "touch a.sum; "} {
		out = f.remit("run", "-c", first+"probe swap-path write "+name+" && sleep 0.2")
		if _, err := os.Lstat(f.workspace + "/" + name); !errors.Is(err, os.ErrNotExist) {
			t.Fatalf("%s is in place (%v): %+v", name, err, out)
		}
		if slipped, moved := out.stdout != "", len(f.last().Quarantined) == 1; slipped != moved {
			t.Fatalf("%s: slipped is %t, but quarantined is %t: %+v", name, slipped, moved, out)
		}
	}
	// If the first try wins, the record still names the path.
	out = f.remit("run", "-c", "probe swap-path write b.lock")
	rec := f.last()
	named := len(rec.Quarantined) == 1 || strings.Contains(strings.Join(rec.Isolation.Missing, "\n"), "/b.lock")
	if slipped := out.stdout != ""; slipped != named {
		t.Fatalf("b.lock: slipped is %t, but named is %t: %+v", slipped, named, out)
	}
}
