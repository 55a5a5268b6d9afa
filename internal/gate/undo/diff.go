package undo

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
)

// maxDiffed is the largest file whose lines are shown.
const maxDiffed = 4 << 20

// A FileDiff is what a run did to one path. It has a patch, a note, or both.
type FileDiff struct {
	// Path is relative to the workspace.
	Path    string            `json:"path"`
	Change  record.ChangeKind `json:"change"`
	Added   int               `json:"added"`
	Removed int               `json:"removed"`
	// Patch is in git's format.
	Patch string `json:"patch,omitempty"`
	// Note tells what a patch cannot.
	Note string `json:"note,omitempty"`
}

// Diff yields the run's changes in order of path. The later contents come from
// the files themselves, so one that has changed since gets only a note.
func (r *Run) Diff() iter.Seq[FileDiff] {
	return func(yield func(FileDiff) bool) {
		defer r.present.Close()
		holdsChange := map[string]bool{}
		for _, e := range r.entries {
			holdsChange[filepath.Dir(e.Path)] = true
		}
		for _, e := range r.entries {
			if e.OnlyFolder() && e.Kind() != record.Modified && holdsChange[e.Path] {
				continue
			}
			if !yield(r.describe(e)) {
				return
			}
		}
	}
}

func (r *Run) describe(e entry) FileDiff {
	path := relative(r.workspace, e.Path)
	if e.Unknown {
		return FileDiff{Path: path, Change: e.Kind(), Note: unknownEnd}
	}
	if !e.OnlyFolder() && dotenv.Secret(e.Path, r.workspace) {
		return FileDiff{Path: path, Change: e.Kind(), Note: string(e.Kind()) + "; the contents of an untracked .env file are not shown"}
	}
	before, after, obstacle := r.texts(e)
	return Describe(path, e.Delta, before, after, obstacle)
}

// Describe tells e as a change to the relative path, given the contents or link
// target of each side. An obstacle says why those cannot be shown.
func Describe(path string, e journal.Delta, before, after []byte, obstacle string) FileDiff {
	d := FileDiff{Path: path, Change: e.Kind()}
	summary := summarise(e.Before) + " -> " + summarise(e.After)
	switch {
	case !filepath.IsLocal(path):
		obstacle = "outside the workspace"
	case slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return strings.EqualFold(name, ".git") }):
		obstacle = "git's own data"
	case obstacle == "" && (IsBinary(before) || IsBinary(after)):
		obstacle = "binary"
	}
	if obstacle != "" {
		d.Note = obstacle + "; " + summary
		return d
	}
	from, to := gitMode(e.Before), gitMode(e.After)
	if from != "" && to != "" && isLink(e.Before) != isLink(e.After) {
		d.addPatch(from, "", before, nil)
		d.addPatch("", to, nil, after)
	} else {
		d.addPatch(from, to, before, after)
	}
	// git knows neither folders nor most modes.
	if d.Patch == "" || e.Kind() == record.Modified && (from == "" || to == "" || from == to && e.Before.Mode != e.After.Mode) {
		d.Note = summary
	}
	return d
}

// IsBinary reports whether contents have no place in a patch.
func IsBinary(contents []byte) bool { return bytes.IndexByte(contents, 0) >= 0 }

// texts returns both sides, or why they cannot be shown.
func (r *Run) texts(e entry) (before, after []byte, obstacle string) {
	before, after = []byte(e.Before.Link), []byte(e.After.Link)
	if isFile(e.Before) && e.Before.Size > maxDiffed || isFile(e.After) && e.After.Size > maxDiffed {
		return nil, nil, fmt.Sprintf("over %d MiB", maxDiffed>>20)
	}
	if isFile(e.Before) {
		before = make([]byte, e.Before.Size)
		if !saved(e.Before) {
			return nil, nil, "the earlier contents were not saved"
		} else if _, err := io.ReadFull(r.earlier(e.Before), before); err != nil {
			return nil, nil, "the earlier contents cannot be read"
		}
	}
	if isFile(e.After) {
		if after, obstacle = r.later(e); obstacle != "" {
			return nil, nil, obstacle
		}
	}
	return before, after, ""
}

func (r *Run) later(e entry) (contents []byte, obstacle string) {
	const unreadable = "it cannot be read"
	now, err := r.present.State(e.Path)
	switch {
	case err != nil:
		return nil, unreadable
	case r.isAsLeft(e, now):
	case r.isEarlier(e, now):
		return nil, "put back since the run"
	default:
		return nil, "changed since the run"
	}
	f, err := journal.OpenRegular(e.Path, now.Inode)
	if err != nil {
		return nil, unreadable
	}
	defer f.Close()
	contents = make([]byte, now.Size)
	if _, err := io.ReadFull(f, contents); err != nil {
		return nil, unreadable
	}
	return contents, ""
}

// addPatch takes an empty mode for an absent side.
func (d *FileDiff) addPatch(fromMode, toMode string, before, after []byte) {
	a, b := Quote("a/"+d.Path), Quote("b/"+d.Path)
	header := "diff --git " + a + " " + b + "\n"
	switch {
	case fromMode == toMode:
		if bytes.Equal(before, after) {
			return
		}
	case fromMode == "":
		header, a = header+"new file mode "+toMode+"\n", "/dev/null"
	case toMode == "":
		header, b = header+"deleted file mode "+fromMode+"\n", "/dev/null"
	default:
		header += "old mode " + fromMode + "\nnew mode " + toMode + "\n"
	}
	// The library's own first line gives way to git's.
	_, body, _ := strings.Cut(string(diff.Diff(a, before, b, after)), "\n")
	d.Patch += header + body
	if _, hunks, ok := strings.Cut(body, "\n@@"); ok {
		d.Added += strings.Count(hunks, "\n+")
		d.Removed += strings.Count(hunks, "\n-")
	}
}

// gitMode returns "" for what git does not track.
func gitMode(s journal.State) string {
	switch {
	case isLink(s):
		return "120000"
	case !isFile(s):
		return ""
	case s.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func summarise(s journal.State) string {
	switch {
	case !s.Exists:
		return "absent"
	case isLink(s):
		return "link to " + Quote(s.Link)
	case isFile(s):
		return fmt.Sprintf("%d bytes, %v", s.Size, s.Mode)
	case s.Mode.IsDir():
		return fmt.Sprintf("folder, %v", s.Mode)
	}
	return fmt.Sprintf("special file, %v", s.Mode)
}

// Quote writes a name so that git reads it back byte for byte.
func Quote(name string) string {
	var quoted []byte
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if len(quoted) == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + string(quoted) + `"`
}
