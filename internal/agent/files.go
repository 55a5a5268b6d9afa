package agent

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// maxFiles bounds an agent's injected files together, in bytes. Every command gets a copy.
const maxFiles = 8 << 20

func readFiles(list []definition.File, g *gate.Gate) ([]home.File, error) {
	var files []home.File
	room := int64(maxFiles)
	for _, file := range list {
		data, err := readRegular(file.Src, g.Workspace, room)
		if err != nil {
			return nil, fmt.Errorf("cannot place %s in the sandbox: %w: files takes regular files, of 8 MiB in all", file.Src, err)
		}
		// Its owner may name a hidden file, but a command may have put a link in its place.
		if target, _ := fspath.Resolve(file.Src); fspath.Within(file.Src, g.Workspace) && target != file.Src {
			if err := checkReadable(g, file.Src); err != nil {
				return nil, fmt.Errorf("cannot place %s in the sandbox: it leads to %s, and %w: name the file itself", file.Src, target, err)
			}
		}
		room -= int64(len(data))
		info, err := os.Stat(file.Src)
		files = append(files, home.File{Path: file.Dest, Data: data, Executable: err == nil && info.Mode()&0o100 != 0})
	}
	return files, nil
}

// checkReadable says what keeps the agent from path, or from where it leads.
func checkReadable(g *gate.Gate, path string) error {
	if d := g.Policy.DecideAccess(policy.Read, path); d.Effect != record.Allow {
		return fmt.Errorf("%s (%s) keeps it from the agent", d.Rule, d.Source)
	}
	target, err := fspath.Resolve(path)
	if err != nil || target == path {
		return err
	}
	files, _, err := g.Reach(action.Action{})
	if err != nil {
		return err
	}
	if zone := files.At(target); zone.Access == layout.Hidden || zone.Withholds() {
		return fmt.Errorf("the sandbox does not show it: %s", zone.Why)
	}
	return nil
}

// readRegular reads a regular file of at most limit bytes. Inside untrusted,
// where a command may have planted it, no link may lead out.
func readRegular(path, untrusted string, limit int64) ([]byte, error) {
	rel, err := filepath.Rel(untrusted, path)
	if err != nil || !filepath.IsLocal(rel) {
		return safefile.ReadFile(path, limit)
	}
	root, err := os.OpenRoot(untrusted)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return safefile.ReadIn(root, rel, limit)
}
