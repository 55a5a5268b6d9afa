//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/test/e2e"
)

func (f *fixture) wantWorkspace(names string) {
	f.Helper()
	entries, err := os.ReadDir(f.Workspace)
	f.Check(err)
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
	f.Check(err)
	defer os.RemoveAll(dir)
	f.Workspace = dir + "/ws"
	f.Write(f.Workspace+"/file", "")
	f.Remit("run", "-c", "echo a > a; echo t > /tmp/t; echo b > ../beside")
	f.WantLast("blocked 1", "write "+dir+"/beside", "created a")
}

func TestPersonsWorkIsNotTheCommands(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/notes", "old")
	run := f.RunToPause("cat notes >&2; echo a > mine; pause; echo x > .vscode/tasks.json")
	f.wantWorkspace("mine notes")
	f.Write(f.Workspace+"/notes", "edited")
	f.Write(f.Workspace+"/.vscode/tasks.json", "{}")
	run.Finish()
	f.WantLast("held 126", "created mine")
	f.WantOnDisk(f.Workspace+"/.vscode/tasks.json", "{}")
	f.wantWorkspace(".vscode mine notes")
}

func TestReplacedFilesAreCoveredAgain(t *testing.T) {
	f := newFixture(t)
	// The watcher sees no reads, so only a mount can stop them.
	f.Policy("version: 1\nsandbox: {hide: [.env], watch: writes, limits: {timeout: 20s}}")
	f.Write(f.Workspace+"/.env", "old")
	f.Write(f.Workspace+"/.envrc", "old")
	run := f.RunToPause("pause; covered .env; cat .env >&2 || grep -q new .envrc && exit 3")
	for _, name := range []string{"/.env", "/.envrc"} {
		f.Write(f.Workspace+"/temp", "new")
		f.Check(os.Rename(f.Workspace+"/temp", f.Workspace+name))
	}
	run.Finish()
	f.WantLast("failed 3")
	f.wantWorkspace(".env .envrc")
}

func TestLaterMatchOfHidePattern(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {hide: ['keys/*.pem']}")
	run := f.RunToPause("pause; cat keys/a.pem || ln keys/a.pem copy || mv keys other")
	f.Write(f.Workspace+"/keys/a.pem", "secret")
	run.Finish()
	f.WantLast("blocked 1", "read "+f.Workspace+"/keys/a.pem", "write "+f.Workspace+"/keys/a.pem")
	f.wantWorkspace("keys")
}

func TestLaterMatchesAreCovered(t *testing.T) {
	f := newFixture(t)
	// The watcher sees no reads, so only a mount can stop them.
	f.Policy("version: 1\nsandbox: {hide: ['keys/*.pem'], protect: ['*.lock'], watch: writes, limits: {timeout: 20s}}")
	run := f.RunToPause("pause; covered keys/a.pem; cat keys/a.pem >&2 || echo >a.lock || exit 3")
	f.Write(f.Workspace+"/keys/a.pem", "secret")
	f.Write(f.Workspace+"/a.lock", "a person's")
	run.Finish()
	f.WantLast("blocked 3", "write "+f.Workspace+"/a.lock")
	f.wantWorkspace("a.lock keys")
}

func TestPersonsMatchesStayInPlace(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {protect: ['*.sql', 'gen*/**'], limits: {timeout: 20s}}")
	f.Write(f.Workspace+"/gen.go", "from before the run")
	run := f.RunToPause(": >log; while :; do : >log; done & pause; true")
	f.Check(os.Symlink("an editor's lock", f.Workspace+"/.#a.sql"))
	f.Write(f.Workspace+"/b.sql", "a person's")
	run.Finish()
	f.WantLast("succeeded 0", "created log")
	f.wantWorkspace(".#a.sql b.sql gen.go log")
}

func TestRefusedMatchHoldsNoFolder(t *testing.T) {
	f := newFixture(t)
	f.Policy("version: 1\nsandbox: {hide: ['**/.env']}")
	f.Remit("run", "-c", "mkdir -p a/b; touch a/b/.env; rm -r a && ln -s b a")
	f.WantLast("succeeded 0", "write "+f.Workspace+"/a/b/.env", "created a")
}

func TestLockedFolderDoesNotUncover(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/a/b/key", "secret")
	for _, pattern := range []string{"a/b/key", "**/key", "a/*/key"} {
		f.Policy("version: 1\nsandbox: {hide: [%q], watch: writes}", pattern)
		f.Remit("run", "--", "chmod", "0", "a")
		out := f.Remit("run", "-c", "chmod 755 a; cat a/b/key")
		// Root sees through the lock, and covers the file. Others are told to undo it.
		if out.Stdout != "" || !strings.Contains(out.Stderr, "chmod u+rx") && !strings.Contains(out.Stderr, "key: Permission denied") {
			t.Errorf("%s: %+v", pattern, out)
		}
		f.Check(os.Chmod(f.Workspace+"/a", 0o755))
	}
}

func TestKilledRunIsLogged(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Outside+"/b", "")
	run := f.RunToPause("echo a > early; rm -f ../outside/b; pause")
	inside := e2e.ProcessesUnder(run.Cmd.Process.Pid)
	f.Check(run.Cmd.Process.Kill())
	_, err := run.Cmd.Process.Wait()
	f.Check(err)
	f.AwaitGone(inside)
	f.wantWorkspace("early")
	f.Write(f.Workspace+"/.envrc", "the person's")
	if out := f.Remit("log"); !strings.Contains(out.Stdout, "interrupted") {
		t.Fatalf("the log says %+v", out)
	}
	f.WantLast("interrupted 137", "write "+f.Outside+"/b", "created early")
	f.wantWorkspace(".envrc early")
}

func init() { e2e.Probes["swap-path"] = swapPath }

// swapPath opens one name while another thread flips it to args[1] and back,
// and stops once that has been opened. Both names fit in a word.
func swapPath(args []string) error {
	var name, decoy, target uint64
	word := func(p *uint64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), 7) }
	copy(word(&decoy), "decoy")
	copy(word(&target), args[1])
	name = decoy
	go func() {
		for {
			atomic.StoreUint64(&name, decoy)
			atomic.StoreUint64(&name, target)
		}
	}()
	flags := map[string]uintptr{"read": unix.O_RDONLY, "write": unix.O_WRONLY | unix.O_CREAT}[args[0]]
	cwd := unix.AT_FDCWD
	// The race has run only once calls have ended both ways.
	for opened, refused := 0, 0; opened+refused < 2000 || opened == 0 || refused == 0; {
		fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&name)), flags, 0o644, 0, 0)
		if errno != 0 {
			refused++
			continue
		}
		opened++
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
	f.Policy("version: 1\nsandbox: {hide: [.env], protect: [.zed]}")
	f.Write(f.Workspace+"/.env", "secret")
	f.Write(f.Workspace+"/.zed", "settings")
	f.Write(f.Workspace+"/decoy", "")
	out := f.Remit("run", "-c", "probe swap-path read .env && probe swap-path write .zed && probe swap-path write ../out")
	if out.Status != 0 || out.Stdout != "" {
		t.Fatalf("%+v", out)
	}
	f.Policy("version: 1\nsandbox: {protect: ['*.lock', '**/*.sum']}")
	for _, name := range []string{".envrc", "a.lock", "a.sum"} {
		out = f.Remit("run", "--", "probe", "swap-path", "write", name)
		if _, err := os.Lstat(f.Workspace + "/" + name); !errors.Is(err, os.ErrNotExist) || out.Status != 0 && f.Last().Outcome != "held" {
			t.Fatalf("%s is in place (%v): %+v", name, err, out)
		}
	}
	f.Succeed("run", "--", "probe", "swap-path", "write", "new")
	f.WantLast("succeeded 0", "created new")
}
