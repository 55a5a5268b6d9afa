package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// writeLayers saves user.yaml and p.yaml in a new workspace.
func writeLayers(t testing.TB, user, file string) Options {
	t.Helper()
	dir := t.TempDir()
	opts := Options{Workspace: dir, Home: "/home/u", UserFile: filepath.Join(dir, "user.yaml"), File: filepath.Join(dir, "p.yaml")}
	for path, text := range map[string]string{opts.UserFile: user, opts.File: file} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return opts
}

func mustLoad(t testing.TB, opts Options) *Policy {
	t.Helper()
	p, err := Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSandboxLayersAddUp(t *testing.T) {
	opts := writeLayers(t, `sandbox:
  read: ["~", /opt//x/]
  hide: .env
  limits: {timeout: 1m, processes: 100}
`, `sandbox:
  write: routes/$id/../out
  hide: ["~/**/*.pem"]
  protect: Makefile
  hosts: ["*.example.test"]
  sockets: /run/db.sock
  env: NODE_*
  limits: {timeout: 1h, processes: 10, memory: 1KiB}
`)
	want := Sandbox{
		Read:    []Entry{{"/home/u", "user.yaml:2"}, {"/opt/x", "user.yaml:2"}},
		Write:   []Entry{{opts.Workspace + "/routes/out", "p.yaml:2"}},
		Hide:    []Entry{{opts.Workspace + "/.env", "user.yaml:3"}, {"/home/u/**/*.pem", "p.yaml:3"}},
		Protect: []Entry{{opts.Workspace + "/Makefile", "p.yaml:4"}},
		Hosts:   []Entry{{"*.example.test", "p.yaml:5"}},
		Sockets: []Entry{{"/run/db.sock", "p.yaml:6"}},
		Env:     []Entry{{"NODE_*", "p.yaml:7"}},
		Limits:  Limits{time.Minute, 10, 1024, "user.yaml:4", "p.yaml:8", "p.yaml:8"},
	}
	if got := mustLoad(t, opts).Sandbox; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWatchAllBeatsWrites(t *testing.T) {
	const all, writes = "sandbox: {watch: all}", "sandbox: {watch: writes}"
	for layers, want := range map[[2]string]bool{
		{"", ""}: false, {writes, ""}: true, {"", writes}: true, {all, writes}: false, {writes, all}: false,
	} {
		if got := mustLoad(t, writeLayers(t, layers[0], layers[1])).Sandbox.WatchWritesOnly; got != want {
			t.Errorf("%q: got %v", layers, got)
		}
	}
}

func TestWorkspaceNameIsNoGlob(t *testing.T) {
	opts := writeLayers(t, "", `sandbox: {hide: "*.pem", write: out}`)
	opts.Workspace = `/w/[a]{b*\`
	s := mustLoad(t, opts).Sandbox
	if ok, err := doublestar.Match(s.Hide[0].Value, opts.Workspace+"/k.pem"); !ok {
		t.Errorf("%q does not match: %v", s.Hide[0].Value, err)
	}
	if want := (Entry{opts.Workspace + "/out", opts.File + ":1"}); s.Write[0] != want {
		t.Errorf("got %v, want %v", s.Write[0], want)
	}
}

func TestOnlyTheUserFileMayBeAbsent(t *testing.T) {
	dir := t.TempDir()
	absent, link := filepath.Join(dir, "absent.yaml"), filepath.Join(dir, "link.yaml")
	if p := mustLoad(t, Options{Workspace: dir, UserFile: absent}); !slices.Equal(p.Files, []string{absent}) {
		t.Errorf("files: %q", p.Files)
	}
	if err := os.Symlink(absent, link); err != nil {
		t.Fatal(err)
	}
	for _, opts := range []Options{{File: absent}, {UserFile: absent, File: absent}, {UserFile: link}} {
		opts.Workspace = dir
		if _, err := Load(opts); err == nil || !strings.Contains(err.Error(), "create this policy file") {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"future: 1\nversion: 2": "upgrade remit",
		"version: 0":            "write 1",
		"outsde: ask":           `did you mean "outside"?`,
		"rules: {run: a, read: b, decision: ask}":           "already has run",
		"rules: {run: [], decision: ask}":                   "list is empty",
		"rules: {tool: Bash(ls), decision: ask}":            "not a tool's name",
		"rules: {edit: 'a[', decision: ask}":                "not a valid glob",
		"rules: {fetch: 'https://a.test', decision: ask}":   "looks like a URL",
		"rules: {edit: a, decision: ask, needs: {read: b}}": "only a run rule",
		"rules: {run: a, decision: deny, needs: {read: b}}": "never gets its needs",
		"tests: {run: ls}":                                  "expects nothing",
		"tests: {expect: ask}":                              "no subject",
		"tests: {tool: a, blocked: {read: b}}":              "go with run",
		"ceiling: {hosts: []}":                              "only the administrator",
		"sandbx: {}":                                        `did you mean "sandbox"?`,
		"rules: [{run: ls}]":                                "no decision",
		"rules: [{decision: deny}]":                         "no command",
		`rules: [{run: "a 'b", decision: deny}]`:            "not closed",
		`rules: [{run: "a * | sh", decision: deny}]`:        "shell operator",
		"sandbox: {read: $HOME/x}":                          "write ~ for the home folder",
		"sandbox: {sockets: /run/user/$UID/s}":              "holds a variable",
		"sandbox: {read: ~other/x}":                         "write ~/",
		"sandbox: {write: out/*}":                           "is a glob",
		"sandbox: {write: ''}":                              "empty",
		"sandbox: {hide: 'a['}":                             "not a valid glob",
		"sandbox: {protect: '!a'}":                          "exception",
		"sandbox: {hide: '{a,~/b}'}":                        "one entry for each",
		`sandbox: {hide: 'a\b'}`:                            "separate folders with /",
		"sandbox: {hosts: 'https://example.test/x'}":        "hosts: ",
		"sandbox: {env: A=b}":                               "only the name",
		"sandbox: {env: A*B}":                               "not a variable name",
		"sandbox: {limits: {processes: 0}}":                 "above zero",
		"sandbox: {limits: {timeout: 30}}":                  "30m",
		"sandbox: {limits: {memory: 512}}":                  "512MiB",
	} {
		_, err := Load(writeLayers(t, "", text))
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzLayer(f *testing.F) {
	f.Add(sampleRules, `git "push" \x`)
	f.Add("sandbox: {hide: ['~/{a,b}/**'], read: ../x, hosts: example.test, env: A*}", "a | b")
	f.Add("outside: deny\nrules: [{edit: [a/**, '~/b'], decision: deny}, {fetch: '*', decision: ask}, {tool: 'a*', decision: allow}]", "echo >a/b")
	f.Add("rules: {run: '* a * b', decision: ask, needs: {write: ../x}}\ntests: {run: a, cwd: b, blocked: {hosts: c.test}}", "x a $y")
	f.Fuzz(func(t *testing.T, text, script string) {
		p, err := Parse([]byte(text), "p.yaml", Options{Workspace: "/w[", Home: "/h"})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p.yaml:") || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Errorf("not one line with a place: %q", err)
			}
			return
		}
		for _, e := range p.Sandbox.Hide {
			if !filepath.IsAbs(e.Value) || !doublestar.ValidatePattern(e.Value) {
				t.Errorf("bad pattern %q", e.Value)
			}
		}
		for _, r := range p.Layers[0].Rules {
			if !r.Covers(r) {
				t.Errorf("%s %q does not cover itself", r.Kind, r.Pattern)
			}
		}
		for _, kind := range []Kind{Run, Read, Edit, Fetch, Tool} {
			if d := p.DecideAccess(kind, script); d.Effect == "" || d.Rule == "" || d.Source == "" {
				t.Errorf("%s: incomplete decision %+v", kind, d)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for style, format := range map[string]string{
		"flow":  "  - {run: \"tool%d sub *\", decision: deny}\n",
		"block": "  - run: tool%d sub *\n    decision: deny\n",
	} {
		for _, count := range []int{10, 1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", style, count), func(b *testing.B) {
				text := []byte("rules:\n")
				for i := range count {
					text = fmt.Appendf(text, format, i)
				}
				opts := writeLayers(b, "", string(text))
				for b.Loop() {
					mustLoad(b, opts)
				}
			})
		}
	}
}
