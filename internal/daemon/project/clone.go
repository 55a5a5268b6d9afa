package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/sandbox/home"
)

// A clone is the agent's repository, as remit reaches it through the gate.
type clone struct {
	*store
	gate  *gate.Gate
	lease gate.Lease
	hides func(absPath string) bool
	// gitDir takes the place of the clone's .git, so that nothing there steers git.
	// Once a sandbox has had it, the host only deletes it.
	gitDir string
}

func (s *store) openClone(lease gate.Lease) (*clone, error) {
	g, err := gate.Open(gate.Options{Workspace: s.Dir(s.id), AtRoot: true, PolicyFile: s.PolicyFile, Origin: s.Origin, Environ: s.Environ})
	if err != nil {
		return nil, err
	}
	c := &clone{store: s, gate: g, lease: lease, hides: g.Hides(), gitDir: filepath.Join(s.scratch(s.id), "git")}
	return c, c.renew()
}

// renew empties the scratch folder, and makes gitDir in it.
func (c *clone) renew() error {
	shallow, err := c.shallow()
	if err = errors.Join(err, safefile.RemoveAll(c.scratch(c.id))); err != nil {
		return err
	}
	if err := initGitDir(c.gitDir, OwnBranch(c.id), false, shallow); err != nil {
		return err
	}
	return c.addLFSFilter()
}

func (c *clone) hidden(path string) bool { return c.hides(filepath.Join(c.gate.Workspace, path)) }

// A script is shell text of remit's own. Whatever varies is in args or stdin.
type script struct {
	text  string
	args  []string
	stdin io.Reader
	// limit bounds the output, and defaults to maxOutput.
	limit int
	// writes lets it change the clone.
	writes bool
}

// ownObjects starts a script whose git uses the clone's objects.
const ownObjects = `export GIT_OBJECT_DIRECTORY="$PWD/.git/objects"` + "\n"

func (c *clone) sh(ctx context.Context, s script) ([]byte, error) {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.limit == 0 {
		s.limit = maxOutput
	}
	mount := home.Mount{Host: c.gitDir, Path: "project-git"}
	text := fmt.Sprintf("export %s GIT_DIR=%s GIT_WORK_TREE=\"$PWD\" HOME=/nonexistent XDG_CONFIG_HOME=\n%s",
		strings.Join(isolatedEnv(), " "), path.Join(home.Dir, mount.Path), s.text)
	stdout, stderr := &capped{room: s.limit, full: cancel}, &capped{room: 64 << 10}
	setup := gate.Setup{Own: "a project's clone", Bare: true, ShowDotenv: true, ReadOnly: !s.writes, Mounts: []home.Mount{mount}, Timeout: gitTimeout, Lease: c.lease}
	a := action.Action{Argv: append([]string{"/bin/sh", "-ec", text, "sh"}, s.args...)}
	rec, err := c.gate.Run(running, a, gate.Streams{Stdin: s.stdin, Stdout: stdout, Stderr: stderr, Setup: setup})
	switch {
	case err != nil:
		return nil, err
	case stdout.over:
		return nil, errTooLarge
	case rec.Outcome == record.Succeeded:
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case rec.Outcome == record.Failed, rec.Outcome == record.Blocked:
		return nil, gitErrorIn(stderr.data, record.Headline(rec))
	}
	return nil, fmt.Errorf("cannot run git in the clone: %s", record.Headline(rec))
}

// excluded starts a pathspec that keeps git away from a path.
const excluded = ":(exclude,literal)"

// enterRepositories returns a made-up file, beyond those in forced, for each nested repository that is no
// submodule. With that in its index, git takes the repository for a plain folder, and so keeps its files.
func (c *clone) enterRepositories(ctx context.Context, pathspecs, forced []string) (files []string, err error) {
	const madeUp = "remit-placeholder"
	for _, spec := range pathspecs {
		if dir := strings.TrimPrefix(spec, excluded); strings.HasSuffix(dir, "/") && !slices.Contains(forced, dir+madeUp) {
			files = append(files, dir+madeUp)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	modules, err := c.sh(ctx, script{text: `git config --file .gitmodules -z --get-regexp '\.path$' || true`})
	return slices.DeleteFunc(files, func(file string) bool { return bytes.Contains(modules, []byte("\n"+path.Dir(file)+"\x00")) }), err
}

// load starts a new gitDir whose index has the files of commit that git can
// compare. It returns the commit's submodules, and pathspecs that keep git away
// from hidden files and nested repositories.
func (c *clone) load(ctx context.Context, commit string, forced ...string) (submodules []entry, pathspecs []string, err error) {
	entries, err := c.entries(ctx, commit)
	if err = errors.Join(err, c.renew()); err != nil {
		return nil, nil, err
	}
	// No file has this ID, so git reads each of forced. One that commit has comes later, and wins.
	var staged, files []entry
	for _, name := range forced {
		staged = append(staged, entry{"100644", strings.Repeat("1", len(commit)), name})
	}
	for _, e := range append(staged, entries...) {
		switch {
		case c.hidden(e.path):
		case e.isSubmodule():
			submodules = append(submodules, e)
		default:
			files = append(files, e)
		}
	}
	others, err := c.sh(ctx, script{stdin: indexInfo(files), text: `git update-index -z --index-info
git update-index -q --refresh >/dev/null
git ls-files -z --others --exclude-standard`})
	for _, name := range fields(others) {
		if strings.HasSuffix(name, "/") || c.hidden(name) || dotenv.Named(name) {
			pathspecs = append(pathspecs, excluded+name)
		}
	}
	return submodules, append(pathspecs, "."), err
}

// capture brings the work tree into the store, and returns its tree. The files
// of tracked, and forced, count even if they are ignored. Hidden files are as in trusted.
func (c *clone) capture(ctx context.Context, tracked, trusted string, forced ...string) (string, error) {
	submodules, pathspecs, err := c.load(ctx, tracked, forced...)
	if err != nil {
		return "", err
	}
	if inner, err := c.enterRepositories(ctx, pathspecs, forced); err != nil {
		return "", err
	} else if len(inner) > 0 {
		return c.capture(ctx, tracked, trusted, slices.Concat(forced, inner)...)
	}
	listing, err := c.sh(ctx, script{stdin: strings.NewReader(strings.Join(pathspecs, "\x00")), text: `git add --all --pathspec-from-file=- --pathspec-file-nul
git ls-files -z --stage`})
	if err != nil {
		return "", err
	}
	files, err := parseEntries(listing, 1)
	if err != nil {
		return "", err
	}
	if err := c.collect(ctx, files); err != nil {
		return "", err
	}
	before, err := c.entries(ctx, trusted)
	if err != nil {
		return "", err
	}
	if submodules, err = c.withFolders(submodules); err != nil {
		return "", err
	}
	for _, e := range before {
		if c.hidden(e.path) {
			files = append(files, e)
		}
	}
	// Files in a submodule's folder take its place.
	return c.writeTree(ctx, filepath.Join(c.scratch(c.id), "index"), append(submodules, files...))
}

// collect copies the new contents of files from gitDir to the store.
func (c *clone) collect(ctx context.Context, files []entry) error {
	missing, err := c.missing(ctx, files)
	if err != nil || len(missing) == 0 {
		return err
	}
	pack, err := c.sh(ctx, script{text: "git pack-objects --quiet --stdout", stdin: lines(missing...), limit: MaxBundle})
	if err != nil {
		return err
	}
	return c.indexPack(ctx, pack)
}

// withFolders returns the submodules whose folders are still there.
func (c *clone) withFolders(submodules []entry) (kept []entry, err error) {
	root, err := os.OpenRoot(c.gate.Workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, e := range submodules {
		if info, err := root.Lstat(e.path); err == nil && info.IsDir() {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// setHead puts the clone's own branch, HEAD and index at head, and touches no file
// of the work tree. It brings the commits since the commit have. Hidden files are
// marked so that the agent's git passes over them. Each of side gets its branch.
func (c *clone) setHead(ctx context.Context, head, have string, side ...SideWork) error {
	entries, err := c.entries(ctx, head)
	if err = errors.Join(err, c.renew()); err != nil {
		return err
	}
	var hidden, pack []byte
	for _, e := range entries {
		if c.hidden(e.path) {
			hidden = append(hidden, e.path+"\x00"...)
		}
	}
	if err := os.WriteFile(filepath.Join(c.gitDir, "hidden"), hidden, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.gitDir, "side"), refList(side), 0o600); err != nil {
		return err
	}
	if head != have {
		if pack, err = c.run(ctx, command{args: packArgs(), stdin: lines(head, "^"+have)}); err != nil {
			return err
		}
	}
	_, err = c.sh(ctx, script{writes: true, args: []string{head, heads + OwnBranch(c.id), have}, stdin: bytes.NewReader(pack), text: ownObjects + `[ "$1" = "$3" ] || git unpack-objects -q
git rev-list --quiet --objects --no-walk "$1"
git read-tree "$1"
git update-index -z --skip-worktree --stdin <"$GIT_DIR/hidden"
git update-index -q --ignore-submodules --refresh
cd .git
rm -rf ./*.lock "$2.lock" refs/replace info/grafts MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer BISECT_* remit.new
mkdir -p "${2%/*}"
put() { cat >remit.new; mv -fT remit.new "$1"; }
while read -r commit name; do echo "$commit" | put "$name"; done <"$GIT_DIR/side"
echo "$1" | put "$2"
echo "ref: $2" | put HEAD
put index <"$GIT_DIR/index"`})
	return err
}
