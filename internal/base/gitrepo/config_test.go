package gitrepo

import (
	"slices"
	"strings"
	"testing"
)

var configSamples = []string{
	"", "\ufeff[Core]\r\n\tHooksPath = a b  # c\r\n", "[a]b\n[c.D]e=\n", "[a \"B\\\"\\x.y\"] c = \" d;\" e ;f",
	"[a]b=c\\\n  d\\n\\t\\\\", "[a]b=c \\\n", "[a]b=c\\", "[a]b=\"\" c", "[a]b=c \"\"", "b=c", "[ \"x\"]b=c", "[a][b]c=d",
	"[a]b=c #d\\\ne=f", "[a", "[]", "[a ]", "[a \"b\" ]", "[a]b=\"c", "[a]b=\\q", "[a]1=c", "[a]b #c", "[a]b_c=d",
}

// FuzzParseConfig checks that no value can break out of its line when written again.
func FuzzParseConfig(f *testing.F) {
	for _, text := range configSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := parseConfig("file", text)
		if err != nil {
			if !strings.Contains(err.Error(), "file:") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("error %q is not one line with a place", err)
			}
			return
		}
		again, err := parseConfig("file", string(formatConfig(settings)))
		if err != nil || !slices.Equal(again, settings) {
			t.Fatalf("%+v came back as %+v, %v", settings, again, err)
		}
	})
}
