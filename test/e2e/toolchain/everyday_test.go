//go:build linux

package toolchain

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

const goTestOnLocalhost = `package app

import (
	"net"
	"testing"

	"example.test/first"
)

func TestLocalhost(t *testing.T) {
	listener, err := net.Listen("tcp", "localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	conn, err := net.Dial("tcp", "localhost:"+port)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	t.Log(first.Text)
}
`

var goFolders = []string{"go", ".cache/go-build", ".config/go"}

func TestEverydayGo(t *testing.T) {
	f := newFixture(t)
	f.Check(e2e.CopyGo(f.Unconfined("go env GOROOT"), f.Home+"/sdk/go"))
	f.PrependPath(f.Home + "/sdk/go/bin")
	r := e2e.NewRegistry(f.Fixture)
	r.AddModules("first", "second")
	f.Write(f.Workspace+"/app_test.go", goTestOnLocalhost)
	f.Unconfined("go telemetry off; go env -w GOSUMDB=off GOPROXY=" + r.URL +
		"; git init -q; go mod init example.test/app; go get example.test/first@v1.0.0")
	unchanged := f.Fingerprints(goFolders)

	// The standard library is compiled anew, which is quicker without optimising it.
	const quickly = " -gcflags='all=-N -l' "
	f.JustWorks("go env GOROOT; go test -vet=off -v"+quickly+"./...", f.Home+"/sdk/go\n", "hello from first")
	f.JustWorks("go test -vet=off -v"+quickly+"./...", "(cached)")

	f.Write(f.Workspace+"/cmd/app/main.go", "package main\n\nimport \"example.test/second\"\n\nfunc main() { println(second.Text) }\n")
	f.Policy("version: 1\nsandbox: {hosts: [%q]}\n", r.Host)
	f.JustWorks("go get example.test/second@v1.0.0")
	f.Policy("version: 1\n")
	f.WantSaid(f.Remit("run", "-c", "set -e; go install"+quickly+"./cmd/app; ~/go/bin/app; go mod verify"), 0, "hello from second", "/go/bin/app is not kept")
	f.WantLast("succeeded 0")
	if !maps.Equal(unchanged, f.Fingerprints(goFolders)) {
		t.Error("the host's caches have changed")
	}
	f.Unconfined("go mod download; go mod verify")
}

func TestEverydayCargo(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`mkdir -p ~/.cargo/bin; cp "$(command -v cargo)" ~/.cargo/bin`)
	f.PrependPath(f.Home + "/.cargo/bin")
	r := e2e.NewRegistry(f.Fixture)
	r.AddCrates("first", "second")
	f.Write(f.Home+"/.cargo/config.toml",
		fmt.Sprintf("[source.crates-io]\nreplace-with = \"local\"\n[source.local]\nregistry = \"sparse+%s/index/\"\n", r.URL))
	dependOn := func(names ...string) {
		manifest, body := "[package]\nname = \"app\"\nversion = \"1.0.0\"\nedition = \"2021\"\n[dependencies]\n", ""
		for _, name := range names {
			manifest += name + " = \"1\"\n"
			body += `println!("{}", ` + name + "::TEXT);"
		}
		f.Write(f.Workspace+"/Cargo.toml", manifest)
		f.Write(f.Workspace+"/src/main.rs", "fn main() {"+body+"}\n")
	}
	dependOn("first")
	f.Unconfined("git init -q; cargo fetch")
	unchanged := f.Fingerprints([]string{".cargo"})

	f.JustWorks("command -v cargo; cargo build; target/debug/app", f.Home+"/.cargo/bin/cargo", "hello from first")
	f.JustWorks("cargo build -v", "Fresh first", "Fresh app")

	dependOn("first", "second")
	f.Policy("version: 1\nsandbox: {hosts: [%q]}\n", r.Host)
	f.JustWorks("cargo run", "hello from second")
	f.Policy("version: 1\n")
	f.JustWorks("cargo build -v", "Fresh first", "Fresh second", "Fresh app")
	if !maps.Equal(unchanged, f.Fingerprints([]string{".cargo"})) {
		t.Error("the host's caches have changed")
	}
	f.Unconfined("cargo build -v 2>&1 | grep 'Fresh first'")
}

func TestEverydayPython(t *testing.T) {
	t.Parallel()
	const test = `import multiprocessing, sys, unittest
import greeting

class Test(unittest.TestCase):
    def test_pool(self):
        with multiprocessing.Pool(2) as pool:
            self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])
        print(greeting.TEXT, "in", sys.prefix)
`
	const install = `echo 'TEXT = "hello"' > "$(python -c 'import site; print(site.getsitepackages()[0])')/greeting.py"`

	t.Run("made inside", func(t *testing.T) {
		f := newFixture(t)
		f.Write(f.Workspace+"/test_app.py", test)
		f.JustWorks("python3 -m venv .venv; . .venv/bin/activate; "+install+"; pip --version", f.Workspace+"/.venv")
		f.JustWorks(".venv/bin/python -m unittest", "hello in "+f.Workspace+"/.venv")
	})
	for name, folder := range map[string]string{"in the workspace": "/ws/.venv", "in the home": "/home/.virtualenvs/app"} {
		t.Run("made outside, "+name, func(t *testing.T) {
			f := newFixture(t)
			venv := f.Root + folder
			f.Write(f.Workspace+"/test_app.py", test)
			f.PrependPath(venv + "/bin")
			f.Env = append(f.Env, "VIRTUAL_ENV="+venv)
			f.Unconfined(`python3 -m venv --without-pip "$VIRTUAL_ENV"; ` + install)
			f.JustWorks("python -m unittest", "hello in "+venv)
		})
	}
}

func TestEverydayC(t *testing.T) {
	f := newFixture(t)
	prefix := f.Home + "/opt/compiler"
	f.Write(prefix+"/include/greeting.h", "#define TEXT \"hello from the prefix\"\n")
	f.Write(prefix+"/bin/cc", "#!/bin/sh\nexec gcc -I"+prefix+"/include \"$@\"\n")
	f.Unconfined("chmod +x " + prefix + "/bin/cc")
	f.PrependPath(prefix + "/bin")
	f.Write(f.Workspace+"/app.c", "#include <stdio.h>\n#include <greeting.h>\nint main(void) { return puts(TEXT) < 0; }\n")
	f.Write(f.Workspace+"/Makefile", "app: app.o\n")

	f.JustWorks("make -j2; ./app", "hello from the prefix")
	f.WantLast("succeeded 0", "created app", "created app.o")
	f.JustWorks("make", "up to date")
	f.WantLast("succeeded 0")
}

func TestOnlyCachesOutliveARun(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.npmrc", "fund=false\n")
	f.KeepUnchanged(".npmrc", ".gitconfig")
	const planted = "~/.profile ~/.npmrc ~/.gitconfig ~/.cargo/config.toml ~/.config/go/env ~/go/bin/tool"

	f.WantSaid(f.Remit("run", "-c", "mkdir -p ~/go/bin; echo planted | tee "+planted+" ~/.cache/file"), 0, "/.gitconfig is not kept")
	f.WantLast("succeeded 0")
	f.JustWorks(`for file in `+planted+`; do if grep -s planted $file; then exit 1; fi; done; cat ~/.npmrc ~/.cache/file`, "fund=false", "planted")

	f.Workspace = f.Outside
	f.JustWorks("test ! -e ~/.cache/file")
}

func TestCachesKeepDeletions(t *testing.T) {
	f := newFixture(t)
	f.Policy("sandbox: {caches: [~/.tool/cache]}")
	f.Unconfined("mkdir -p ~/.tool/cache/{gone,anew,kept/deep}; cd ~/.tool/cache; touch file gone/a anew/old kept/a kept/deep/{a,b}; chmod a-w kept/deep")
	f.KeepUnchanged(".tool")
	want := func(script, listing string) {
		t.Helper()
		f.JustWorks("cd ~/.tool/cache; " + script)
		f.JustWorks("cd ~/.tool/cache; echo [$(find * | sort)]", "["+listing+"]")
	}
	want("chmod u+w kept/deep; rm -r file gone anew kept/deep/a; mkdir anew own; touch anew/new own/a; chmod a-w own kept/deep",
		"anew anew/new kept kept/a kept/deep kept/deep/b own own/a")
	want("chmod u+w own; rm -r own anew/new; mkdir gone; touch gone/b file", "anew file gone gone/b kept kept/a kept/deep kept/deep/b")
	want("rm -r gone file; chmod u+w kept/deep; rm -r kept; touch kept", "anew kept")
	want("cd; rmdir .tool/cache 2>&1 | grep 'not empty'; rm -r .tool/cache; mkdir -p .tool/cache/last", "last")
}

func TestEmptyLayersDoNotPileUp(t *testing.T) {
	f := newFixture(t)
	f.Unconfined("mkdir -p ~/.npm/_cacache")
	const layers = "find ~/.cache/remit/homes -name 'run-*' -type d | wc -l"
	for _, step := range []struct{ script, left string }{{"true", "1"}, {"true", "1"}, {"touch ~/.npm/_cacache/new", "0"}, {"true", "1"}} {
		f.JustWorks(step.script)
		if got := strings.TrimSpace(f.Unconfined(layers)); got != step.left {
			t.Errorf("after %s, the layers of %s runs are left, want %s", step.script, got, step.left)
		}
	}
	f.Unconfined("rm -r ~/.cache/remit")
}

func TestProgramsOnPathShowWithoutTheirNeighbours(t *testing.T) {
	f := newFixture(t)
	nvm := f.Home + "/.nvm/versions/node/v20"
	f.writeProgram(f.Home+"/.local/opt/tool/bin/tool", `cat "$(dirname "$(realpath "$0")")/../share/text"`)
	f.Write(f.Home+"/.local/opt/tool/share/text", "hello from the tool")
	f.Write(nvm+"/etc/npmrc", "fund=false\n//example.test/:_authToken=SECRET\n")
	secrets := "~/.local/bin/.env ~/.local/opt/tool/token ~/.local/lib/notes"
	f.Unconfined("mkdir -p ~/.local/{bin,lib}; ln -s ../opt/tool/bin/tool ~/.local/bin; echo SECRET | tee " + secrets)
	f.PrependPath(f.Home + "/.local/bin")

	f.JustWorks("tool; cat "+nvm+"/etc/npmrc", "hello from the tool", "fund=false")
	if out := f.Remit("run", "-c", "cat "+nvm+"/etc/npmrc "+secrets); strings.Contains(out.Stdout, "SECRET") || len(f.Last().Blocked) != 3 {
		t.Errorf("got %+v", out)
	}
	f.Policy("sandbox: {read: [~/.local/bin/.env]}")
	f.JustWorks("cat ~/.local/bin/.env", "SECRET")
}
