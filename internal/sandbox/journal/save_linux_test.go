package journal

import (
	"bytes"
	"errors"
	"os"
	"testing"
)

// The watcher answers the command's other calls while such a call waits.
func TestALargeFileIsSavedWhileItsCallWaits(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, store := t.TempDir()+"/large", t.TempDir()
	contents := bytes.Repeat([]byte("kept"), maxCopiedAtOnce)
	must(os.WriteFile(path, contents, 0o644))
	folder, err := os.Open(store)
	must(err)
	defer folder.Close()
	r := NewRecorder(planted(t, store, NotesFile, nil), int(folder.Fd()), Tree{})
	before, err := Lstat(path)
	must(err)
	truncate := func() error {
		return r.Modify(Target{path, before}, Truncate, func() (State, error) {
			must(os.Truncate(path, 0))
			return Lstat(path)
		})
	}

	busy, ok := errors.AsType[Busy](truncate())
	if now, _ := Lstat(path); !ok || now.Size != before.Size {
		t.Fatalf("the call did not wait, and the file has %d bytes", now.Size)
	}
	must(r.Create(path+".other", func() (State, error) { return CreateEmpty(path+".other", true, 0o755) }))
	<-busy
	must(truncate())
	if saved, err := os.ReadFile(store + "/" + slotName(1)); err != nil || !bytes.Equal(saved, contents) {
		t.Errorf("%d bytes are saved: %v", len(saved), err)
	}
}
