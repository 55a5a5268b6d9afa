package yamlfile

import (
	"encoding/json"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// FuzzQuantity compares sizes with exact arithmetic, and wants a time to read as it prints.
func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"8GiB", "1.5 kb", ".5M", "8388607.9T", "0.9B", "1e3K", "1,5G", "1h30m", "-1s", "9999999h"} {
		f.Add(seed)
	}
	form := regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)[\s\pZ]*(?:b|([kmgt])(i|ib|b)?)$`)
	f.Fuzz(func(t *testing.T, text string) {
		n := Argument("flag", text)
		if d, err := n.Duration(); err == nil {
			if again, err := Argument("flag", d.String()).Duration(); d < time.Nanosecond || again != d {
				t.Errorf("%q is %s, and then %s, %v", text, d, again, err)
			}
		}
		got, err := n.Bytes()
		if err != nil {
			return
		}
		parts := form.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
		if parts == nil {
			t.Fatalf("%q is no size, but reads as %d", text, got)
		}
		exact, _ := new(big.Rat).SetString(parts[1])
		for range strings.Index("kmgt", parts[2]) + len(parts[2]) {
			exact.Mul(exact, big.NewRat(map[bool]int64{true: 1000, false: 1024}[parts[3] == "b"], 1))
		}
		if want, _ := exact.Float64(); got < 1 || float64(got) > want*(1+1e-12) || float64(got+1) < want*(1-1e-12) {
			t.Errorf("%q reads as %d, want %f", text, got, want)
		}
	})
}

// FuzzJSON wants a JSON file, unless it is refused, to mean what it does to encoding/json.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,true,null],"b":{"<<":"\/\ud83d\ude00\u00e9"}}`, "[\n\t\"a\\\\\", \"\\\"\"\n]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want, got any
		root, err := Parse([]byte(text), "f.json")
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if again, err := root.JSON(); err == nil && (json.Unmarshal(again, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%q reads as %s", text, again)
		}
	})
}

// FuzzEdit wants what Append adds to be there, and Delete to leave the file as it was.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{
		"", "# mine", "a: b\nrules:\n- x: |\n   y\n# next\nc: d\n", "rules: [\r\n  {a: b}, # ]\r\n]\r\n", "rules: null\n...\n",
		`{"a":"\/","rules":[]}`, "\ufeffrules: {a: b}", "rules:\n  a: b\n", "{a: b}", "\r\r", "{rules: }", "rules:\n  ~",
	} {
		f.Add(seed)
	}
	hasNoValue := func(data []byte) bool {
		d, err := parseDocument(string(data), "f.yaml", "rules")
		return err == nil && d.list != nil && d.list.Tag == nullTag
	}
	f.Fuzz(func(t *testing.T, text string) {
		added, err := Append([]byte(text), "f.yaml", "rules", []string{`{id: the-new-one, run: "a ]"}`})
		if err != nil || strings.Contains(text, "the-new-one") || strings.Contains(text, addedMark) {
			return
		}
		root, err := Parse(added, "f.yaml")
		if err != nil || !utf8.Valid(added) {
			t.Fatalf("%q became %q: %v", text, added, err)
		}
		rules, _ := root.Peek("rules")
		items := rules.items()
		if run, _ := items[len(items)-1].Peek("run"); run.raw.Value != "a ]" {
			t.Fatalf("%q became %q", text, added)
		}
		back, err := Delete(added, "f.yaml", "rules", "the-new-one")
		if err != nil || string(back) != text && (!hasNoValue([]byte(text)) || !hasNoValue(back)) {
			t.Fatalf("%q became %q, and then %q, %v", text, added, back, err)
		}
	})
}
