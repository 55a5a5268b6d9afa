//go:build linux

package toolchain

import (
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestNpmCINeedsItsHost(t *testing.T) {
	t.Parallel()
	t.Run("address", func(t *testing.T) {
		f := newFixture(t)
		r := e2e.NewRegistry(f.Fixture)
		r.NpmProject(r.URL, "first")
		npmCINeeds(f, r, r.Host)
	})
	t.Run("name behind a proxy", func(t *testing.T) {
		f := newFixture(t)
		r := e2e.NewRegistry(f.Fixture)
		r.NpmProject("http://registry.example.test", "first")
		r.BehindProxy("registry.example.test")
		npmCINeeds(f, r, "registry.example.test:80")
	})
}

func npmCINeeds(f *fixture, r *e2e.Registry, host string) {
	// With its own pauses between tries, npm would run into this limit.
	f.Policy("version: 1\nsandbox: {limits: {timeout: 1m}}\n")
	f.Write(f.Workspace+"/node_modules/stale/index.js", "")

	f.Remit("run", "--", "npm", "ci")
	f.WantLast("blocked 1", "network "+host, "deleted node_modules/stale/index.js")
	if n := r.Requests.Load(); n != 0 {
		f.Fatalf("%d requests reached the registry", n)
	}

	f.Policy("version: 1\nsandbox: {hosts: [%q]}\n", host)
	f.JustWorks("npm ci && npm test", "hello from first")

	f.Policy("version: 1\n")
	f.JustWorks("npm ci --offline && npm test", "hello from first")
}

func TestEverydayNpm(t *testing.T) {
	f := newFixture(t)
	const bin = "/.nvm/versions/node/v1/bin"
	f.Unconfined(`mkdir -p ~` + bin + `; cp "$(node -p process.execPath)" ~` + bin)
	f.PrependPath(f.Home + bin)
	r := e2e.NewRegistry(f.Fixture)
	r.NpmProject(r.URL, "first")
	f.Unconfined("npm ci --no-audit; rm -r node_modules")
	f.KeepUnchanged(".npm")

	f.JustWorks("npm ci --offline")
	f.JustWorks("npm test; node -p process.execPath", "hello from first", f.Home+bin)

	// The host's cache has one package, and the workspace's gets the other.
	r.NpmProject(r.URL, "first", "second")
	f.Policy("version: 1\nsandbox: {hosts: [%q]}\n", r.Host)
	f.JustWorks("npm ci")
	f.Policy("version: 1\n")
	f.JustWorks("npm ci --offline && npm test", "hello from first", "hello from second")
}
