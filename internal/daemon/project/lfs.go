package project

// git-lfs only moves contents between the store and the source. It never reads a clone's
// settings: remit writes the files of a checkout itself, and a snapshot uses lfsFilter.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	lfsVersion = "version https://git-lfs.github.com/spec/v1"
	maxPointer = 1024
	// unconverted is [verbatim] for a repository whose filters count. Only those that its git folder defines can run.
	unconverted = "* -text -eol -ident -working-tree-encoding !diff\n"
	// lfsFilter turns a file into its pointer, and keeps its contents in the git folder. It fails a checkout, which would write the pointer.
	lfsFilter = `[filter "lfs"]
	clean = sh \"$GIT_DIR/clean\"
	smudge = false
	required = true
`
	lfsClean = `set -e
new=$GIT_DIR/lfs-new
cat >"$new"
size=$(wc -c <"$new")
if [ "$size" = 0 ] || { [ "$size" -lt 1024 ] && [ "$(head -n 1 "$new")" = '` + lfsVersion + `' ]; }; then exec cat "$new"; fi
oid=$(sha256sum <"$new" | cut -c 1-64)
mv "$new" "$GIT_DIR/lfs-$oid"
printf '%s\noid sha256:%s\nsize %s\n' '` + lfsVersion + `' "$oid" "$size"
`
)

// pointers returns the ID in LFS for each of objects that is a pointer.
func (s *store) pointers(ctx context.Context, objects []string) (map[string]string, error) {
	sizes, err := s.run(ctx, command{args: []string{"cat-file", "--batch-check", "--buffer"}, stdin: lines(objects...)})
	if err != nil {
		return nil, err
	}
	var small []string
	for line := range strings.Lines(string(sizes)) {
		object, rest, _ := strings.Cut(strings.TrimSpace(line), " blob ")
		if size, err := strconv.Atoi(rest); err == nil && size > len(lfsVersion) && size < maxPointer {
			small = append(small, object)
		}
	}
	contents, err := s.run(ctx, command{args: []string{"cat-file", "--batch=%(objectsize)", "--buffer"}, stdin: lines(small...)})
	if err != nil {
		return nil, err
	}
	pointer := regexp.MustCompile(`^` + regexp.QuoteMeta(lfsVersion) + `\noid sha256:([0-9a-f]{64})\nsize [0-9]+\n$`)
	found := map[string]string{}
	for _, object := range small {
		header, rest, _ := bytes.Cut(contents, []byte("\n"))
		size, err := strconv.Atoi(string(header))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git printed %.100q for a file's size", header)
		}
		if match := pointer.FindSubmatch(rest[:size]); match != nil {
			found[object] = string(match[1])
		}
		contents = rest[size+1:]
	}
	return found, nil
}

// lfsFiles returns the ID in LFS of each of a checkout's paths that is a pointer, and that its attributes give to LFS.
func (s *store) lfsFiles(ctx context.Context, at checkout, entries []entry) (map[string]string, error) {
	var objects []string
	for _, e := range entries {
		objects = append(objects, e.object)
	}
	oids, err := s.pointers(ctx, objects)
	if err != nil || len(oids) == 0 {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(at.dir, ".git", "info", "attributes"), []byte(unconverted), 0o644); err != nil {
		return nil, err
	}
	out, err := s.run(ctx, command{args: []string{"-C", at.dir, "ls-files", "-z", "--", ":(top,attr:filter=lfs)"}, env: at.env()})
	filtered, files := fields(out), map[string]string{}
	for _, e := range entries {
		if _, found := slices.BinarySearch(filtered, e.path); found && oids[e.object] != "" && e.mode != "120000" {
			files[e.path] = oids[e.object]
		}
	}
	return files, err
}

func lfsPath(oid string) string { return filepath.Join("lfs", "objects", oid[:2], oid[2:4], oid) }

// lfs runs git-lfs in the store, with the .lfsconfig of the commit trusted.
func (s *store) lfs(ctx context.Context, trusted string, args ...string) error {
	if _, err := s.git(ctx, "update-ref", "HEAD", trusted); err != nil {
		return err
	}
	_, err := s.asUser(ctx, s.dir, append([]string{"-c", "lfs.storage=lfs", "-c", "lfs.locksverify=false", "-c", "lfs.fetchrecentalways=false", "lfs"}, args...)...)
	return err
}

// lfsRemote returns repo as git-lfs takes it.
func lfsRemote(repo string) string {
	if filepath.IsAbs(repo) {
		return "file://" + repo
	}
	return repo
}

// fillLFS replaces a new checkout's pointers with their contents. Those that cannot be had stay pointers, and make a gap.
func (s *store) fillLFS(ctx context.Context, at checkout, entries []entry) (gaps []string, err error) {
	files, err := s.lfsFiles(ctx, at, entries)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	root, err := os.OpenRoot(at.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	failure := s.lfs(ctx, at.trusted, "fetch", lfsRemote(at.repo), at.commit)
	if unlessGitError(failure) != nil {
		return nil, failure
	}
	left := 0
	for name, oid := range files {
		stored := filepath.Join(s.dir, lfsPath(oid))
		if _, err := os.Stat(stored); errors.Is(err, fs.ErrNotExist) {
			left++
		} else if err := errors.Join(copyInto(root, name, stored), copyInto(root, filepath.Join(".git", lfsPath(oid)), stored)); err != nil {
			return nil, err
		}
	}
	if left > 0 {
		why := errors.Join(failure, errors.New("check that git-lfs is installed, and can fetch them"))
		gaps = []string{fmt.Sprintf("%d LFS files in %.200q are only pointers: %s", left, "./"+at.path, strings.ReplaceAll(why.Error(), "\n", ": "))}
	}
	if left == len(files) {
		return gaps, nil
	}
	// The index has the pointers' sizes, for which git would call the files changed without reading them.
	filled := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return files[e.path] == "" })
	if _, err := s.run(ctx, command{args: []string{"update-index", "-z", "--index-info"}, stdin: indexInfo(filled), env: at.env()}); err != nil {
		return nil, err
	}
	// The agent's own git needs the real filter.
	_, err = s.run(ctx, command{args: []string{"config", "filter.lfs.process", "git-lfs filter-process"}, env: at.env()})
	return gaps, errors.Join(err, os.WriteFile(s.lfsMark(), nil, 0o600))
}

// copyInto keeps the mode of a file that is there.
func copyInto(root *os.Root, name, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	target, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// lfsMark is a file that exists once a checkout has held the contents of LFS files.
func (s *store) lfsMark() string { return filepath.Join(s.dir, "uses-lfs") }

func (s *store) usesLFS() bool {
	_, err := os.Stat(s.lfsMark())
	return !errors.Is(err, fs.ErrNotExist)
}

// addLFSFilter makes gitDir see LFS files as their pointers.
func (c *clone) addLFSFilter() error {
	if !c.usesLFS() {
		return nil
	}
	config, err := os.ReadFile(filepath.Join(c.gitDir, "config"))
	for name, text := range map[string]string{"config": string(config) + lfsFilter, "clean": lfsClean, "info/attributes": unconverted} {
		err = errors.Join(err, os.WriteFile(filepath.Join(c.gitDir, name), []byte(text), 0o644))
	}
	return err
}

// collectLFS sets to.LFS to the contents of the new LFS files in its commits. It must follow [clone.capture], whose filter kept them.
func (c *clone) collectLFS(ctx context.Context, to *Commits) error {
	if !c.usesLFS() {
		return nil
	}
	args := []string{"rev-list", "--objects", "--no-object-names"}
	for _, w := range to.Side {
		args = append(args, w.Commit)
	}
	objects, err := c.git(ctx, append(args, to.own(to.Head)...)...)
	if err != nil {
		return err
	}
	oids, err := c.pointers(ctx, strings.Fields(objects))
	if err != nil {
		return err
	}
	blobs := map[string]string{}
	for _, oid := range oids {
		if to.LFS[oid] != "" {
			blobs[oid] = to.LFS[oid]
			continue
		}
		data, err := c.sh(ctx, script{args: []string{oid, lfsPath(oid)}, limit: MaxBundle, text: `cat "$GIT_DIR/lfs-$1" 2>/dev/null || cat ".git/$2"`})
		if unlessGitError(err) != nil {
			return err
		} else if fmt.Sprintf("%x", sha256.Sum256(data)) != oid {
			continue // The agent wrote only a pointer, and that is what is kept.
		}
		blob, err := c.run(ctx, command{args: []string{"hash-object", "-w", "--stdin"}, stdin: bytes.NewReader(data)})
		if err != nil {
			return err
		}
		blobs[oid] = strings.TrimSpace(string(blob))
	}
	to.LFS = blobs
	return nil
}

// unpackLFS puts the contents of c's own LFS files where git-lfs looks for them.
func (s *store) unpackLFS(ctx context.Context, c Commits) error {
	for oid, blob := range c.LFS {
		data, err := s.run(ctx, command{args: []string{"cat-file", "blob", blob}})
		if err != nil {
			return err
		}
		stored := filepath.Join(s.dir, lfsPath(oid))
		if err := errors.Join(os.MkdirAll(filepath.Dir(stored), 0o700), os.WriteFile(stored, data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// pushLFS gives the source the contents of c's own LFS files.
func (s *store) pushLFS(ctx context.Context, src Source, c Commits) error {
	if len(c.LFS) == 0 {
		return nil
	}
	err := s.unpackLFS(ctx, c)
	if err == nil {
		err = s.lfs(ctx, c.start(), slices.AppendSeq([]string{"push", "--object-id", lfsRemote(src.Repo)}, maps.Keys(c.LFS))...)
	}
	if err != nil {
		return fmt.Errorf("cannot give the LFS files to %s: %w", src.Repo, err)
	}
	return nil
}
