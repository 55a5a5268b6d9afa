package tools

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzInput checks that the gate is shown absolute paths, no access without a
// reason, and the one host that a fetch would reach.
func FuzzInput(f *testing.F) {
	f.Add(`{"command": "ls", "cwd": "..", "needs": {"hosts": ["Example.test:443"], "read": ["a/../b"], "write": ["/c"]}, "why": "x"}`)
	f.Add(`{"file_path": "a", "FILE_PATH": "/b", "path": "..", "pattern": "../c/**/*.go", "notebook_path": "/d/"}`)
	f.Add(`{"url": "https://Docs.example.test:8443/a?b#c"}`)
	f.Add(`{"url": "http://[2001:db8::1]/"}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, input string) {
		var call Call
		if decode([]byte(input), &call) == nil {
			if a, err := call.Action(dir); err == nil {
				for _, path := range slices.Concat([]string{a.Cwd}, a.Needs.Read, a.Needs.Write) {
					if !filepath.IsAbs(path) || path != filepath.Clean(path) || strings.ContainsRune(path, 0) {
						t.Errorf("the gate gets the path %q", path)
					}
				}
				if !a.Needs.IsZero() && strings.TrimSpace(call.Why) == "" {
					t.Errorf("%+v has no reason", a.Needs)
				}
			}
		}
		for _, tool := range []string{"Read", "Glob", "Grep", "Edit", "NotebookEdit"} {
			if a, err := Native(tool, []byte(input), dir); err == nil && (!filepath.IsAbs(a.Tool.Subject) || a.Tool.Subject != filepath.Clean(a.Tool.Subject)) {
				t.Errorf("%s is about %q", tool, a.Tool.Subject)
			}
		}
		a, err := Native("WebFetch", []byte(input), dir)
		if err != nil {
			return
		}
		var fields map[string]any
		_ = json.Unmarshal([]byte(input), &fields) // A number that is too large spares the other fields.
		address, _ := fields["url"].(string)
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
		if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
			want = ip.Unmap().String()
		}
		if got := (&url.URL{Host: a.Tool.Subject}); got.Hostname() != want || got.Port() == "" {
			t.Errorf("%s is judged as %q", address, a.Tool.Subject)
		}
	})
}

// FuzzReplace checks that line endings are all that sets an edit apart from a plain replacement.
func FuzzReplace(f *testing.F) {
	f.Add("a\nb\na\n", "a\n", "c", true)
	f.Add("a\nb\n", "b", "b\nc", false)
	f.Fuzz(func(t *testing.T, text, old, with string, all bool) {
		if strings.Contains(text+old+with, "\r") {
			return
		}
		got, count, err := replace(text, old, with, all)
		if err == nil && (got != strings.ReplaceAll(text, old, with) || count == 0 || count > 1 && !all) {
			t.Errorf("%d replacements give %q", count, got)
		}
		if !strings.Contains(text, "\n") {
			return
		}
		crlf := strings.NewReplacer("\n", "\r\n").Replace
		if other, _, otherErr := replace(crlf(text), old, with, all); err == nil && (otherErr != nil || other != crlf(got)) {
			t.Errorf("with CRLF it gives %q, %v, want %q", other, otherErr, crlf(got))
		}
	})
}
