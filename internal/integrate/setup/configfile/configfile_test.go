package configfile

import (
	"encoding/json"
	"strings"
	"testing"
)

// edits are files before and after a.b is set to 1.
var edits = []struct{ name, before, after string }{
	{"empty.json", "{}\n", "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
	{"one-line.json", `{"z":[ 1 ]}`, `{"z":[ 1 ], "a": {"b":1}}`},
	{"tabs.json", "{\n\t\"a\": {\n\t\t\"z\": 0\n\t}\n}", "{\n\t\"a\": {\n\t\t\"z\": 0,\n\t\t\"b\": 1\n\t}\n}"},
	{"windows.json", "\ufeff{\r\n \"z\": 0 // why\r\n}\r\n", "\ufeff{\r\n \"z\": 0, // why\r\n \"a\": {\r\n  \"b\": 1\r\n }\r\n}\r\n"},
	{"comma.json", "{\"a\": {\n  \"z\": 0, // why \n  /* end */\n}}// last", "{\"a\": {\n  \"z\": 0, // why \n  /* end */\n  \"b\": 1,\n}}// last"},
	{"comment.json", "{\n  \"a\": {\n    // none\n  }\n}", "{\n  \"a\": {\n    // none\n    \"b\": 1\n  }\n}"},
	{"empty.toml", "", "[a]\nb = 1\n"},
	{"other.toml", "z = '''\n[a]\n'''\n[[y]]\n", "z = '''\n[a]\n'''\n[[y]]\n\n[a]\nb = 1\n"},
	{"table.toml", "[ \"a\" ] # mine\n  z = [\n1] # why\n\n# next\n[y]\n", "[ \"a\" ] # mine\n  z = [\n1] # why\n  b = 1\n\n# next\n[y]\n"},
	{"header.toml", "[a] # mine\r\n[y]\r\n", "[a] # mine\r\nb = 1\r\n[y]\r\n"},
	{"dotted.toml", "a.z = 0\n[y]\n", "a.z = 0\na.b = 1\n[y]\n"},
	{"inline.toml", "a = { z = {x = 0} } # why\n", "a = { z = {x = 0}, b = 1 } # why\n"},
	{"inline-empty.toml", "a = {}\n", "a = {b = 1}\n"},
	{"inline-lines.toml", "a = {\n  z = 0, # why\n}\n", "a = {\n  z = 0, b = 1, # why\n}\n"},
	{"below.toml", "[a.z]\nx = 0\n", "[a.z]\nx = 0\n\n[a]\nb = 1\n"},
}

func TestSetAndRemove(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			f, err := Parse(c.name, []byte(c.before))
			if err != nil {
				t.Fatal(err)
			}
			had, _ := f.Lookup(Path{"a"})
			if err := f.Set(Path{"a", "b"}, json.RawMessage("1")); err != nil || string(f.Bytes()) != c.after {
				t.Fatalf("after Set: %q (%v), want %q", f.Bytes(), err, c.after)
			}
			added, want := Path{"a", "b"}, c.before
			if had == nil {
				added = added[:1]
			} else if c.name == "below.toml" {
				want += "\n[a]\n"
			}
			if err := f.Remove(added); err != nil || string(f.Bytes()) != want {
				t.Errorf("after Remove: %q (%v), want %q", f.Bytes(), err, want)
			}
		})
	}
}

func TestRemoveKeepsNeighbours(t *testing.T) {
	for _, c := range []struct{ name, before, after string }{
		{"first.json", `{"a": 1, "z": 0}`, `{ "z": 0}`},
		{"middle.json", "{\n  \"y\": 0,\n  // mine\n  \"a\": 1, // also\n  \"z\": 0\n}", "{\n  \"y\": 0,\n  // mine\n  // also\n  \"z\": 0\n}"},
		{"closing.json", "{\"y\": 0, // mine\n\"a\": 1}", "{\"y\": 0 // mine\n}"},
		{"tables.toml", "[a]\nb = 1\n# mine\n[z]\n[a.c]\nd = {e = 1}\n", "# mine\n[z]\n"},
	} {
		f, err := Parse(c.name, []byte(c.before))
		if err == nil {
			err = f.Remove(Path{"a"})
		}
		if err != nil || string(f.Bytes()) != c.after {
			t.Errorf("%s: %q (%v), want %q", c.name, f.Bytes(), err, c.after)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "{\n\"a\": {,}}", "not valid JSON: line 2"},
		{"a.json", "[]", "not a JSON object"},
		{"a.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"a.json", "{\"a\": {},\n\"\\u0061\": {}}", "line 2: a is set twice"},
		{"a.json", `{"a": null}`, "line 1: a is not an object"},
		{"a.json", strings.Repeat("[", maxDepth+1), "nested more than"},
		{"a.toml", "z = 1\nz = \n", "not valid TOML: line 2"},
		{"a.toml", "[[a]]\n", "a is not a table"},
		{"a.toml", "[a.b]\n", "a.b is not a single value"},
	} {
		f, err := Parse(c.name, []byte(c.text))
		if err == nil {
			err = f.Set(Path{"a", "b"}, json.RawMessage("1"))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: %v, want %q", c.text, err, c.want)
		}
	}
}

func TestRemoveFindsACommaOnALaterLine(t *testing.T) {
	f, err := Parse("a.toml", []byte("a = {\n  b = 1 # mine\n  , z = 0}"))
	if err == nil {
		err = f.Remove(Path{"a", "b"})
	}
	if want := "a = {\n  # mine\n   z = 0}"; err != nil || string(f.Bytes()) != want {
		t.Errorf("got %q (%v), want %q", f.Bytes(), err, want)
	}
}
