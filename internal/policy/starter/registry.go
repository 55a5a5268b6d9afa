package starter

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// settings finds the registries that the project or the user has chosen.
type settings struct {
	workspace string
	getenv    func(string) string
}

func (s settings) project(name string) string { return filepath.Join(s.workspace, name) }
func (s settings) home(name string) string    { return filepath.Join(s.getenv("HOME"), name) }

func (s settings) config(name string) string {
	return filepath.Join(cmp.Or(s.getenv("XDG_CONFIG_HOME"), s.home(".config")), name)
}

// remotes returns the hosts of the repository's HTTP remotes.
func (s settings) remotes() []string {
	repo, _ := gitrepo.Open(s.workspace) // What cannot be read names no host.
	if repo == nil {
		return nil
	}
	return hostsIn(values(filepath.Join(repo.CommonDir, "config"), "url", "pushurl"))
}

func (s settings) goProxies() []string {
	return hostsIn(cmp.Or(s.getenv("GOPROXY"), values(cmp.Or(s.getenv("GOENV"), s.config("go/env")), "GOPROXY")))
}

func (s settings) npmRegistries() []string {
	project, user := s.project(".npmrc"), s.home(".npmrc")
	main := cmp.Or(s.getenv("npm_config_registry"), s.getenv("NPM_CONFIG_REGISTRY"), values(project, "registry"), values(user, "registry"))
	return hostsIn(main, values(project, "@*:registry"), values(user, "@*:registry"))
}

func (s settings) yarnRegistries() []string {
	own := hostsIn(cmp.Or(
		s.getenv("YARN_NPM_REGISTRY_SERVER"), s.getenv("YARN_REGISTRY"),
		values(s.project(".yarnrc.yml"), "npmRegistryServer"), values(s.project(".yarnrc"), "registry"),
		values(s.home(".yarnrc.yml"), "npmRegistryServer"), values(s.home(".yarnrc"), "registry"),
	))
	if len(own) > 0 {
		return own
	}
	return s.npmRegistries()
}

func (s settings) pythonIndexes() []string {
	pip := func(path string) string { return values(path, "index?url", "extra?index?url") }
	return hostsIn(
		cmp.Or(
			values(s.project("requirements.txt"), "-i", "--index-url"), s.getenv("PIP_INDEX_URL"),
			pip(s.getenv("PIP_CONFIG_FILE")), pip(s.config("pip/pip.conf")), pip(s.home(".pip/pip.conf")),
		),
		s.getenv("PIP_EXTRA_INDEX_URL"),
		cmp.Or(
			s.getenv("UV_DEFAULT_INDEX"), s.getenv("UV_INDEX_URL"), values(s.project("uv.toml"), "index-url", "url"),
			values(s.project("pyproject.toml"), "index-url"), values(s.config("uv/uv.toml"), "index-url", "url"),
		),
	)
}

func (s settings) cargoRegistries() []string {
	user := filepath.Join(cmp.Or(s.getenv("CARGO_HOME"), s.home(".cargo")), "config.toml")
	return hostsIn(cmp.Or(values(s.project(".cargo/config.toml"), "registry", "index"), values(user, "registry", "index")))
}

// values joins the values of the lines in a file that start with one of keys,
// which are glob patterns. That one shape serves INI, TOML and YAML alike. A
// file that cannot be read has none, and the starter then names no host.
func values(path string, keys ...string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, err := gitrepo.ReadFile(path)
	if err != nil {
		return ""
	}
	var found []string
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line, "= \t")
		if end > 0 && slices.ContainsFunc(keys, func(key string) bool {
			matched, _ := filepath.Match(key, strings.TrimSuffix(line[:end], ":"))
			return matched
		}) {
			value, _, _ := strings.Cut(line[end:], " #")
			found = append(found, strings.TrimLeft(value, "= \t"))
		}
	}
	return strings.Join(found, " ")
}

// hostsIn returns the host and port of each URL in lists, without credentials.
func hostsIn(lists ...string) []string {
	var found []string
	isSeparator := func(r rune) bool { return strings.ContainsRune(" ,|\"'[]", r) }
	for _, field := range strings.FieldsFunc(strings.Join(lists, " "), isSeparator) {
		u, err := url.Parse(strings.TrimPrefix(field, "sparse+"))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") {
			continue
		}
		host := u.Host
		if u.Hostname() == "localhost" {
			// Only a spelled address leads to the host's loopback.
			host = net.JoinHostPort("127.0.0.1", cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
		}
		if _, err := hosts.Parse(host); err == nil && !slices.Contains(found, host) {
			found = append(found, host)
		}
	}
	return found
}
