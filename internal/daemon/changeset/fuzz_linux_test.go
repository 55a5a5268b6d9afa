package changeset

import (
	"bytes"
	"path/filepath"
	"testing"
)

// FuzzLoad wants a baseline to stay inside its folder, to be measurable, and to outlast being stored.
func FuzzLoad(f *testing.F) {
	f.Add([]byte(`{"version":1,"paths":{"\"a\"":{"seen":1,"exists":true,"mode":420,"size":2,"text":"YQo="},"\"b/\\xff\"":{"seen":2,"unknown":true}}}`))
	f.Add([]byte(`{"version":1,"paths":{"\"../a\"":{}}}`))
	f.Add([]byte(`{"version":1,"paths":{"\"l\"":{"exists":true,"mode":134218239,"link":"YQ=="}}}`))
	folder, err := filepath.EvalSymlinks(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Load(data)
		if err != nil {
			return
		}
		s := site{T: t, folder: folder, baseline: b}
		before, err := b.Marshal()
		s.must(err)
		for _, file := range s.measure().Files {
			if !filepath.IsLocal(file.Path) {
				t.Errorf("the diff names %q", file.Path)
			}
		}
		if after, err := s.baseline.Marshal(); err != nil || !bytes.Equal(after, before) {
			t.Errorf("%s becomes %s (%v)", before, after, err)
		}
	})
}
