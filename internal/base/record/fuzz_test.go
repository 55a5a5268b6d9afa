package record

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/safetext"
)

func wantPrintable(t *testing.T, what, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if safetext.Line(line) != line {
			t.Errorf("%s has the line %q", what, line)
		}
	}
}

// Whatever is accepted as a record can be stored again unchanged, and told safely.
func FuzzUnmarshal(f *testing.F) {
	const id, start = "100000000000000a", `{"version":1,"id":"100000000000000a",`
	for _, seed := range []string{
		`{"version":2}`, `{"version":1,"id":"../../x"}`, start, start + `"outcome":"refused"}`,
		start + `"started":"2026-12-25T12:30:00+01:00","outcome":"approval_unavailable","approval":{"request":"\u001b[2J","changed":["\n"]},"attempts":3}`,
		start + `"outcome":"blocked","action":{"argv":["a\n"],"tool":{"kind":"edit"}},"blocked":[{"kind":"write","target":"\u202e","need":"\n=== remit's note ==="}]}`,
		start + `"outcome":"timed_out","changes":[{"path":".git/\u009b"}],"undo":{"status":"partial"},"quarantined":[{"path":"\r"}],"next":["\u0007"]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := unmarshal(data, id)
		if err != nil {
			return
		}
		stored, err := Marshal(r)
		if err != nil || r.ID != id || r.Version != Version {
			t.Fatalf("accepted %+v: %v", r, err)
		}
		back, err := unmarshal(stored, id)
		must(t, err)
		if again, err := Marshal(back); err != nil || !bytes.Equal(again, stored) {
			t.Errorf("%s became %s (%v)", stored, again, err)
		}
		var shown, table strings.Builder
		Show(&shown, r)
		Summary(&shown, r)
		Table(&table, []*Record{r})
		told := Tell(r)
		wantPrintable(t, "the output", string(stored)+shown.String()+table.String()+told+strings.Join(Advise(r), ""))
		if strings.Count(table.String(), "\n") != 2 || strings.Contains(told, "\n"+NoteMarker) {
			t.Errorf("a field made a line of its own:\n%s%s", &table, told)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add("a<b&é\x7f\u009b\u202e\U000e0041\xff\\\u200b")
	f.Fuzz(func(t *testing.T, text string) {
		data, err := JSON(text)
		var back string
		must(t, err, json.Unmarshal(data, &back))
		if wantPrintable(t, "the JSON", string(data)); back != string([]rune(text)) {
			t.Errorf("%q came back as %q", text, back)
		}
	})
}

func FuzzEscapeMarker(f *testing.F) {
	f.Add("a\n" + NoteMarker + "\r\n=" + NoteMarker + NoteMarker)
	f.Fuzz(func(t *testing.T, output string) {
		got := EscapeMarker(output)
		if strings.Contains(got, NoteMarker) || strings.Count(got, "\n") != strings.Count(output, "\n") {
			t.Errorf("EscapeMarker(%q) = %q", output, got)
		}
	})
}
