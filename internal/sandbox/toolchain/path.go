package toolchain

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
)

// installMarkers show that the folder above a bin is one toolchain.
var installMarkers = []string{"go.env", "pyvenv.cfg", "conda-meta", "release", "include/node"}

// Beside a bin, compiled programs may need any of compiledNeeds, and a script those of scriptNeeds that it mentions.
var (
	compiledNeeds = []string{"lib", "lib64", "libexec", "include"}
	scriptNeeds   = []string{"lib", "lib64", "libexec", "include", "share", "boot", "conf", "node_modules"}
)

// addPath shows the programs on PATH, with what they need, and nothing for merely lying near them.
func (p *planner) addPath() {
	// The folders of go install and cargo install are known, and shown whether or not they are on PATH.
	goBin := p.onHost("$GOBIN")
	var seen []string
	for _, entry := range append(filepath.SplitList(p.getenv("PATH")), goBin, p.onHost("$CARGO_HOME/bin")) {
		dir, ok := p.resolver.Existing(entry)
		if !ok || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
			continue
		}
		if slices.Contains(seen, dir) {
			if entry != goBin {
				p.expose(entry) // That repeats the links to it.
			}
			continue
		}
		seen = append(seen, dir)
		p.addPathFolder(entry, dir, filepath.Clean(entry) == goBin)
	}
}

// addPathFolder shows dir, which PATH calls entry. With oneByOne, the folder itself stays private, so that more can be installed.
func (p *planner) addPathFolder(entry, dir string, oneByOne bool) {
	prefix, inPrefix := p.prefixOf(dir)
	if inPrefix && !p.installs[prefix] && !p.addMarked(prefix) {
		p.replaceSettings(prefix)
	}
	whole := p.covered(dir) || !fspath.WithinAny(dir, p.Homes)
	if !oneByOne && !p.expose(entry) && p.masked(dir) {
		return
	}
	for _, file := range list(dir) {
		path := filepath.Join(dir, file.Name())
		switch {
		case file.Type() == fs.ModeSymlink:
			p.exposeProgram(path)
		case whole:
		case oneByOne:
			p.exposeProgram(path)
		case isProgram(path):
			p.addNeeds(path)
		case !p.isShownItself(path) && filepath.Ext(path) != ".jar" && !strings.Contains(file.Name(), ".so"):
			p.plan.Masked = append(p.plan.Masked, path)
		}
	}
}

func (p *planner) isShownItself(path string) bool { return slices.Contains(p.plan.Readable, path) }

// prefixOf returns the folder above dir, if dir is the bin of something that may be one installation.
func (p *planner) prefixOf(dir string) (string, bool) {
	if name := filepath.Base(dir); name != "bin" && name != "sbin" {
		return "", false
	}
	return p.vet(filepath.Dir(dir))
}

// addMarked shows prefix whole if it is plainly one toolchain.
func (p *planner) addMarked(prefix string) bool {
	marked := slices.ContainsFunc(installMarkers, func(name string) bool {
		_, ok := p.resolver.Existing(filepath.Join(prefix, name))
		return ok && (name != "release" || fspath.Exists(prefix+"/bin/java"))
	})
	if marked {
		p.addInstall(prefix)
	}
	return marked
}

// exposeProgram shows path if it leads to an executable file, with what that needs.
func (p *planner) exposeProgram(path string) {
	target, ok := p.vet(path)
	if !ok || !p.masked(target) && (!p.masked(path) || p.covered(path)) || p.covered(path) && p.covered(target) || !isProgram(target) {
		return
	}
	if before, _, ok := strings.Cut(target, "/node_modules/"); ok {
		p.expose(before + "/node_modules")
	} else if prefix, ok := p.prefixOf(filepath.Dir(target)); ok && p.masked(prefix) && !p.installs[prefix] && p.addMarked(prefix) {
		p.exposeProgram(filepath.Join(prefix, "bin/python")) // That of a virtual environment lies elsewhere.
	} else if p.masked(target) {
		p.addNeeds(target)
	}
	p.expose(path)
}

// addNeeds shows the folders beside a program's bin that it is likely to use.
func (p *planner) addNeeds(program string) {
	prefix, ok := p.prefixOf(filepath.Dir(program))
	if !ok {
		return
	}
	absent := func(name string) bool {
		path, ok := p.resolver.Existing(filepath.Join(prefix, name))
		return !ok || p.covered(path)
	}
	wanted := slices.DeleteFunc(slices.Clone(scriptNeeds), absent)
	if len(wanted) == 0 {
		return
	}
	start := readStart(program)
	compiled := bytes.HasPrefix(start, []byte("\x7fELF"))
	for _, name := range wanted {
		switch {
		case compiled && slices.Contains(compiledNeeds, name), !compiled && bytes.Contains(start, []byte("/"+name)):
			p.expose(filepath.Join(prefix, name))
		case compiled && name == "share":
			for _, path := range p.matchesIn(filepath.Join(prefix, name), filepath.Base(program)+"*") {
				p.expose(path)
			}
		}
	}
}

func readStart(path string) []byte {
	const size = 16 << 10
	f, err := safefile.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, size))
	return start
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
