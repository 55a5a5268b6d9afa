package undo

import (
	"io/fs"
	"reflect"
	"testing"

	"github.com/remit/remit/internal/sandbox/journal"
)

// FuzzList holds that whatever list is read can be written, and then reads the same.
func FuzzList(f *testing.F) {
	before := journal.State{Exists: true, Mode: fs.ModeSymlink | 0o777, Size: 1, Mtime: -2, Ctime: 3, Inode: 1 << 63, Link: "a \"b\"\n", Offset: journal.NotSaved}
	f.Add(string(encode([]entry{{journal.Delta{Path: "/w/\xff %d", Before: before, Unknown: true, Sum: "\x00\xfe"}}})))
	f.Add("remit undo 1\n" + `"/w/a" false "" false 0 0 0 0 0 "" -1 true 644 5 6 7 8 "" 0` + "\n")
	f.Fuzz(func(t *testing.T, list string) {
		entries, err := decode(list)
		if err != nil {
			return
		}
		if again, err := decode(string(encode(entries))); err != nil || !reflect.DeepEqual(again, entries) {
			t.Errorf("%+v came back as %+v, %v", entries, again, err)
		}
	})
}

func TestListKeepsItsFormat(t *testing.T) {
	const list = "remit undo 1\n" + `"/w/a\xff" true "\x00s" true 1000000777 1 -2 3 4 "to" -1 true 644 5 6 7 8 "" 0` + "\n"
	if entries, err := decode(list); err != nil || string(encode(entries)) != list {
		t.Errorf("got %q, %v", encode(entries), err)
	}
}
