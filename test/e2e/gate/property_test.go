//go:build linux

package gate

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/test/e2e"
)

// A snapshot is a tree by its paths, taken with none of remit's code.
type snapshot map[string]node

type node struct {
	Mode fs.FileMode
	// Contents is a hash or the target of a link, and Attrs are the extended attributes.
	Contents, Attrs string
}

func init() {
	e2e.Probes["snapshot"] = func([]string) error {
		tree := snapshot{}
		err := filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
			if err != nil || path == "." {
				return err
			}
			n := node{Mode: info.Mode()}
			if n.Contents, _ = os.Readlink(path); n.Mode.IsRegular() {
				var text []byte
				text, err = os.ReadFile(path)
				n.Contents = fmt.Sprintf("%.6x", sha256.Sum256(text))
			}
			for _, name := range []string{"system.posix_acl_access", "system.posix_acl_default", "user.note"} {
				value := make([]byte, 256)
				size, _ := unix.Lgetxattr(path, name, value)
				n.Attrs += fmt.Sprintf("%x,", value[:max(size, 0)])
			}
			tree[path] = n
			return err
		})
		return cmp.Or(err, json.NewEncoder(os.Stdout).Encode(tree))
	}
}

// snapshot looks from a user namespace, where no mode shuts it out.
func (f *fixture) snapshot(dir string) (tree snapshot) {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), e2e.BinDir+"/probe", "snapshot")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out := f.OutputOf(cmd)
	if err := json.Unmarshal([]byte(out.Stdout), &tree); err != nil || out.Status != 0 {
		f.Fatalf("%v: %s", err, out.Stderr)
	}
	return tree
}

// changesTo returns what a record should list.
func (before snapshot) changesTo(after snapshot) (changes []record.Change) {
	kinds := map[string]record.ChangeKind{}
	for path, was := range before {
		if now, exists := after[path]; !exists {
			kinds[path] = record.Deleted
		} else if now != was {
			kinds[path] = record.Modified
		}
	}
	for path := range after {
		if _, existed := before[path]; !existed {
			kinds[path] = record.Created
		}
	}
	paths := slices.Sorted(maps.Keys(kinds))
	for _, path := range paths {
		holds := slices.ContainsFunc(paths, func(other string) bool { return strings.HasPrefix(other, path+"/") })
		if !holds || kinds[path] == record.Modified {
			changes = append(changes, record.Change{Path: path, Change: kinds[path]})
		}
	}
	return changes
}

// wantTree compares all but git's objects, which undo leaves, and the set-ID bits, which a copy may lack.
func (f *fixture) wantTree(when string, want snapshot) {
	f.Helper()
	got := f.snapshot(f.Workspace)
	for _, c := range want.changesTo(got) {
		a, b := want[c.Path], got[c.Path]
		if a.Mode &^= fs.ModeSetuid; !strings.HasPrefix(c.Path, ".git/objects/") && (c.Change != record.Modified || a != b) {
			f.Fatalf("%s, %s is %s: want %v, got %v", when, c.Path, c.Change, want[c.Path], b)
		}
	}
}

// wantExact checks the last record, its undo and its redo against the trees before and after.
func (f *fixture) wantExact(before, after snapshot) {
	f.Helper()
	rec := f.Last()
	if want := before.changesTo(after); !slices.Equal(rec.Changes, want) || len(rec.Blocked) > 0 {
		f.Fatalf("the record says\n%swant %v", e2e.Facts(rec), want)
	}
	f.Succeed("undo", "last")
	f.wantTree("after the undo", before)
	f.Succeed("redo", "last")
	f.wantTree("after the redo", after)
}

func (f *fixture) callsIn(dir string, seed int, always string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), e2e.BinDir+"/probe", "file-calls", strconv.Itoa(seed), "150", always)
	cmd.Dir = dir
	return f.OutputOf(cmd).Stdout
}

// seeds returns those to try. RAPID_SEED chooses others, and REMIT_E2E_SEEDS says how many.
func seeds() (list []int) {
	first, _ := strconv.Atoi(os.Getenv("RAPID_SEED"))
	count, _ := strconv.Atoi(os.Getenv("REMIT_E2E_SEEDS"))
	for i := range cmp.Or(count, 12) {
		list = append(list, first*1_000_000+i*10)
	}
	return list
}

func TestRandomCalls(t *testing.T) {
	t.Parallel()
	for i, seed := range seeds() {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			f := newFixture(t)
			f.Policy("version: 1\nsandbox: {level: reduced}")
			machine := []string{"nothing", "namespaces", "nothing", "namespaces+borrowing"}[i%4]
			if i%3 == 0 {
				f.Workspace = f.Home + "/ws"
				f.Check(os.Mkdir(f.Workspace, 0o755))
			}
			always := "0"
			if machine != "nothing" {
				always = "500" // Without namespaces, remit cannot look where a mode shuts out the owner.
			}
			f.callsIn(f.Workspace, seed, always)
			f.callsIn(f.Outside, seed, always)
			trees := []snapshot{f.snapshot(f.Workspace)}
			var first string
			for round := 1; round <= 2; round++ {
				out := f.OutputOf(f.Lacking(machine, "remit", "run", "--", "probe", "file-calls", strconv.Itoa(seed+round), "150", always))
				inside, outside := strings.Split(out.Stdout, "\n"), strings.Split(f.callsIn(f.Outside, seed+round, always), "\n")
				for i, want := range outside {
					if i >= len(inside) || inside[i] != want || len(outside) < 150 {
						t.Fatalf("round %d: outside, the call gives\n%s\nand inside\n%s\n%s", round, want, strings.Join(inside[max(0, i-3):min(i+1, len(inside))], "\n"), out.Stderr)
					}
				}
				trees = append(trees, f.snapshot(f.Workspace))
				if changes := f.snapshot(f.Outside).changesTo(trees[round]); len(changes) > 0 {
					t.Fatalf("round %d: the tree differs from the one outside: %v", round, changes)
				}
				rec := f.Last()
				if want := trees[round-1].changesTo(trees[round]); !slices.Equal(rec.Changes, want) || len(want) == 0 {
					t.Fatalf("round %d: the record says\n%swant %v", round, e2e.Facts(rec), want)
				}
				first = cmp.Or(first, rec.ID)
			}
			f.wantExact(trees[1], trees[2])
			f.Succeed("undo", "--since", first)
			f.wantTree("after the undo of both", trees[0])
			f.Succeed("redo", first)
			f.wantTree("after the redo of both", trees[2])
			f.Succeed("undo", "last")
			f.Succeed("undo", first)
			f.wantTree("after the undo of each", trees[0])
		})
	}
}

func TestRealProgramsAreRecordedExactly(t *testing.T) {
	f := newFixture(t)
	const sqlite = `python3 -c 'import sqlite3, sys; d = sqlite3.connect("data.db"); d.executescript(sys.argv[1]); d.close()' `
	f.Unconfined("git init -q; mkdir src; seq 99 >src/a; ln src/a b; git add -A; git commit -qm one;" + sqlite + "'create table t(x)'")
	for _, script := range []string{
		sqlite + "'select * from t'",
		sqlite + "'pragma journal_mode=wal; insert into t values (1)'",
		"echo more >>b; git add -A; git commit -qm two; git checkout -qb other; git mv src lib; git commit -qm three",
		"git gc -q --prune=now; git checkout -q main",
		"chmod 600 b; cp -a src/a c; cp -a data.db b; sed -i s/1/2/ c; tar cf t.tar src; rm -r src; tar xf t.tar",
		"printf '#!/bin/sh\\n' >x; chmod +x x; for i in {1..50}; do cp x y && ./y && rm y || exit; done",
	} {
		before := f.snapshot(f.Workspace)
		f.Succeed("run", "-c", script)
		f.wantExact(before, f.snapshot(f.Workspace))
		f.Unconfined("git fsck --no-dangling")
	}
}

// A second writer changes random files while the command waits, after its own random calls.
func TestSecondWriter(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds()[:4] {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			f := newFixture(t)
			f.callsIn(f.Workspace, seed, "500")
			f.Write(f.Workspace+"/theirs/file", "before")
			before := f.snapshot(f.Workspace)
			const idle = "chmod -R u+w theirs; : <>theirs/file; : >>theirs/file; rmdir theirs; mv theirs/file theirs/x; mv theirs/x theirs/file"
			run := f.RunToPause(fmt.Sprintf("probe file-calls %d 150 500 >/dev/null; echo run >ours; %s; /bin/true; pause", seed+1, idle))
			want := before.changesTo(f.snapshot(f.Workspace))
			f.Write(f.Workspace+"/theirs/file", "the person's")
			f.Write(f.Workspace+"/ours", "the person's")
			run.Finish()
			if rec := f.Last(); !slices.Equal(rec.Changes, want) {
				t.Fatalf("the record says\n%swant %v", e2e.Facts(rec), want)
			}
			after := f.snapshot(f.Workspace)
			f.WantSaid(f.Remit("undo", "last"), 125, "left ours: something else changed it too", "nothing was put back")
			f.wantTree("after the refused undo", after)
			f.WantSaid(f.Remit("undo", "--skip-changed", "last"), 125, "1 path cannot be put back")
			before["ours"], before["theirs/file"] = after["ours"], after["theirs/file"]
			f.wantTree("after the partial undo", before)
		})
	}
}
