package project

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/gate/undo"
)

// FuzzEntries wants git to be given back the very entries that were read.
func FuzzEntries(f *testing.F) {
	object := strings.Repeat("a", 40)
	f.Add([]byte("100644 " + object + " 0\ta\tb\nc\x00120000 " + object + " 0\tlink\x00"))
	f.Fuzz(func(t *testing.T, listing []byte) {
		entries, err := parseEntries(listing, 1)
		if err != nil {
			return
		}
		var again []entry
		for _, line := range fields(indexInfo(entries).Bytes()) {
			mode, rest, _ := strings.Cut(line, " ")
			object, path, _ := strings.Cut(rest, "\t")
			again = append(again, entry{mode, object, path})
		}
		if !slices.Equal(again, entries) || slices.ContainsFunc(entries, func(e entry) bool { return !isObjectID(e.object) }) {
			t.Fatalf("%q gives %q, and that %q", listing, entries, again)
		}
	})
}

// FuzzDescribe wants no content to move a line to another file, or to pass for a header.
func FuzzDescribe(f *testing.F) {
	f.Add("diff --git a/x b/x\nGIT binary patch\n@@ -1 +1 @@", "++ b/x\n\n-")
	f.Fuzz(func(t *testing.T, first, second string) {
		var sections []string
		for _, text := range []string{first, second} {
			sections = append(sections, "diff --git a/f b/f\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+"+strings.ReplaceAll(text, "\n", "\n+")+"\n")
		}
		d := Diff{Patch: []byte(sections[0] + sections[1])}
		d.describe([]string{"A", "first", "A", "second"})
		for i, text := range []string{first, second} {
			file := d.Files[i]
			if undo.IsBinary([]byte(sections[i])) {
				continue
			}
			if file.Patch != sections[i] || file.Added != strings.Count(text, "\n")+1 || file.Removed != 0 {
				t.Fatalf("%q is told as %+v", text, file)
			}
		}
	})
}

// FuzzSplitPack wants a seed to be its signature, header and pack, and nothing else.
func FuzzSplitPack(f *testing.F) {
	f.Add([]byte(seedSignature + "\nPACK"))
	f.Add([]byte(seedSignature + "a\n\nPACK\n\n"))
	f.Fuzz(func(t *testing.T, seed []byte) {
		header, pack, err := splitPack(seed, seedSignature)
		if err == nil && !bytes.Equal(seed, slices.Concat([]byte(seedSignature), header, []byte("\n"), pack)) {
			t.Fatalf("%q gives %q and %q", seed, header, pack)
		}
	})
}

// FuzzRefusal wants one short line that is safe to print, whatever a server said.
func FuzzRefusal(f *testing.F) {
	f.Add([]byte("remote: \x1b[2J\r\nfatal: no\n"))
	f.Add([]byte("the cause\nfatal: "))
	f.Fuzz(func(t *testing.T, messages []byte) {
		if reason := gitErrorIn(messages, "failed").reason; reason == "" || len(reason) > 4096 || safetext.Line(reason) != reason {
			t.Fatalf("%q gives %q", messages, reason)
		}
	})
}
