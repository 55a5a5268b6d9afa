package journal

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

// FuzzNotes wants an entry and a block to come back as written, whatever names they hold and whatever damage comes before them.
func FuzzNotes(f *testing.F) {
	f.Add("\npresent \"/w/a\" 1 644 3", "/w/a\n;\xff\" b", "link", uint32(fs.ModeSymlink|0o777), int64(-1))
	f.Add("\nblock \"read\" \"/x\" \"\" \"\" 2;\nretract \"read\" \"/x\";\nomitted 3;\nunlinked \"/y\";\ndrop \"/w\";\nabsent \"/w\" 1;", "/w", "", uint32(0), int64(0))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, damage, path, text string, mode uint32, number int64) {
		want := Delta{Path: path, At: number, Before: State{Exists: true, Mode: fs.FileMode(mode), Size: number, Link: text, Attrs: Attrs(text), Slot: text}}
		notes := planted(t, folder, NotesFile, appendEntry(fmt.Appendf(nil, headerFormat+"\n%s", version, damage), path, number, want.Before))
		w := NewWriter(notes)
		block := record.Block{Kind: record.Write, Target: path, Restriction: text, Need: text, Count: 1}
		w.Retract(block.Kind, path)
		w.Block(block)
		if noted, err := readEntries(notes); err != nil || noted[path] != want {
			t.Errorf("got %+v (%v), want %+v", noted[path], err, want)
		}
		if blocks, err := ReadBlocks(notes); err != nil || blocks.Omitted == 0 && blocks.List[len(blocks.List)-1] != block {
			t.Errorf("got %+v (%v), want %+v last", blocks, err, block)
		}
	})
}

// FuzzChanges wants a damaged list to be refused, or to be one that can be shown and written again.
func FuzzChanges(f *testing.F) {
	list, err := EncodeChanges([]Delta{{Path: "/w/a\xff", After: State{Exists: true, Mode: fs.ModeDir}}, {Path: "/w/a\xff/b", Before: State{Exists: true, Slot: "1"}, Held: true}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(list)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, list []byte) {
		planted(t, folder, ChangesFile, list)
		deltas, err := ReadChanges(folder)
		if err != nil || len(Changes(deltas, "/w")) == 0 {
			return
		}
		list, _ = EncodeChanges(deltas) // A failure shows below.
		planted(t, folder, ChangesFile, list)
		if again, err := ReadChanges(folder); err != nil || !reflect.DeepEqual(again, deltas) {
			t.Errorf("%+v became %+v (%v)", deltas, again, err)
		}
	})
}

// FuzzMigrate wants a damaged journal of version 1 to be refused, or to become notes that open.
func FuzzMigrate(f *testing.F) {
	f.Add("absent \"/w/new\";\npresent \"/w/a\" 644 4 1 2 3 \"\" 0;\nblock \"read\" \"/x\" \"\" \"\" 2;")
	f.Add(`present "/w/a" 644 -1 1 2 3 "" 0;`)
	f.Add(`present "/w/a" 644 9000000000000000000 1 2 3 "" 0;`)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, entries string) {
		pack := planted(t, folder, "pack", []byte("earlier contents"))
		if Migrate(planted(t, folder, "old", []byte("remit journal 1;\n"+entries)), pack.Name(), folder) != nil {
			return
		}
		notes, err := Open(folder)
		if err == nil {
			defer notes.Close()
			_, err = readEntries(notes)
		}
		if err != nil {
			t.Error(err)
		}
	})
}

func planted(t *testing.T, folder, name string, data []byte) *os.File {
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err == nil {
		t.Cleanup(func() { file.Close() })
		_, err = file.Write(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}
