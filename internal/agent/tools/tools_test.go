package tools

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

func TestSchemasDescribeWhatTheyRequire(t *testing.T) {
	for _, spec := range Specs() {
		var schema struct {
			Required   []string
			Properties map[string]json.RawMessage
		}
		if err := json.Unmarshal(spec.Schema, &schema); err != nil {
			t.Fatalf("%s: %v", spec.Name, err)
		}
		for _, key := range schema.Required {
			if schema.Properties[key] == nil {
				t.Errorf("%s requires %s, which it does not describe", spec.Name, key)
			}
		}
	}
}

func TestReplace(t *testing.T) {
	for _, tt := range []struct {
		text, old, with string
		all             bool
		want, wantErr   string
	}{
		{text: "a b", old: "b", with: "c", want: "a c"},
		{text: "a a", old: "a", with: "", all: true, want: " "},
		{text: "", old: "", with: "new\n", want: "new\n"},
		{text: "a\r\nb\r\n", old: "a\nb", with: "a\nx\nb", want: "a\r\nx\r\nb\r\n"},
		{text: "a\r\nb\r\n", old: "b", with: "b\nc", want: "a\r\nb\r\nc\r\n"},
		{text: "a\r\nb\nc\nd\n", old: "c", with: "c\nx", want: "a\r\nb\nc\nx\nd\n"},
		{text: "a a", old: "a", with: "b", wantErr: "Found 2 matches"},
		{text: "a", old: "b", with: "c", wantErr: "not found"},
		{text: "a", old: "a", with: "a", wantErr: "No changes"},
		{text: "a", old: "", with: "b", wantErr: "already exists"},
		{text: strings.Repeat("a", 5000), old: "a", with: strings.Repeat("b", 5000), all: true, wantErr: "over 16 MiB"},
	} {
		got, _, err := replace(tt.text, tt.old, tt.with, tt.all)
		if got != tt.want || (err != nil) != (tt.wantErr != "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
			t.Errorf("replacing %q in %.20q gives %q, %v; want %q, %q", tt.old, tt.text, got, err, tt.want, tt.wantErr)
		}
	}
}

func TestBadNeedsAreRefused(t *testing.T) {
	for input, want := range map[string]string{
		`{"needs": {"hosts": ["example.test"]}}`:     "without why",
		`{"needs": {"sockets": ["/s"]}, "why": "x"}`: "malformed",
		`{"needs": {"hosts": ["a b"]}, "why": "x"}`:  "needs.hosts",
		`{"needs": {"read": ["~/x"]}, "why": "x"}`:   "not expanded",
		`{"needs": {"write": [""]}, "why": "x"}`:     "missing",
	} {
		var p accessInput
		if err := decode([]byte(input), &p); err != nil {
			t.Fatal(err)
		}
		if _, err := p.needs("/"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", input, err, want)
		}
	}
}

func TestHostOf(t *testing.T) {
	for address, want := range map[string]string{
		"https://Docs.Example.test/a": "docs.example.test:443", "http://example.test": "example.test:80", "http://[2001:db8::1]:81/": "[2001:db8::1]:81",
		"https://*.example.test/": "", "https://u:p@example.test/": "", "file:///x": "", "example.test": "", "http://example.test:99999": "",
	} {
		if got, err := hostOf(address); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("hostOf(%q) = %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestFetch(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the host") }))
	defer other.Close()
	mux := http.NewServeMux()
	mux.Handle("/near", http.RedirectHandler("/text", http.StatusFound))
	mux.Handle("/far", http.RedirectHandler(other.URL, http.StatusFound))
	for path, body := range map[string]string{"/text": "hello", "/binary": "\x00\x01", "/long": strings.Repeat("a", pageSize) + "end"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	server := httptest.NewServer(mux)
	defer server.Close()
	for path, want := range map[string]string{"/near": "hello", "/far": "redirects to " + other.URL, "/binary": "not text", "/long": `"offset": 25000`, "/none": "HTTP 404"} {
		if got := fmt.Sprint(fetchURL(t.Context(), server.URL+path, 0)); !strings.Contains(got, want) {
			t.Errorf("%s: got %.100q, want %q", path, got, want)
		}
	}
	if got, err := fetchURL(t.Context(), server.URL+"/long", pageSize); got != "end" {
		t.Errorf("the second page is %.100q, %v", got, err)
	}
}

func TestOutputIsBoundedAndLogged(t *testing.T) {
	s := &Set{config: Config{LogDir: t.TempDir(), LogPath: "/logs"}}
	for _, length := range []int{maxShown, maxShown + 1, 10 * maxHeld} {
		text, out := "<"+strings.Repeat("é", length-2)+">", s.newOutput()
		for rest := text; rest != ""; rest = rest[min(len(rest), 999):] {
			fmt.Fprint(out, rest[:min(len(rest), 999)])
		}
		out.close()
		if held := len(out.head) + len(out.tail); held > 3*maxHeld {
			t.Errorf("%d characters: %d bytes are held", length, held)
		}
		want := text
		if length > maxShown {
			half := strings.Repeat("é", maxShown/2-1)
			want = fmt.Sprintf("<%s\n[…]\n%[1]s>\n%s\nThe output was %d bytes, so its middle is left out. All of it is in %s", half, record.NoteMarker, len(text), out.path)
		}
		if out.take(maxShown).String() != want || out.take(maxShown).output != "" {
			t.Errorf("%d characters are not shown as expected, once", length)
		}
		if logged, err := os.ReadFile(out.file); string(logged) != text {
			t.Errorf("%d characters: the log differs: %v", length, err)
		}
	}
}
