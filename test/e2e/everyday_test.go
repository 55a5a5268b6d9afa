//go:build linux

package e2e

import (
	"fmt"
	"testing"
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

func TestEverydayGo(t *testing.T) {
	f := newFixture(t)
	f.check(copyGo(f.unconfined("go env GOROOT"), f.home+"/sdk/go"))
	f.prependPath(f.home + "/sdk/go/bin")
	r := newRegistry(f)
	r.addModules("first", "second")
	f.write(f.workspace+"/app_test.go", goTestOnLocalhost)
	f.unconfined("go telemetry off; go env -w GOSUMDB=off GOPROXY=" + r.URL +
		"; git init -q; go mod init example.test/app; go get example.test/first@v1.0.0")
	f.keepUnchanged("go", ".cache/go-build", ".config/go")

	// The sandbox compiles the standard library anew, which is quicker without optimising it.
	const quickly = " -gcflags='all=-N -l' "
	f.justWorks("go env GOROOT; go test -vet=off -v"+quickly+"./...", f.home+"/sdk/go\n", "hello from first")
	f.justWorks("go test -vet=off -v"+quickly+"./...", "(cached)")

	f.write(f.workspace+"/cmd/app/main.go", "package main\n\nimport \"example.test/second\"\n\nfunc main() { println(second.Text) }\n")
	f.policy("version: 1\nsandbox: {hosts: [%q]}\n", r.host)
	f.justWorks("go get example.test/second@v1.0.0")
	f.policy("version: 1\n")
	f.justWorks("go install"+quickly+"./cmd/app; ~/go/bin/app; go mod verify", "hello from second")
}

func TestEverydayCargo(t *testing.T) {
	f := newFixture(t)
	f.unconfined(`mkdir -p ~/.cargo/bin; cp "$(command -v cargo)" ~/.cargo/bin`)
	f.prependPath(f.home + "/.cargo/bin")
	r := newRegistry(f)
	r.addCrates("first", "second")
	f.write(f.home+"/.cargo/config.toml",
		fmt.Sprintf("[source.crates-io]\nreplace-with = \"local\"\n[source.local]\nregistry = \"sparse+%s/index/\"\n", r.URL))
	dependOn := func(names ...string) {
		manifest, body := "[package]\nname = \"app\"\nversion = \"1.0.0\"\nedition = \"2021\"\n[dependencies]\n", ""
		for _, name := range names {
			manifest += name + " = \"1\"\n"
			body += `println!("{}", ` + name + "::TEXT);"
		}
		f.write(f.workspace+"/Cargo.toml", manifest)
		f.write(f.workspace+"/src/main.rs", "fn main() {"+body+"}\n")
	}
	dependOn("first")
	f.unconfined("git init -q; cargo fetch")
	f.keepUnchanged(".cargo")

	f.justWorks("command -v cargo; cargo build; target/debug/app", f.home+"/.cargo/bin/cargo", "hello from first")
	f.justWorks("cargo build -v", "Fresh first", "Fresh app")

	dependOn("first", "second")
	f.policy("version: 1\nsandbox: {hosts: [%q]}\n", r.host)
	f.justWorks("cargo run", "hello from second")
	f.policy("version: 1\n")
	f.justWorks("cargo build -v", "Fresh first", "Fresh second", "Fresh app")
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
		f.write(f.workspace+"/test_app.py", test)
		f.justWorks("python3 -m venv .venv; . .venv/bin/activate; "+install+"; pip --version", f.workspace+"/.venv")
		f.justWorks(".venv/bin/python -m unittest", "hello in "+f.workspace+"/.venv")
	})
	for name, folder := range map[string]string{"in the workspace": "/ws/.venv", "in the home": "/home/.virtualenvs/app"} {
		t.Run("made outside, "+name, func(t *testing.T) {
			f := newFixture(t)
			venv := f.root + folder
			f.write(f.workspace+"/test_app.py", test)
			f.prependPath(venv + "/bin")
			f.env = append(f.env, "VIRTUAL_ENV="+venv)
			f.unconfined(`python3 -m venv --without-pip "$VIRTUAL_ENV"; ` + install)
			f.justWorks("python -m unittest", "hello in "+venv)
		})
	}
}

func TestEverydayC(t *testing.T) {
	f := newFixture(t)
	prefix := f.home + "/opt/compiler"
	f.write(prefix+"/include/greeting.h", "#define TEXT \"hello from the prefix\"\n")
	f.write(prefix+"/bin/cc", "#!/bin/sh\nexec gcc -I"+prefix+"/include \"$@\"\n")
	f.unconfined("chmod +x " + prefix + "/bin/cc")
	f.prependPath(prefix + "/bin")
	f.write(f.workspace+"/app.c", "#include <stdio.h>\n#include <greeting.h>\nint main(void) { return puts(TEXT) < 0; }\n")
	f.write(f.workspace+"/Makefile", "app: app.o\n")

	f.justWorks("make -j2; ./app", "hello from the prefix")
	f.wantLast("succeeded 0", "created app", "created app.o")
	f.justWorks("make", "up to date")
	f.wantLast("succeeded 0")
}

func TestOnlyCachesOutliveARun(t *testing.T) {
	f := newFixture(t)
	f.write(f.home+"/.npmrc", "fund=false\n")
	f.keepUnchanged(".npmrc", ".gitconfig")
	const planted = "~/.profile ~/.npmrc ~/.gitconfig ~/.cargo/config.toml ~/.config/go/env ~/go/bin/tool /tmp/file"

	f.justWorks("mkdir -p ~/go/bin; echo planted | tee " + planted + " ~/.cache/file")
	f.justWorks(`for file in `+planted+`; do if grep -s planted $file; then exit 1; fi; done; cat ~/.npmrc ~/.cache/file`, "fund=false", "planted")

	f.workspace = f.outside
	f.justWorks("test ! -e ~/.cache/file")
}
