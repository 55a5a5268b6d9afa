package binding

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// wantBound fails unless the binding is refused, or holds the named files and not the hidden one.
func wantBound(t *testing.T, script string, files tree, names ...string) {
	t.Helper()
	files[".env"] = "KEY=1"
	o := setup(t, script, files)
	b, err := Bind(o)
	if err != nil {
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(b.Files, func(f File) bool { return f.Path == o.Workspace+"/"+name })
	}
	if has(".env") || slices.ContainsFunc(names, func(name string) bool { return !has(name) }) {
		t.Errorf("%s with %q is bound to %v, want %s", script, files, b.Files, names)
	}
}

// FuzzIncludes wants no text before or after an include to hide it.
func FuzzIncludes(f *testing.F) {
	f.Add("", "", false)
	f.Add("", "", true)
	f.Add("include .env Makefile \\\n $(X) # y\n\n", "-r .env\n-e ./[a]\n", false)
	f.Fuzz(func(t *testing.T, before, after string, windows bool) {
		around := func(directive string) string {
			text := directive + " \\\n  inner\n" + after
			if before != "" {
				text = before + " \n" + text
			}
			if windows {
				return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
			return text
		}
		wantBound(t, "make", tree{"Makefile": around("-include")}, "Makefile", "inner")
		wantBound(t, "pip install -r list", tree{"list": around("-r")}, "list", "inner")
	})
}

// FuzzPackageScripts wants no other script, and no other field, to hide what a script runs.
func FuzzPackageScripts(f *testing.F) {
	f.Add("npm test; sh .env", `"Scripts": {"test": 1}`)
	f.Add("cd a && (", `"name": "\ud83d"`)
	f.Fuzz(func(t *testing.T, earlier, field string) {
		quoted, err := json.Marshal(earlier)
		must(t, err)
		manifest := `{` + field + `, "scripts": {"pretest": ` + string(quoted) + `, "test": "node inner.js"}}`
		if json.Valid([]byte(`{`+field+`}`)) && json.Valid([]byte(manifest)) {
			wantBound(t, "npm test", tree{"package.json": manifest, "inner.js": ""}, "package.json", "inner.js")
		}
	})
}
