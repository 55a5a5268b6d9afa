package frontmatter

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsAreNeverTakenForText(t *testing.T) {
	for file, want := range map[string]string{
		"\n\n---\ntools: Read\n---\nbody":               "[Read] body",
		"---\rtools: Read\r---\rbody":                   "[Read] body",
		"---\ntools:\n  - **/*.go\n  - Read\n---\nbody": "[**/*.go Read] body",
		"---\ntools: Read\n\nbody":                      "a.md:1: the front matter has no end",
		"---\nbody":                                     "[] ---\nbody",
		"":                                              "[] ",
	} {
		settings, body, err := Parse([]byte(file), "a.md")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%v %s", List(settings, "tools"), body)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %q, want %q", file, got, want)
		}
	}
}
