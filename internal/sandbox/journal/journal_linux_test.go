package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// A run is a workspace and its journal.
type run struct {
	*Writer
	t         fataler
	workspace string
}

func openRun(t fataler, dir string) *run {
	dir, err := filepath.EvalSymlinks(dir)
	must(t, err)
	log, err := os.OpenFile(dir+"/log", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	pack, err := os.Create(dir + "/pack")
	must(t, err, Begin(log), Begin(log), os.Mkdir(dir+"/work", 0o755))
	return &run{NewWriter(log, pack), t, dir + "/work"}
}

func newRun(t testing.TB) *run {
	r := openRun(t, t.TempDir())
	t.Cleanup(r.close)
	return r
}

func (r *run) close()                  { must(r.t, r.log.Close(), r.pack.Close()) }
func (r *run) path(name string) string { return filepath.Join(r.workspace, name) }

func (r *run) write(name, contents string) {
	must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755), os.WriteFile(r.path(name), []byte(contents), 0o644))
}

func (r *run) touch(names ...string) {
	for _, name := range names {
		must(r.t, r.Touch(r.path(name)))
	}
}

func (r *run) read() *Journal {
	j, err := Read(r.log, r.pack)
	must(r.t, err)
	return j
}

func (r *run) wantChanges(want ...string) {
	r.t.Helper()
	deltas, err := r.read().Deltas()
	must(r.t, err)
	changes, err := Changes(deltas, r.workspace)
	must(r.t, err)
	var got []string
	for _, c := range changes {
		got = append(got, c.Path+" "+string(c.Change))
	}
	if !slices.Equal(got, want) {
		r.t.Fatal(fmt.Sprintf("changes are %q, want %q", got, want))
	}
}

func TestOddPathsAndOutside(t *testing.T) {
	r := newRun(t)
	const odd = "a\xff\n\"; %d\r"
	r.write(odd, "old")
	must(t, unix.Mkfifo(r.path("fifo"), 0o600), r.TouchAbsent(r.path(odd+"new")))
	r.touch(odd, "../outside", "fifo")
	for _, name := range []string{odd, odd + "new", "../outside", "not noted"} {
		r.write(name, "new")
	}
	r.wantChanges("../outside created", odd+" modified", odd+"new created")
}

func TestFolderReplacedByLink(t *testing.T) {
	r := newRun(t)
	r.write("dir/sub/file", "same")
	must(t, r.Move(r.path("dir"), r.path("moved")), os.Rename(r.path("dir"), r.path("moved")), os.Symlink("moved", r.path("dir")))
	r.wantChanges("dir modified", "dir/sub/file deleted", "moved/sub/file created")
}

func TestPastTheCaps(t *testing.T) {
	r := newRun(t)
	for _, name := range []string{"huge", "fits", "kept", "rewritten"} {
		r.write(name, "abc")
	}
	must(t, os.Truncate(r.path("huge"), MaxSavedFile+1))
	r.touch("huge")
	r.room = 4
	r.touch("fits", "kept", "rewritten")
	if info, err := r.pack.Stat(); err != nil || info.Size() != 3 {
		t.Fatalf("the pack is %v, %v; want 3 bytes", info, err)
	}
	for _, name := range []string{"fits", "rewritten"} {
		must(t, os.Chtimes(r.path(name), time.Time{}, time.Unix(1, 0)))
	}
	r.wantChanges("rewritten modified")
}

func TestUnreadablePaths(t *testing.T) {
	r := newRun(t)
	r.write("locked/file", "old")
	r.write("secret", "old")
	must(t, os.Chmod(r.path("secret"), 0))
	t.Cleanup(func() { must(t, os.Chmod(r.path("locked"), 0o755)) })

	// Root ignores modes, so this thread gives up its capabilities. It stays
	// locked, and so ends with the test.
	runtime.LockOSThread()
	must(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]))

	r.touch("secret", "locked", "locked/file", "z")
	r.write("z", "new")
	must(t, os.Chmod(r.path("locked"), 0), r.Move(r.path("locked"), r.path("never")))
	r.wantChanges("locked/file modified", "z created")
}

func TestTornEntriesSpoilNoOther(t *testing.T) {
	for _, entry := range []string{
		string(appendPath(nil, "/torn;", State{})),
		string(appendPath(nil, "/torn;", State{Exists: true, Offset: 123})),
		"\n" + fmt.Sprintf(blockFormat, "read", "/torn;", "", "", 12),
	} {
		r := newRun(t)
		for n := range len(entry) {
			_, err := r.log.WriteString(entry[:n])
			must(t, err, r.TouchAbsent(r.path(fmt.Sprint(n))))
		}
		_, err := r.log.WriteString(entry[:len(entry)-1])
		must(t, err)
		if j := r.read(); len(j.before) != len(entry) || len(j.blocks) != 0 {
			t.Errorf("%q: read %d paths and %d blocks, want %d and 0", entry, len(j.before), len(j.blocks), len(entry))
		}
	}
}

func TestReadRefusesOtherFormats(t *testing.T) {
	for header, want := range map[string]string{"remit journal 2;": "version 2", "hello": "not a journal"} {
		r := newRun(t)
		must(t, os.WriteFile(r.log.Name(), []byte(header), 0o600))
		if _, err := Read(r.log, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", header, err, want)
		}
	}
}

func TestWriteFailuresAreReported(t *testing.T) {
	r := openRun(t, t.TempDir())
	r.close()
	r.Block(record.Block{Kind: record.Read, Target: "/x"})
	for range 2 { // A path that could not be noted must not count as seen.
		if r.Touch(r.path("a")) == nil {
			t.Error("a failure to note a path went unreported")
		}
	}
	if r.Flush() == nil {
		t.Error("a failure to note a block went unreported")
	}
}

func TestBlocksMergeAcrossWriters(t *testing.T) {
	r := newRun(t)
	other := NewWriter(r.log, nil)
	host := record.Block{Kind: record.Network, Target: "example.test:443", Restriction: "not listed", Need: "example.test", Count: 1}
	file := record.Block{Kind: record.Write, Target: "/x\x00\xff", Count: 1}
	want := func(want ...record.Block) {
		t.Helper()
		if got, omitted := r.read().Blocked(); !reflect.DeepEqual(got, want) || omitted != 0 {
			t.Errorf("got %v and %d omitted, want %v", got, omitted, want)
		}
	}
	for range 2 {
		r.Block(record.Block{Kind: record.Read, Target: "/false"})
		other.Block(host)
		r.Block(file)
	}
	r.Retract(record.Read, "/false")
	want(host, file)

	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { r.Block(host); other.Block(host) })
	}
	wg.Wait()
	must(t, r.Flush(), other.Flush(), r.Flush())
	host.Count, file.Count = 22, 2
	want(host, file)
}

func TestBlocksPastTheCapAreCounted(t *testing.T) {
	r := newRun(t)
	for i := range maxTargets + 5 {
		r.Block(record.Block{Kind: record.Read, Target: fmt.Sprint("/", i)})
	}
	NewWriter(r.log, nil).Block(record.Block{Kind: record.Network, Target: "example.test:80"})
	must(t, r.Flush())
	if blocks, omitted := r.read().Blocked(); len(blocks) != maxTargets || omitted != 6 {
		t.Errorf("got %d blocks and %d omitted", len(blocks), omitted)
	}
}

func BenchmarkTouchNewFile(b *testing.B) {
	r := newRun(b)
	for i := 0; b.Loop(); i++ {
		r.touch(fmt.Sprint("file", i))
	}
}
