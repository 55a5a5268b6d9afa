package gate

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/remit/remit/internal/policy"
)

func TestInitIsNotTakenFromWhereCommandsWrite(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	var err error
	for _, dir := range []string{"ws/bin", "written", "cache/homes", "relative", "safe"} {
		err = errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(dir+"/remit-init", nil, 0o755))
	}
	err = errors.Join(err, os.Symlink("ws/bin", "linked"), os.Mkdir("links", 0o755), os.Symlink("../ws/bin/remit-init", "links/remit-init"))
	if err != nil {
		t.Fatal(err)
	}
	g := &Gate{anchor: root + "/ws", Policy: new(policy.Policy)}
	g.dirs.Cache, g.Policy.Sandbox.Write = root+"/cache", []policy.Entry{{Value: root + "/written"}}
	g.opts.InitDirs = []string{"relative"}
	for _, dir := range []string{"absent", "ws/bin", "written", "cache/homes", "linked", "links"} {
		g.opts.InitDirs = append(g.opts.InitDirs, filepath.Join(root, dir))
	}
	if got := g.initProgram(); got != "" {
		t.Errorf("took %s", got)
	}
	g.opts.InitDirs = append(g.opts.InitDirs, root+"/safe")
	if got := g.initProgram(); got != root+"/safe/remit-init" {
		t.Errorf("took %q", got)
	}
}
