package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/sandbox/layout"
)

// newHome makes a home that holds the given files. Text that starts with
// "-> " makes a link, and ~ in it stands for the home.
func newHome(t testing.TB, files map[string]string) string {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path, text := filepath.Join(home, name), strings.ReplaceAll(text, "~", home)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func options(home, environ string) Options {
	return Options{Homes: []string{home}, Environ: strings.Fields(strings.ReplaceAll("HOME=~ "+environ, "~", home)), Writable: []string{home + "/work"}}
}

func prepare(t testing.TB, home, environ string) Plan {
	t.Helper()
	plan, err := Prepare(options(home, environ))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestReal(t *testing.T) {
	home := newHome(t, map[string]string{"link": "-> ~", "root": "-> /"})
	if got := Real(func(string) string { return home + "/link" }); len(got) == 0 || got[0] != home {
		t.Errorf("got %q, want %q first", got, home)
	}
	account := Real(func(string) string { return "" })
	for _, dir := range []string{"/", "/usr", "/tmp", ".", home + "/root", home + "/absent"} {
		if got := Real(func(string) string { return dir }); !slices.Equal(got, account) {
			t.Errorf("HOME=%s: got %q, want %q", dir, got, account)
		}
	}
}

func TestReadable(t *testing.T) {
	home := newHome(t, map[string]string{
		".rustup/x": "", ".cargo/bin/x": "", ".cargo/credentials.toml": "", ".ssh/bin/x": "", "private/x": "",
		".local/bin/x": "", ".local/share/x": "", "bin/x": "", "lib/x": "", ".flat/token": "",
		".tool/bin/x": "", ".tool/lib/x": "", ".tool/token": "", "venv/bin/x": "", "venv/pyvenv.cfg": "", "jdk/x": "",
		"work/bin": "-> ~/private", "work/own/x": "", "hop": "-> work/bin", ".nvm": "-> work/bin", "loop": "-> loop",
		".pyenv": "-> .", "alias": "-> jdk",
	})
	plan := prepare(t, home, "JAVA_HOME=~/alias GOROOT=~ VIRTUAL_ENV=~/work/bin PYENV_ROOT=~/.cargo "+
		"PATH=~:~/bin:~/.local/bin:~/.tool/bin:~/.flat:~/venv/bin:~/.ssh/bin:~/work/bin:~/work/own:~/hop:~/loop:~/absent:.:/usr/bin:/tmp")
	var got []string
	for _, path := range plan.Readable {
		if rel, ok := strings.CutPrefix(path, home); ok || path == "/tmp" || path == "/usr/bin" {
			got = append(got, rel)
		}
	}
	slices.Sort(got)
	if want := strings.Fields("/.cargo/bin /.local/bin /.rustup /.tool/bin /.tool/lib /alias /bin /venv"); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestSettingsAndCaches(t *testing.T) {
	home := newHome(t, map[string]string{
		".config/git/ignore": "*.swp\n",
		".config/go/env":     "GOPROXY=https://go.example.test\nGOMODCACHE=~/mods\nGOAUTH=secret\nGOSUMDB=https://secret@example.test\n",
		".npmrc": "registry = \"https://npm.example.test/\" ; secret\n//npm.example.test/:_authToken=secret\n" +
			"@a:registry=https://u:secret@example.test\ncache=~/npm\n",
		".cargo/config.toml": `source.crates-io.replace-with = "mirror"
source.mirror.registry = "sparse+https://cargo.example.test/"
source.other.replace-with = "private"
source.private.registry = "https://u:secret@example.test/"
registries.team = {index = "https://team.example.test/", token = "secret"}
env.KEY = "secret"`,
		"mods/x": "", "npm/_cacache/x": "", ".cargo/registry/x": "", ".cargo/git": "-> ~/work/git", "work/git/x": "",
	})
	plan := prepare(t, home, "")
	want := map[string]string{
		".config/git/ignore":        "*.swp\n",
		".config/go/env":            "GOPROXY=https://go.example.test\n",
		".config/go/telemetry/mode": "off\n",
		".npmrc":                    npmDefaults + "registry=https://npm.example.test/\nupdate-notifier=false\n",
		".cargo/config.toml": "[source]\n[source.crates-io]\nreplace-with = 'mirror'\n\n" +
			"[source.mirror]\nregistry = 'sparse+https://cargo.example.test/'\n\n" +
			"[registries]\n[registries.team]\nindex = 'https://team.example.test/'\n",
	}
	plan.Files = slices.DeleteFunc(plan.Files, func(f File) bool { return filepath.IsAbs(f.Path) })
	for _, f := range plan.Files {
		if string(f.Data) != want[f.Path] {
			t.Errorf("%s: got %q, want %q", f.Path, f.Data, want[f.Path])
		}
	}
	if len(plan.Files) != len(want) {
		t.Errorf("got %d files, want %d", len(plan.Files), len(want))
	}
	caches := []layout.Cache{
		{Name: "cache", Path: home + "/.cache"},
		{Name: "go-mod", Path: home + "/go/pkg/mod", Host: home + "/mods"},
		{Name: "npm", Path: home + "/.npm/_cacache", Host: home + "/npm/_cacache"},
		{Name: "cargo-registry", Path: home + "/.cargo/registry", Host: home + "/.cargo/registry"},
		{Name: "cargo-git", Path: home + "/.cargo/git"},
	}
	if !slices.Equal(plan.Caches, caches) {
		t.Errorf("got %q\nwant %q", plan.Caches, caches)
	}
}

func TestBrokenCargoConfig(t *testing.T) {
	home := newHome(t, map[string]string{".cargo/config.toml": "\n[source\n"})
	if _, err := Prepare(options(home, "")); err == nil || !strings.Contains(err.Error(), "config.toml:2") {
		t.Errorf("got %v, want the file and line", err)
	}
}

func BenchmarkPrepare(b *testing.B) {
	o := Options{Homes: Real(os.Getenv), Environ: os.Environ(), Writable: []string{b.TempDir()}}
	for b.Loop() {
		if _, err := Prepare(o); err != nil {
			b.Fatal(err)
		}
	}
}
