package configfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"pgregory.net/rapid"
)

// A tree is a file's settings, as a parser reads them that knows nothing of the edits.
type tree = map[string]any

func decode(t rapid.TB, name string, data []byte) tree {
	t.Helper()
	data, settings := []byte(strings.TrimPrefix(string(data), "\ufeff")+"\n"), tree{}
	var err error
	if strings.HasSuffix(name, ".toml") {
		err = toml.Unmarshal(data, &settings)
	} else if data, err = hujson.Standardize(data); err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.UseNumber()
		err = decoder.Decode(&settings)
	}
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return settings
}

// parentIn returns the table that holds path's last key, and adds it if need be.
func parentIn(settings tree, path Path) tree {
	for _, key := range path[:len(path)-1] {
		if settings[key] == nil {
			settings[key] = tree{}
		}
		settings = settings[key].(tree)
	}
	return settings
}

func fuzzEdits(f *testing.F, name string) {
	for _, c := range edits {
		if strings.HasSuffix(c.name, name) {
			f.Add(c.before, uint8(1), false)
			f.Add(c.after, uint8(0), true)
		}
	}
	f.Fuzz(func(t *testing.T, text string, depth uint8, asTable bool) { checkEdits(t, name, text, depth, asTable) })
}

// checkEdits holds that an edit changes its own key and no other, and that one which adds a key drops no text.
func checkEdits(t rapid.TB, name, text string, depth uint8, asTable bool) {
	path, key := Path{"a", "b", "c"}[:depth%3+1], Path{"a", "b", "c"}[depth%3]
	var value any = "new"
	if asTable {
		value = tree{"k": []any{"new"}}
	}
	encoded, _ := json.Marshal(value)
	for verb, edit := range map[string]func(*File) (want func(parent tree), err error){
		"set":    func(f *File) (func(tree), error) { return func(p tree) { p[key] = value }, f.Set(path, encoded) },
		"remove": func(f *File) (func(tree), error) { return func(p tree) { delete(p, key) }, f.Remove(path) },
		"append": func(f *File) (func(tree), error) {
			return func(p tree) {
				list, _ := p[key].([]any)
				p[key] = append(list, value)
			}, f.Append(path, encoded)
		},
	} {
		file, err := Parse(name, []byte(text))
		if err != nil {
			return
		}
		before := file.Bytes()
		old, unreachable := file.Lookup(path)
		apply, err := edit(file)
		after := string(file.Bytes())
		if err != nil {
			if after != string(before) || unreachable == nil && strings.Contains(err.Error(), "cannot edit") {
				t.Fatalf("%s %s in %q: %v, and it leaves %q", verb, path, before, err, after)
			}
			continue
		}
		want, got := decode(t, name, before), decode(t, name, file.Bytes())
		apply(parentIn(want, path))
		parentIn(got, path) // TOML has no table without a header or a key.
		if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			t.Fatalf("%s %s in %q gives %q", verb, path, before, after)
		}
		if old == nil && !isSubsequence(string(before), after) {
			t.Fatalf("%s %s drops text of %q: %q", verb, path, before, after)
		}
	}
}

func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		part = strings.TrimPrefix(part, whole[i:i+1])
	}
	return part == ""
}

func FuzzJSONEdits(f *testing.F) { fuzzEdits(f, ".json") }

func FuzzTOMLEdits(f *testing.F) { fuzzEdits(f, ".toml") }

// A grammar writes the legal layouts that a change of bytes would seldom reach.
// Each capital letter stands for one of its texts, of which the first ends soonest.
type grammar map[rune][]string

func (g grammar) expand(t *rapid.T, text string, depth int) string {
	var b strings.Builder
	for _, r := range text {
		switch choices := g[r]; {
		case choices == nil:
			b.WriteRune(r)
		case depth == 0:
			b.WriteString(g.expand(t, choices[0], 0))
		default:
			b.WriteString(g.expand(t, rapid.SampledFrom(choices).Draw(t, string(r)), depth-1))
		}
	}
	return b.String()
}

func TestEditsInAnyLayout(t *testing.T) {
	for name, g := range map[string]grammar{
		".json": {
			'F': {"GOG"},
			'O': {"{G}", "{MG}", "{M,M}", "{M,G}", "{M,M,M,G}"},
			'M': {"GKG:GVG"},
			'K': {`"a"`, `"b"`, `"c"`, `"z"`, `"\u0062"`},
			'V': {`"},//"`, "O", "O", "[G]", "[GVG]", "[GVG,GVG,G]"},
			'G': {"", " ", "\n  ", "\r\n\t", "// },\n", "/* ,\n*/", "// x\ry\n"},
		},
		".toml": {
			'F': {"LLL", "LLLX", "LLLLL"},
			'L': {"N", "XN", "XN"},
			'X': {"SPS=SV", "S[SPS]", "S[[SPS]]"},
			'P': {"K", "KS.SK", "K.K.K"},
			'K': {"a", "b", "c", "z", `"a"`, "'b'", `"]="`},
			'V': {"1", `"#,"`, "'''\n[a]'''", "[G1,G]", "1979-05-27 07:32:00", "{G}", "{M}", "{M,M}", "{M,M,G}", "[{M}]"},
			'M': {"GPS=SVG"},
			'G': {"", " ", "\n  ", " # },\n"},
			'S': {"", " ", "\t"},
			'N': {"\n", "\r\n", " # [a],\n", "\n\n"},
		},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			checkEdits(t, name, g.expand(t, "F", 9), rapid.Uint8().Draw(t, "depth"), rapid.Bool().Draw(t, "asTable"))
		}))
	}
}
