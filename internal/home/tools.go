package home

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/gitrepo"
)

func (p *planner) addFile(path string, data []byte) {
	if len(data) > 0 {
		p.plan.Files = append(p.plan.Files, File{Path: path, Data: data})
	}
}

// addCache adds a cache, with the host's beneath it if that is a folder safe to show.
func (p *planner) addCache(name, path, host string) {
	cache := Cache{Name: name, Path: path}
	if dir, ok := p.vet(host); ok {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			cache.Host = dir
		}
	}
	p.plan.Caches = append(p.plan.Caches, cache)
}

// readSettings reads a tool's settings file. One that a command could have
// written counts as absent, since it chooses host paths to show.
func (p *planner) readSettings(path string) (string, error) {
	path, ok := p.resolver.Resolve(path)
	if !ok {
		return "", nil
	}
	data, err := gitrepo.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil // the tool cannot read it on the host either
	}
	return string(data), err
}

func (p *planner) addGit() {
	config, ignore := gitrepo.Identity(p.home, p.Repo, p.getenv, p.Writable...)
	p.addFile(".gitconfig", config)
	p.addFile(".config/git/ignore", ignore)
}

func (p *planner) addGo() error {
	configHome := cmp.Or(p.getenv("XDG_CONFIG_HOME"), under(p.home, ".config"))
	text, err := p.readSettings(cmp.Or(p.getenv("GOENV"), under(configHome, "go/env")))
	if err != nil {
		return err
	}
	var kept []byte
	var modCache, goPath string
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		switch {
		case name == "GOMODCACHE":
			modCache = value
		case name == "GOPATH":
			goPath = value
		case ok && allowed(name, value):
			kept = append(kept, name+"="+value+"\n"...)
		}
	}
	p.addFile(".config/go/env", kept)
	// In any other mode, each fresh home makes go start a telemetry process.
	p.addFile(".config/go/telemetry/mode", []byte("off\n"))

	goPath, _, _ = strings.Cut(cmp.Or(p.getenv("GOPATH"), goPath, under(p.home, "go")), string(filepath.ListSeparator))
	p.addCache("go-mod", "go/pkg/mod", cmp.Or(p.getenv("GOMODCACHE"), modCache, under(goPath, "pkg/mod")))
	return nil
}

// npmDefaults come before the user's settings, which win. npm tries again
// after any error, and would take 70 seconds to give up on a blocked host.
const npmDefaults = "fetch-retry-mintimeout=200\nfetch-retry-maxtimeout=1000\n"

func (p *planner) addNpm() error {
	text, err := p.readSettings(cmp.Or(p.npmVariable("userconfig"), under(p.home, ".npmrc")))
	if err != nil {
		return err
	}
	kept := []byte(npmDefaults)
	var cache string
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), iniValue(value)
		if strings.HasPrefix(name, "[") {
			break // what follows a section header is not npm's own
		}
		switch {
		case name == "cache":
			cache = p.expandHome(value)
		case name == "cafile":
			if value = p.expandHome(value); p.expose(value) {
				kept = append(kept, name+"="+value+"\n"...)
			}
		case ok && keepsNpmSetting(name, value):
			kept = append(kept, name+"="+value+"\n"...)
		}
	}
	// The check for a newer npm would be reported as blocked network access.
	p.addFile(".npmrc", append(kept, "update-notifier=false\n"...))
	p.addCache("npm", ".npm/_cacache", under(cmp.Or(p.npmVariable("cache"), cache, under(p.home, ".npm")), "_cacache"))
	return nil
}

func keepsNpmSetting(name, value string) bool {
	isRegistry := name == "registry" || strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry")
	return (isRegistry || slices.Contains(npmSettings, name)) && !hasCredentials(value) && !strings.Contains(value, "${")
}

// iniValue strips a value of its comment and quotes.
func iniValue(value string) string {
	if i := strings.IndexAny(value, ";#\r"); i >= 0 {
		value = value[:i]
	}
	return strings.Trim(strings.TrimSpace(value), `"'`)
}

func (p *planner) npmVariable(name string) string {
	name = "npm_config_" + name
	return cmp.Or(p.getenv(name), p.getenv(strings.ToUpper(name)))
}

func (p *planner) expandHome(path string) string {
	for _, prefix := range []string{"~/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return under(p.home, rest)
		}
	}
	return path
}
