package starter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/lint"
)

func TestFor(t *testing.T) {
	type set = map[string]string
	for _, c := range []struct {
		name            string
		files, env      set
		projects, hosts string
	}{
		{name: "empty"},
		{"subfolders", set{"backend/go.mod": "", "frontend/package.json": "", "frontend/.npmrc": "registry=https://a.example.test"}, nil, "Go npm", "a.example.test"},
		{name: "no registry", files: set{"go.mod": "", "package.json": ""}, projects: "Go npm"},
		{"go", set{"go.work": ""}, set{"GOPROXY": "https://u:secret@a.example.test,http://localhost:3000|direct"}, "Go", "127.0.0.1:3000 a.example.test"},
		{"npm, the project first", set{
			"package.json": "", ".npmrc": "\ufeffregistry = https://a.example.test/\r\n;registry=https://old.example.test\r\n",
			"home/.npmrc": "registry=https://b.example.test\n@x:registry=https://c.example.test:8443/\n//c.example.test/:_authToken=secret",
		}, nil, "npm", "a.example.test c.example.test:8443"},
		{"a linked worktree", set{
			".git": "gitdir: main/worktrees/w", "main/worktrees/w/HEAD": "", "main/worktrees/w/commondir": "../..",
			"main/config": "[remote \"origin\"]\n\turl = https://a.example.test/shop.git",
		}, nil, "", "a.example.test"},
		{"pnpm", set{"package.json": "", "pnpm-lock.yaml": "", ".npmrc": "registry=https://*.example.test"}, nil, "pnpm", ""},
		{"yarn", set{"package.json": "", ".yarnrc.yml": `npmRegistryServer: "https://a.example.test"`}, nil, "Yarn", "a.example.test"},
		{"pip", set{"setup.py": "", "home/.config/pip/pip.conf": "[global]\nindex-url = https://a.example.test/simple"}, nil, "Python", "a.example.test"},
		{"cargo", set{"Cargo.toml": "", ".cargo/config.toml": "[source.m]\nregistry = \"sparse+https://a.example.test/\""}, nil, "Rust", "a.example.test"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range c.files {
				path := filepath.Join(dir, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			s := For(dir, func(name string) string {
				if name == "HOME" {
					return filepath.Join(dir, "home")
				}
				return c.env[name]
			})
			p, err := policy.Parse(s.Text, "starter", policy.Options{Workspace: dir})
			if err != nil {
				t.Fatal(err)
			}
			var hosts []string
			for _, r := range p.Layers[0].Rules {
				hosts = append(hosts, r.Needs.Hosts...)
			}
			slices.Sort(hosts)
			if got := strings.Join(slices.Compact(hosts), " "); got != c.hosts || strings.Join(s.Projects, " ") != c.projects {
				t.Errorf("got %q with hosts %q, want %q with %q", s.Projects, got, c.projects, c.hosts)
			}
			if findings := lint.Check(p); len(findings) > 0 || strings.Contains(string(s.Text), "secret") {
				t.Errorf("findings %v, or a credential, in\n%s", findings, s.Text)
			}
		})
	}
}

// FuzzRegistry wants a policy that loads, and no password in it, whatever a project's settings hold.
func FuzzRegistry(f *testing.F) {
	f.Add("\ufeffregistry = https://u:hunter2@a.test:8443/x # y\n@s:registry=http://localhost/\n")
	f.Add(`registry="https://[::1]:1/" https://a.test"]}}`)
	f.Fuzz(func(t *testing.T, npmrc string) {
		dir := t.TempDir()
		for _, name := range []string{"package.json", ".npmrc"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(npmrc), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		text := For(dir, func(string) string { return "" }).Text
		if _, err := policy.Parse(text, "starter", policy.Options{Workspace: dir}); err != nil || strings.Contains(string(text), ":hunter2") {
			t.Errorf("%v in\n%s", err, text)
		}
	})
}
