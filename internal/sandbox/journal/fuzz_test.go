package journal

import (
	"io/fs"
	"reflect"
	"testing"
)

// FuzzEntries holds that an entry reads as it was written, and a torn one as nothing.
func FuzzEntries(f *testing.F) {
	f.Add("/w/a\xff\n\"; %d\r", "to;", uint32(fs.ModeSymlink|0o777), int64(-1), true)
	f.Add("/w/\";", "", uint32(0), int64(0), false)
	f.Fuzz(func(t *testing.T, path, link string, mode uint32, n int64, exists bool) {
		var want State
		if exists {
			want = State{Exists: true, Mode: fs.FileMode(mode), Size: n, Mtime: -n, Ctime: n / 2, Inode: uint64(n), Link: link, Offset: n}
		}
		line := string(appendPath(nil, path, want)[1:])
		if got, ok := notedPath(line); !ok || got != path {
			t.Errorf("%q notes %q", line, got)
		}
		j := &Journal{before: map[string]State{}}
		for end := range line {
			if j.add(line[:end]); len(j.before) > 0 {
				t.Fatalf("the torn %q reads as %v", line[:end], j.before)
			}
		}
		if j.add(line); !reflect.DeepEqual(j.before, map[string]State{path: want}) {
			t.Errorf("%q reads as %v", line, j.before)
		}
	})
}
