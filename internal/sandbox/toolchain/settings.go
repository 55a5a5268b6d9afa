package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/secret"
	"github.com/remit/remit/internal/sandbox/home"
)

// certificateSettings name a file of trusted certificates, which is shown.
var certificateSettings = []string{"cafile", "cainfo", "cert", "httpsCaFilePath", "ssl_verify"}

// copySettings places a copy of the host's file, without its secrets, at path.
func (p *planner) copySettings(file, path string) {
	data := p.read(file)
	if data == nil {
		return
	}
	kept, _ := secret.Remove(data)
	p.addFile(path, kept)
	for _, key := range certificateSettings {
		certificates := p.expandHome(setting(kept, key))
		// A client's certificate may come with its key.
		if filepath.IsAbs(certificates) && !strings.Contains(string(p.read(certificates)), "PRIVATE KEY") && p.expose(certificates) && key == "cafile" {
			p.plan.NpmCAFile = certificates
		}
	}
}

// addInstall shows the folder of an installed version, and replaces those of its settings that hold a secret.
func (p *planner) addInstall(dir string) {
	resolved, ok := p.vet(dir)
	if !ok || !p.expose(dir) || p.installs[resolved] {
		return
	}
	if _, isConda := p.resolver.Existing(resolved + "/conda-meta"); isConda {
		// conda stops unless it can write to a folder of environments.
		p.plan.SetVariable("CONDA_ENVS_DIRS", p.inside("~/.conda/envs"))
	}
	p.installs[resolved] = true
	p.replaceSettings(resolved)
}

func (p *planner) replaceSettings(dir string) {
	for _, name := range installSettings {
		file, ok := p.resolver.Existing(filepath.Join(dir, name))
		if !ok {
			continue
		}
		if kept, removed := secret.Remove(p.read(file)); removed {
			p.plan.Masked = append(p.plan.Masked, file)
			p.addFile(file, kept)
		}
	}
}

// setting returns the last value that a file gives to key, or "".
func setting(data []byte, key string) (value string) {
	text := string(data)
	if !strings.Contains(text, key) {
		return ""
	}
	if _, rest, ok := strings.Cut(text, "<"+key+">"); ok {
		value, _, _ = strings.Cut(rest, "<")
		return strings.TrimSpace(value)
	}
	for line := range strings.Lines(text) {
		if name, v := secret.Split(line); name == key {
			value = v
		}
	}
	return value
}

// settingIn returns the absolute path that one of files gives to key, or "".
func (p *planner) settingIn(files []home.File, key string) string {
	if key == "store-dir" {
		files = p.plan.Files // pnpm reads npm's settings too.
	}
	for _, file := range slices.Backward(files) {
		if path := p.expandHome(setting(file.Data, key)); key != "" && filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
	}
	return ""
}

// fileAt returns what has been planned for path.
func (p *planner) fileAt(path string) []byte {
	for _, file := range p.plan.Files {
		if file.Path == path {
			return file.Data
		}
	}
	return nil
}

// addDefaults adds what tools need in a sandbox and not outside.
func (p *planner) addDefaults() {
	// npm tries again after any error, and would take 70 seconds to give up on a
	// blocked host. Its check for a newer npm would be reported as a block.
	const before, after = "fetch-retry-mintimeout=200\nfetch-retry-maxtimeout=1000\n", "update-notifier=false\n"
	npmrc := p.inside("$npm_config_userconfig")
	p.addFile(npmrc, slices.Concat([]byte(before), p.fileAt(npmrc), []byte(after)))
	// In any other mode, each fresh home makes go start a telemetry process.
	p.addFile(p.inside("$XDG_CONFIG_HOME/go/telemetry/mode"), []byte("off\n"))
}
