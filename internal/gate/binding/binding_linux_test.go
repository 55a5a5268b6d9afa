package binding

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/policy/shell"
)

type tree = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o755))
}

func setup(t *testing.T, script string, files tree) Options {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range files {
		write(t, dir+"/"+name, text)
	}
	search := dir + "/bin:/usr/bin:/bin"
	o := Options{
		Workspace: dir, Env: []string{"PATH=" + search},
		Writable: func(abs string) bool { return strings.HasPrefix(abs, dir+"/") },
		Hidden:   func(abs string) bool { return abs == dir+"/.env" },
	}
	o.Parts, err = shell.Analyze(action.FromScript(script).Argv, shell.Env{Dir: dir, Path: search, Writable: o.Writable})
	must(t, err)
	return o
}

func bind(t *testing.T, o Options) Binding {
	t.Helper()
	b, err := Bind(o)
	must(t, err)
	return b
}

func TestWhichEditsCount(t *testing.T) {
	project := tree{
		"package.json": `{"scripts":{"pretest":"sh pre.sh","test":"npm run unit","unit":"node unit.js && npm test",
			"postinstall":"node setup.js","other":"node other.js"}}`,
		"Makefile": "include a.mk $(X)\n", "a.mk": "-include b.mk Makefile\n", ".yarnrc.yml": "yarnPath: \"y.cjs\"\n",
		"req/a.txt": "-r b.txt\n", "req/b.txt": "--requirement=c.txt\n-ra.txt\n", "sub/Cargo.toml": "",
		"x": "", "data": "", "x.go": "", "run": "#!/usr/bin/env local-sh\n",
	}
	for _, tt := range []struct{ script, bound, free string }{
		{"bash -euo pipefail x data", "x", "data"},
		{"python3.12 -u x < data", "x", "data"},
		{"python3 -m pkg.cli data", "pkg/__init__.py pkg/cli.py pkg/cli/__main__.py", "data"},
		{"node --require ./hook.js x data", "hook.js x", "data"},
		{"node --odd data x", "x data", "x.go"},
		{"NODE_OPTIONS='-r ./x' node -e 1", "x", "data"},
		{"awk -f x data", "x", "data"},
		{"go run x.go", "x.go go.mod go.work", "data"},
		{". ./x; source y", "x y bin/y", "data"},
		{"sh < x", "x", "data"},
		{"cat x | python3 -", "x", "data"},
		{`eval "$(cat x)"`, "x", "data"},
		{"cat x | wc", "bin/wc", "x"},
		{"echo true > new; sh new", "new", "bin/echo"},
		{"./run", "run bin/local-sh", "x"},
		{"PATH=tools:$PATH thing", "tools/thing", "x"},
		{"npm test", "package.json .npmrc package-lock.json pre.sh unit.js", "other.js setup.js"},
		{"npm ci", "setup.js npm-shrinkwrap.json", "unit.js"},
		{"npm ci --ignore-scripts", "package.json", "setup.js"},
		{"npm --prefix sub ci", "sub/package.json .npmrc", "x"},
		{"cd sub && pnpm i", "sub/.pnpmfile.cjs pnpm-workspace.yaml", "yarn.lock"},
		{"yarn", "y.cjs yarn.lock setup.js", "x"},
		{"make", "GNUmakefile a.mk b.mk", "x"},
		{"make -Csub -sf rules", "sub/rules", "rules"},
		{"cargo build --manifest-path=sub/Cargo.toml", "sub/build.rs .cargo/config.toml", "x"},
		{"python3 -m pip install -r req/a.txt ./lib", "req/c.txt pip.py lib/setup.py", "c.txt"},
		{"bundle", "Gemfile", "x"},
		{"./gradlew -p sub build", "gradlew sub/build.gradle", "x"},
		{"mvn -f sub verify", "sub/pom.xml", "x"},
	} {
		t.Run(tt.script, func(t *testing.T) {
			for name := range strings.FieldsSeq(tt.bound + " " + tt.free) {
				o := setup(t, tt.script, project)
				before, text := bind(t, o), project[name]+"\n"
				write(t, o.Workspace+"/"+name, text)
				after, want := bind(t, o), oneOf(name, tt.bound)
				if changes := action.Changes(before.Facts, after.Facts); len(changes) > 0 != want {
					t.Errorf("writing %s: changes %q, want some: %t", name, changes, want)
				}
				file := File{o.Workspace + "/" + name, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))}
				if slices.Contains(after.Files, file) != want {
					t.Errorf("%s among the files: want %t", name, want)
				}
			}
		})
	}
}

func TestChanges(t *testing.T) {
	o := setup(t, "sh link", tree{"a": "true", "b": "true"})
	dir := o.Workspace + "/"
	must(t, os.Symlink("a", dir+"link"))
	for _, tt := range []struct {
		do   func()
		want string
	}{
		{func() { must(t, os.Chtimes(dir+"a", time.Unix(1, 0), time.Unix(1, 0))) }, ""},
		{func() { o.Env = append(o.Env, "TERM=dumb", "LC_ALL=C") }, ""},
		{func() { o.Env = append(o.Env, "CC=clang") }, "variable CC is new"},
		{func() { o.Needs.Hosts = []string{"example.test"} }, "access host example.test is new"},
		{func() { must(t, os.Chmod(dir+"a", 0o644)) }, "link changed"},
		{func() { must(t, os.Chmod(dir+"a", 0o755)) }, "link changed"},
		{func() { must(t, os.Remove(dir+"link")); must(t, os.Symlink("b", dir+"link")) }, "link changed"},
		{func() { must(t, os.Remove(dir+"b")) }, "link is gone"},
	} {
		before := bind(t, o)
		tt.do()
		after := bind(t, o)
		if got := strings.Join(action.Changes(before.Facts, after.Facts), "; "); got != tt.want {
			t.Errorf("changes %q, want %q", got, tt.want)
		}
		if tt.want == "" && !reflect.DeepEqual(before, after) {
			t.Errorf("%v became %v", before, after)
		}
	}
}

func TestHiddenFilesAndFIFOsAreNotRead(t *testing.T) {
	o := setup(t, "source .env; sh link; sh fifo; sh /dev/zero", tree{".env": "KEY=1"})
	must(t, os.Symlink(".env", o.Workspace+"/link"))
	must(t, syscall.Mkfifo(o.Workspace+"/fifo", 0o600))
	for _, f := range bind(t, o).Files {
		if f.Sum != action.Absent {
			t.Errorf("read %s", f.Path)
		}
	}
}

func TestLimits(t *testing.T) {
	files := tree{}
	for i := range MaxFiles + 1 {
		files[fmt.Sprint("f", i)] = ""
	}
	if _, err := Bind(setup(t, "cat "+strings.Join(slices.Sorted(maps.Keys(files)), " ")+" | sh", files)); err == nil || !strings.Contains(err.Error(), "over 256 files") {
		t.Errorf("too many files: %v", err)
	}
	o := setup(t, "sh sparse", tree{"sparse": ""})
	must(t, os.Truncate(o.Workspace+"/sparse", MaxBytes+1))
	if _, err := Bind(o); err == nil || !strings.Contains(err.Error(), "over 256 MiB") {
		t.Errorf("too many bytes: %v", err)
	}
}

func TestWritesAndNotes(t *testing.T) {
	const runs = "npm runs the lifecycle scripts of the project and its dependencies"
	for _, tt := range []struct{ script, writes, notes string }{
		{"ls > out 2>/dev/null", "out", ""},
		{"npm run install", "", ""},
		{"npm ci", "node_modules (removed, then rebuilt)", "npm replaces node_modules; " + runs},
		{"npm ci --ignore-scripts --ignore-scripts=false", "node_modules (removed, then rebuilt)", "npm replaces node_modules; " + runs},
		{"npm --prefix a ci --ignore-scripts", "a/node_modules (removed, then rebuilt)", "npm replaces a/node_modules"},
		{"npm i -g x", "the packages under the global prefix (updated)", "npm replaces the packages under the global prefix; " + runs},
		{"uv sync", ".venv (updated); pyproject.toml; uv.lock", "uv replaces .venv; uv runs the build scripts of the project and its dependencies"},
	} {
		b := bind(t, setup(t, tt.script, nil))
		writes, notes := strings.Join(b.Writes[:len(b.Writes)-1], "; "), strings.Join(b.Notes, "; ")
		if writes != tt.writes || notes != tt.notes {
			t.Errorf("%s: writes %q, notes %q; want %q, %q", tt.script, writes, notes, tt.writes, tt.notes)
		}
	}
}
