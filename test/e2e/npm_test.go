//go:build linux

package e2e

import "testing"

func TestNpmCINeedsItsHost(t *testing.T) {
	t.Parallel()
	t.Run("address", func(t *testing.T) {
		f := newFixture(t)
		r := newRegistry(f)
		r.npmProject(r.URL, "first")
		npmCINeeds(f, r, r.host)
	})
	t.Run("name behind a proxy", func(t *testing.T) {
		f := newFixture(t)
		r := newRegistry(f)
		r.npmProject("http://registry.example.test", "first")
		r.behindProxy("registry.example.test")
		npmCINeeds(f, r, "registry.example.test:80")
	})
}

func npmCINeeds(f *fixture, r *registry, host string) {
	// With its own pauses between tries, npm would run into this limit.
	f.policy("version: 1\nsandbox: {limits: {timeout: 1m}}\n")
	f.write(f.workspace+"/node_modules/stale/index.js", "")

	f.remit("run", "--", "npm", "ci")
	f.wantLast("blocked 1", "network "+host, "deleted node_modules/stale/index.js")
	if n := r.requests.Load(); n != 0 {
		f.Fatalf("%d requests reached the registry", n)
	}

	f.policy("version: 1\nsandbox: {hosts: [%q]}\n", host)
	f.justWorks("npm ci && npm test", "hello from first")

	f.policy("version: 1\n")
	f.justWorks("npm ci --offline && npm test", "hello from first")
}

func TestEverydayNpm(t *testing.T) {
	f := newFixture(t)
	const bin = "/.nvm/versions/node/v1/bin"
	f.unconfined(`mkdir -p ~` + bin + `; cp "$(node -p process.execPath)" ~` + bin)
	f.prependPath(f.home + bin)
	r := newRegistry(f)
	r.npmProject(r.URL, "first")
	f.unconfined("npm ci --no-audit; rm -r node_modules")
	f.keepUnchanged(".npm")

	f.justWorks("npm ci --offline")
	f.justWorks("npm test; node -p process.execPath", "hello from first", f.home+bin)

	// The host's cache has one package, and the workspace's gets the other.
	r.npmProject(r.URL, "first", "second")
	f.policy("version: 1\nsandbox: {hosts: [%q]}\n", r.host)
	f.justWorks("npm ci")
	f.policy("version: 1\n")
	f.justWorks("npm ci --offline && npm test", "hello from first", "hello from second")
}
