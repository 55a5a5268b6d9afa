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

// Diff yields the run's changes in order of path. A file whose later contents
// are gone, as something other than a run has changed it, gets only a note.
func (r *Run) Diff() iter.Seq[FileDiff] {
	return func(yield func(FileDiff) bool) {
		defer r.present.Close()
		holdsChange := map[string]bool{}
		for _, e := range r.deltas {
			holdsChange[filepath.Dir(e.Path)] = true
		}
		for _, e := range r.deltas {
			if e.OnlyFolder() && e.Kind() != record.Modified && holdsChange[e.Path] {
				continue
			}
			if !yield(r.describe(e)) {
				return
			}
		}
	}
}

func (r *Run) describe(d journal.Delta) FileDiff {
	path := journal.Relative(r.workspace, d.Path)
	if d.Unknown {
		return FileDiff{Path: path, Change: d.Kind(), Note: unknownEnd}
	}
	if !d.OnlyFolder() && !d.Held && dotenv.Secret(d.Path, r.workspace) {
		return FileDiff{Path: path, Change: d.Kind(), Note: string(d.Kind()) + "; the contents of an untracked .env file are not shown"}
	}
	before, after, obstacle := r.texts(d)
	return Describe(path, d, before, after, obstacle)
}

// Describe tells e as a change to the relative path, given the contents or link
// target of each side. An obstacle says why those cannot be shown.
func Describe(path string, e journal.Delta, before, after []byte, obstacle string) FileDiff {
	d := FileDiff{Path: path, Change: e.Kind()}
	summary := summarise(e.Before) + " -> " + summarise(e.After)
	switch {
	case e.Held && obstacle != "":
		obstacle = "ITS CONTENTS ARE NOT SHOWN: " + obstacle
	case e.Held: // A person must see it, wherever it lies. A shell runs a file with a NUL in it too.
		before, after = visible(before), visible(after)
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
	if from != "" && to != "" && e.Before.IsLink() != e.After.IsLink() {
		d.addPatch(from, "", before, nil)
		d.addPatch("", to, nil, after)
	} else {
		d.addPatch(from, to, before, after)
	}
	// git knows neither folders nor most modes.
	if d.Patch == "" || e.Kind() == record.Modified && (from == "" || to == "" || from == to && e.Before.Mode != e.After.Mode) {
		d.Note = summary
	}
	if e.Kind() == record.Modified && !e.Before.Attrs.Same(e.After.Attrs) {
		d.Note = summary + "; its ACL or attributes changed"
	}
	return d
}

func visible(text []byte) []byte {
	return bytes.ToValidUTF8(bytes.ReplaceAll(text, []byte{0}, []byte("␀")), []byte("\uFFFD"))
}

// IsBinary reports whether contents have no place in a patch.
func IsBinary(contents []byte) bool { return bytes.IndexByte(contents, 0) >= 0 }

// texts returns both sides, or why they cannot be shown.
func (r *Run) texts(d journal.Delta) (before, after []byte, obstacle string) {
	if d.Before.IsFile() && d.Before.Size > maxDiffed || d.After.IsFile() && d.After.Size > maxDiffed {
		return nil, nil, fmt.Sprintf("over %d MiB", maxDiffed>>20)
	}
	before, ok := r.Text(d.Path, d.Before)
	if !ok {
		return nil, nil, "the earlier contents were not saved"
	}
	if after, ok = r.Text(d.Path, d.After); !ok {
		return nil, nil, "changed since the run"
	}
	return before, after, ""
}

// Text returns the contents or link target that path had in the state s, which is an end of one of the deltas.
func (r *Run) Text(path string, s journal.State) ([]byte, bool) {
	if !s.IsFile() {
		return []byte(s.Link), true
	}
	f, ok := r.contents(path, s)
	if !ok {
		return nil, false
	}
	defer f.Close()
	text := make([]byte, s.Size)
	_, err := io.ReadFull(f, text)
	return text, err == nil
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
	d.Append(header + body)
}

// Append adds a patch in git's format, and counts its lines.
func (d *FileDiff) Append(patch string) {
	d.Patch += patch
	for section := range strings.SplitSeq(patch, "\ndiff --git ") {
		_, hunks, _ := strings.Cut(section, "\n@@")
		d.Added += strings.Count(hunks, "\n+")
		d.Removed += strings.Count(hunks, "\n-")
	}
}

// AddNote adds a note, which may be empty, to those that d has.
func (d *FileDiff) AddNote(note string) {
	if d.Note != "" && note != "" {
		d.Note += "; "
	}
	d.Note += note
}

// gitMode returns "" for what git does not track.
func gitMode(s journal.State) string {
	switch {
	case s.IsLink():
		return "120000"
	case !s.IsFile():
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
	case s.IsLink():
		return "link to " + Quote(s.Link)
	case s.IsFile():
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
