package home

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/pelletier/go-toml/v2"
)

// cargoConfig is the part of Cargo's config that carries over. Tokens,
// credential providers, proxies, [env] and host paths have no field here.
type cargoConfig struct {
	Source     map[string]cargoSource   `toml:"source,omitempty"`
	Registries map[string]cargoRegistry `toml:"registries,omitempty"`
	Registry   struct {
		Default string `toml:"default,omitempty"`
	} `toml:"registry,omitempty"`
	Net struct {
		Offline         bool `toml:"offline,omitempty"`
		GitFetchWithCLI bool `toml:"git-fetch-with-cli,omitempty"`
	} `toml:"net,omitempty"`
	Target map[string]struct {
		Linker string `toml:"linker,omitempty"`
	} `toml:"target,omitempty"`
}

type cargoSource struct {
	ReplaceWith string `toml:"replace-with,omitempty"`
	Registry    string `toml:"registry,omitempty"`
	Git         string `toml:"git,omitempty"`
	Branch      string `toml:"branch,omitempty"`
	Tag         string `toml:"tag,omitempty"`
	Rev         string `toml:"rev,omitempty"`
}

type cargoRegistry struct {
	Index    string `toml:"index,omitempty"`
	Protocol string `toml:"protocol,omitempty"`
}

func (p *planner) addCargo() error {
	dir := cmp.Or(p.getenv("CARGO_HOME"), under(p.home, ".cargo"))
	p.addCache("cargo-registry", ".cargo/registry", under(dir, "registry"))
	p.addCache("cargo-git", ".cargo/git", under(dir, "git"))
	p.expose(under(dir, "bin"))
	for _, name := range []string{"config", "config.toml"} { // Cargo prefers the older name
		text, err := p.readSettings(under(dir, name))
		if err != nil {
			return err
		}
		if text != "" {
			data, err := reduceCargoConfig(under(dir, name), text)
			p.addFile(".cargo/config.toml", data)
			return err
		}
	}
	return nil
}

func reduceCargoConfig(file, text string) ([]byte, error) {
	var c cargoConfig
	if err := toml.Unmarshal([]byte(text), &c); err != nil {
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decodeErr.Position()
			file = fmt.Sprintf("%s:%d", file, line)
		}
		return nil, fmt.Errorf("cargo config %q: %w; correct the file", file, err)
	}
	maps.DeleteFunc(c.Registries, func(_ string, r cargoRegistry) bool {
		return r == cargoRegistry{} || hasCredentials(r.Index)
	})
	// Cargo refuses a replacement by a source that is gone, so removal spreads.
	for before := -1; before != len(c.Source); {
		before = len(c.Source)
		maps.DeleteFunc(c.Source, func(_ string, s cargoSource) bool {
			return s == cargoSource{} || hasCredentials(s.Registry) || hasCredentials(s.Git) || !c.defines(s.ReplaceWith)
		})
	}
	if !c.defines(c.Registry.Default) {
		c.Registry.Default = ""
	}
	return toml.Marshal(c)
}

// defines reports whether Cargo can follow a reference to a source or registry.
func (c *cargoConfig) defines(name string) bool {
	_, isSource := c.Source[name]
	_, isRegistry := c.Registries[name]
	return name == "" || name == "crates-io" || isSource || isRegistry
}
