package yamlfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// summarize reads a small format that uses every accessor.
func summarize(n Node) (string, error) {
	fields, err := n.Fields("mode", "names", "count", "time", "size", "inner")
	if err != nil {
		return "", err
	}
	var parts []string
	for _, field := range fields {
		value, err := readField(field)
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf("%s=%v", field.Key(), value))
	}
	return "{" + strings.Join(parts, " ") + "}", nil
}

func readField(field Node) (any, error) {
	switch field.Key() {
	case "mode":
		return field.Choice("allow", "deny")
	case "count":
		return field.Int()
	case "time":
		return field.Duration()
	case "size":
		return field.Bytes()
	case "inner":
		return summarize(field)
	}
	items, err := field.List()
	names := make([]string, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		names[i], err = items[i].Line()
	}
	return names, err
}

func read(text string) (string, error) {
	root, err := Parse([]byte(text), "f.yaml")
	if err != nil {
		return "", err
	}
	return summarize(root)
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

const clean = "mode: deny\nnames:\n  - a/😀\n"

func TestSpellingsReadAlike(t *testing.T) {
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM":          "\ufeff" + clean,
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":     inUTF16(binary.LittleEndian, clean),
		"UTF-16BE":     inUTF16(binary.BigEndian, clean),
		"JSON":         `{"mode":"deny","names":["a/😀"]}`,
		"JSON escapes": `{"mode":"deny","names":["a\/\ud83d\ude00"]}`,
		"JSON tabs":    "{\n\t\"mode\":\t\"deny\",\n\t\"names\": [\n\t\t\"a/😀\"\n\t]\n}\n",
		"capitals":     "mode: Deny\nnames: [a/😀]",
		"one string":   "mode: deny\nnames: a/😀",
		"markers":      "---\n" + clean + "---\n# nothing more\n",
		"merge":        "<<: [{mode: allow, names: a/😀}, {names: b}]\nmode: deny",
	} {
		if got, err := read(text); got != "{mode=deny names=[a/😀]}" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "{}",
		"\ufeff# comment\n":                 "{}",
		"names:\ninner:":                    "{names=[] inner={}}",
		"names: [no, 1.10]":                 "{names=[no 1.10]}",
		`{"names": "a\\/b"}`:                `{names=[a\/b]}`,
		"count: '010'":                      "{count=10}",
		"count: 2.0":                        "{count=2}",
		"time: 1h30m":                       "{time=1h30m0s}",
		"size: 8GiB":                        "{size=8589934592}",
		"size: 512MB":                       "{size=512000000}",
		"size: 512M":                        "{size=536870912}",
		"size: 1.5 GiB":                     "{size=1610612736}",
		"names: &n [a]\ninner: {names: *n}": "{names=[a] inner={names=[a]}}",
	} {
		if got, err := read(text); got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func aliasBlowUp() string {
	text := "- &a0 [x, x]\n"
	for i := range 25 {
		text += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"\nnmaes: a", `f.yaml:2: unknown key "nmaes"; did you mean "names"?`},
		{"Mode: deny", `did you mean "mode"?`},
		{"xyzzy: 1", "use one of: mode, names"},
		{"<<: {nams: a}", `unknown key "nams"`},
		{"mode: deny\r\nmode: allow", `f.yaml:2: duplicate key "mode", first on line 1`},
		{"mode: denied", `f.yaml:1: mode: unknown value "denied"; did you mean "deny"?`},
		{"mode:", "found no value"},
		{"- a", "found a list"},
		{"names: ~", `write "~"`},
		{"names: [~]", `write "~"`},
		{"names: a, b", "[brackets]"},
		{"names: “a”", "curly quotes"},
		{`names: "\e[2J"`, "control"},
		{"names: !a b", "YAML tag"},
		{"\nnames: [*.example.test]", "f.yaml:2: invalid YAML"},
		{"\n\nnames: *x", "f.yaml:3: invalid YAML: unknown anchor"},
		{"mode: deny\n\nnames: [a, b\n", "f.yaml:3: invalid YAML"},
		{"inner:\n\tmode: deny", "f.yaml:2: invalid YAML"},
		{"\nnames: caf\xe9 x", "f.yaml:2: invalid YAML"},
		{"mode: deny\n---\nmode: allow", "f.yaml:2: a second document"},
		{"```yaml\nmode: deny\n```", "Markdown fence"},
		{"count: 1\nmode:\u00a0deny\nnames: a", "no-break space"},
		{"{\n// why\n\"mode\": \"deny\"}", "//"},
		{"names: a\u200bb", "invisible"},
		{"time: 30", "with its unit"},
		{"time: -1s", "above zero"},
		{"size: 512", "with its unit"},
		{"size: 0G", "above zero"},
		{"size: -1G", "above zero"},
		{"size: 99999999T", "above zero"},
		{"count: 1.5", "whole number"},
		{"inner: &a {inner: *a}", "limit of 64 levels"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "limit of 64 levels"},
		{strings.Repeat("[", 1<<20), "limit of 64 levels"},
		{strings.Repeat("- ", 1<<19), "limit of 64 levels"},
		{aliasBlowUp(), "aliases expand"},
	} {
		_, err := read(c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) || printable(err.Error()) != err.Error() {
			t.Errorf("%s: got %v, want one line with %s", Quote(c.text), err, c.want)
		}
	}
}

func TestReadRefusesWhatIsNoSmallFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f.yaml")
	if _, err := Read(path, "f.yaml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("absent file: %v", err)
	}
	if err := os.WriteFile(path, []byte(strings.Repeat("#", MaxSize+1)), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "is a folder", path: "limit of 4 MiB"} {
		if _, err := Read(path, "f.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, `{"names":["\/\ud83d\ude00"]}`, "inner: &a {size: 1G, time: 1s}\n<<: *a", "a: 1\n---\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := read(text)
		if err != nil && (!strings.HasPrefix(err.Error(), "f.yaml:") || printable(err.Error()) != err.Error()) {
			t.Errorf("not one line with a place: %q", err)
		}
	})
}
