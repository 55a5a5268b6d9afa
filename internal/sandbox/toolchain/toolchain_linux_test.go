package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// newHome makes a home that holds the given files. Text that starts with
// "-> " makes a link, and ~ in it stands for the home.
func newHome(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path, text := filepath.Join(dir, name), strings.ReplaceAll(text, "~", dir)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") || strings.HasPrefix(text, "\x7fELF") {
			mode = 0o755
		}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(text), mode)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func options(dir, environ string) Options {
	return Options{Homes: []string{dir}, Environ: strings.Fields(strings.ReplaceAll("HOME=~ "+environ, "~", dir)), Writable: []string{dir + "/work"}}
}

func prepare(t testing.TB, dir, environ string) home.Plan {
	t.Helper()
	plan, _, err := Prepare(options(dir, environ))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func wantPaths(t *testing.T, what, dir string, paths []string, want string) {
	t.Helper()
	var got []string
	for _, path := range paths {
		if rel, ok := strings.CutPrefix(path, dir); ok || path == "/tmp" || path == "/usr/bin" {
			got = append(got, rel)
		}
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("%s: got %q\nwant %q", what, got, strings.Fields(want))
	}
}

func TestWhatIsShown(t *testing.T) {
	dir := newHome(t, map[string]string{
		".rustup/x": "", ".cargo/bin/x": "#!", ".cargo/credentials.toml": "", ".ssh/bin/x": "#!", "private/x": "",
		".local/bin/x": "#!", ".local/bin/.env": "", ".local/share/x/key": "", "bin/x": "#! ../lib", "lib/x": "", ".flat/token": "",
		".tool/bin/x": "#! ../lib", ".tool/lib/x": "", ".tool/share/notes": "", ".tool/token": "",
		"cc/bin/cc": "\x7fELF", "cc/lib/x": "", "cc/share/cc-1/x": "", "cc/share/notes": "",
		"venv/bin/activate": "", "venv/pyvenv.cfg": "", "jdk/x": "", "go/bin/x": "#!", "go/bin/notes": "",
		".local/bin/linked": "-> ~/opt/linked/bin/run", "opt/linked/bin/run": "#! ../libexec", "opt/linked/libexec/x": "", "opt/linked/token": "",
		".local/bin/notes": "-> ~/private/x", ".local/bin/js": "-> ~/n/node_modules/js/cli", "n/node_modules/js/cli": "#!",
		".nvm/versions/node/v1/etc/npmrc": "_authToken=x", ".nvm/versions/node/v2/etc/npmrc": "fund=false",
		"work/bin": "-> ~/private", "work/own/x": "", "hop": "-> work/bin", ".volta": "-> work/bin", "loop": "-> loop",
		".pyenv": "-> .", "alias": "-> jdk",
	})
	plan := prepare(t, dir, "JAVA_HOME=~/alias GOROOT=~ VIRTUAL_ENV=~/work/bin RBENV_ROOT=~/.cargo PATH=~:~/bin:~/.local/bin:~/.tool/bin:~/.flat:"+
		"~/cc/bin:~/venv/bin:~/.ssh/bin:~/work/bin:~/work/own:~/hop:~/loop:~/absent:.:/usr/bin:/tmp")
	wantPaths(t, "shown", dir, plan.Readable, `/.cargo/bin /.flat /.local/bin /.local/bin/js /.local/bin/linked /.nvm /.rustup /.tool/bin /.tool/lib
		/alias /bin /cc/bin /cc/lib /cc/share/cc-1 /go/bin/x /n/node_modules /opt/linked/libexec /venv`)
	wantPaths(t, "masked", dir, plan.Masked, "/.flat/token /.local/bin/.env /.nvm/versions/node/v1/etc/npmrc")
}

func TestCachesLieWhereTheToolLooks(t *testing.T) {
	elsewhere := newHome(t, map[string]string{"cargo/registry/x": "", "cargo/config.toml": "[net]\noffline = true\n", "store/x": ""})
	dir := newHome(t, map[string]string{
		".config/go/env": "GOMODCACHE=~/mods\n", "mods/x": "", ".npmrc": "cache=~/npm\nstore-dir=" + elsewhere + "/store", "npm/_cacache/x": "",
		".cache/uv": "-> ~/work/uv", "work/uv/x": "", ".m2/settings.xml": "<settings><localRepository>${user.home}/jars</localRepository></settings>",
	})
	plan := prepare(t, dir, "CARGO_HOME="+elsewhere+"/cargo GRADLE_USER_HOME=~/.g")
	for _, want := range []layout.Cache{
		{Name: "cache", Path: dir + "/.cache"},
		{Name: "go-mod", Path: dir + "/mods", Host: dir + "/mods"},
		{Name: "npm", Path: dir + "/npm/_cacache", Host: dir + "/npm/_cacache"},
		{Name: "pnpm-store", Path: elsewhere + "/store", Host: elsewhere + "/store"},
		{Name: "cargo-registry", Path: dir + "/.cargo/registry", Host: elsewhere + "/cargo/registry"},
		{Name: "maven", Path: dir + "/jars"},
		{Name: "gradle", Path: dir + "/.g/caches"},
	} {
		if !slices.Contains(plan.Caches, want) {
			t.Errorf("no %+v in %+v", want, plan.Caches)
		}
	}
	if slices.ContainsFunc(plan.Caches, func(c layout.Cache) bool { return c.Name == "uv" }) {
		t.Error("a cache that a command could redirect is shown")
	}
	env := state.Getenv(plan.Env)
	if env("GRADLE_USER_HOME") != dir+"/.g" || env("CARGO_HOME") != "" {
		t.Errorf("the environment is %q", plan.Env)
	}
	if !slices.ContainsFunc(plan.Files, func(f home.File) bool { return f.Path == dir+"/.cargo/config.toml" }) {
		t.Error("Cargo's settings are not where it looks inside")
	}
}

func TestEveryPathOfTheTableExpands(t *testing.T) {
	p := planner{plan: home.Plan{Home: "/h"}}
	names := map[string]bool{}
	for _, row := range tools {
		paths := slices.Concat(row.show, row.installs, row.settings, row.secrets)
		for _, c := range row.caches {
			if names[c.name] {
				t.Errorf("two caches are called %s", c.name)
			}
			names[c.name], paths = true, append(paths, c.path)
		}
		for _, path := range paths {
			start, _, _ := strings.Cut(path, "/")
			if start != "~" && folders[start[1:]] == "" || !strings.HasPrefix(p.onHost(path), "/h/") {
				t.Errorf("%s: %s does not start in a known folder", row.name, path)
			}
		}
	}
}

func BenchmarkPrepare(b *testing.B) {
	o := Options{Homes: home.Real(os.Getenv), Environ: os.Environ(), Writable: []string{b.TempDir()}}
	for b.Loop() {
		if _, _, err := Prepare(o); err != nil {
			b.Fatal(err)
		}
	}
}
