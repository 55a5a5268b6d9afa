package home

import (
	"cmp"
	"path/filepath"
	"strings"
)

func (p *planner) addGo() error {
	configHome := cmp.Or(p.getenv("XDG_CONFIG_HOME"), under(p.home, ".config"))
	text, err := p.readSettings(cmp.Or(p.getenv("GOENV"), under(configHome, "go/env")))
	if err != nil {
		return err
	}
	kept, modCache, goPath := reduceGoEnv(text)
	p.addFile(".config/go/env", kept)
	// In any other mode, each fresh home makes go start a telemetry process.
	p.addFile(".config/go/telemetry/mode", []byte("off\n"))

	goPath, _, _ = strings.Cut(cmp.Or(p.getenv("GOPATH"), goPath, under(p.home, "go")), string(filepath.ListSeparator))
	p.addCache("go-mod", "go/pkg/mod", cmp.Or(p.getenv("GOMODCACHE"), modCache, under(goPath, "pkg/mod")))
	return nil
}

// reduceGoEnv returns the settings that carry over, and two of those that do not.
func reduceGoEnv(text string) (kept []byte, modCache, goPath string) {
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
	return kept, modCache, goPath
}
