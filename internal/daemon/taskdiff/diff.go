package taskdiff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

const (
	// MaxPatches bounds a diff's patches together, in bytes.
	MaxPatches = 4 << 20
	// maxCreated bounds the listed files that are new and untracked, and maxIgnored those that git ignores.
	maxCreated = 2000
	maxIgnored = 20
	// maxSums bounds the sums of ignored files. The last holds all the rest.
	maxSums = 50
)

// Diff returns the agent's changes, and apart from them those of the setup and the verification.
func (c *Changes) Diff() (diff api.Diff) {
	own := slices.DeleteFunc(slices.Clone(c.Edits), func(e *edit) bool { return e.Check })
	checks := slices.DeleteFunc(slices.Clone(c.Edits), func(e *edit) bool { return !e.Check })
	diff.FileList, diff.Checks = list(own), list(checks)
	for _, earlier := range slices.Backward(c.Earlier) {
		i := slices.IndexFunc(diff.Files, func(f undo.FileDiff) bool { return f.Path == earlier.Path })
		if i < 0 {
			diff.Files = slices.Insert(diff.Files, 0, earlier)
		} else {
			diff.Files[i] = concat(earlier, diff.Files[i])
		}
	}
	Fit(diff.Files, MaxPatches, "past the diff's size limit")
	Fit(diff.Checks.Files, MaxPatches/4, "past the diff's size limit")
	return diff
}

// list has every path that git tracks or that was there before, in order of rank.
func list(edits []*edit) (l api.FileList) {
	paths := withoutImpliedFolders(byPath(edits))
	rank := func(path []*edit) int { return min(path[0].rank(), path[len(path)-1].rank()) }
	slices.SortStableFunc(paths, func(a, b []*edit) int { return cmp.Compare(rank(a), rank(b)) })
	ignoredIn, listed := map[string][][]*edit{}, 0
	for _, path := range paths {
		switch rank(path) {
		case ignored:
			ignoredIn[path[0].IgnoredAs] = append(ignoredIn[path[0].IgnoredAs], path)
			continue
		case created:
			listed++
		}
		if listed > maxCreated {
			l.Omitted++
		} else {
			l.Files = append(l.Files, describe(path))
		}
	}
	// A few files in an ignored folder are more likely an edit than a build, so those are listed.
	room := maxIgnored
	fewestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(len(ignoredIn[a]), len(ignoredIn[b])), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(ignoredIn), fewestFirst) {
		room -= len(ignoredIn[name])
		if room < 0 {
			l.Ignored = sumUp(l.Ignored, name, ignoredIn[name])
			continue
		}
		for _, path := range ignoredIn[name] {
			file := describe(path)
			file.AddNote("git ignores it")
			l.Files = append(l.Files, file)
		}
	}
	return l
}

func sumUp(sums []api.IgnoredFiles, name string, paths [][]*edit) []api.IgnoredFiles {
	if len(sums) < maxSums {
		sums = append(sums, api.IgnoredFiles{Path: name})
	} else {
		sums[maxSums-1].Path = "elsewhere"
	}
	sum := &sums[len(sums)-1]
	for _, path := range paths {
		switch kindOf(path) {
		case record.Created:
			sum.Created++
		case record.Deleted:
			sum.Deleted++
		default:
			sum.Modified++
		}
		sum.Bytes += path[len(path)-1].After.Size
	}
	return sums
}

// withoutImpliedFolders drops the folders that came or went with a changed path.
func withoutImpliedFolders(paths [][]*edit) [][]*edit {
	holdsChange := map[string]bool{}
	for _, path := range paths {
		holdsChange[filepath.Dir(string(path[0].Path))] = true
	}
	return slices.DeleteFunc(paths, func(path []*edit) bool {
		d := path[0].delta()
		return len(path) == 1 && holdsChange[string(path[0].Path)] && d.OnlyFolder() && d.Kind() != record.Modified
	})
}

func (e *edit) delta() journal.Delta {
	return journal.Delta{Before: e.Before.state(), After: e.After.state()}
}

func kindOf(path []*edit) record.ChangeKind {
	before, after := path[0].Before, path[len(path)-1].After
	if before.Exists == after.Exists {
		return record.Modified
	}
	return journal.Delta{Before: before.state(), After: after.state()}.Kind()
}

// describe gives a path one patch for each edit, so that none holds what came between them.
func describe(path []*edit) undo.FileDiff {
	file := undo.FileDiff{Path: string(path[0].Path)}
	for i, e := range path {
		part := undo.Describe(file.Path, e.delta(), e.Before.Text, e.After.Text, cmp.Or(e.Before.Withheld, e.After.Withheld))
		if e.Unknown {
			part = undo.FileDiff{Note: "how it changed is not known"}
		}
		if e.Shared {
			part.AddNote("something else changed it at the same time, and may be mixed in")
		}
		if e.Attrs {
			part.AddNote("its ACL or attributes changed")
		}
		if i == 1 {
			part.AddNote("something else changed it between these edits, which is left out")
		}
		file = concat(file, part)
	}
	file.Change = kindOf(path)
	return file
}

func concat(first, then undo.FileDiff) undo.FileDiff {
	first.Patch += then.Patch
	first.AddNote(then.Note)
	first.Added, first.Removed = first.Added+then.Added, first.Removed+then.Removed
	return first
}

// Fit drops patches until the rest take at most room bytes, and gives why as their note. It keeps
// those of the files that were there before first, and of each kind the smallest.
func Fit(files []undo.FileDiff, room int, why string) {
	order := make([]*undo.FileDiff, len(files))
	for i := range files {
		order[i] = &files[i]
	}
	isNew := func(f *undo.FileDiff) int {
		if f.Change == record.Created {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(order, func(a, b *undo.FileDiff) int {
		return cmp.Or(cmp.Compare(isNew(a), isNew(b)), cmp.Compare(len(a.Patch), len(b.Patch)))
	})
	for _, f := range order {
		if len(f.Patch) > room {
			f.Patch = ""
			f.AddNote(why)
		}
		room -= len(f.Patch)
	}
}

// Text joins files into one patch in git's format. What a patch cannot tell is
// in a line of the form "# path: note", which git passes over.
func Text(files []undo.FileDiff) string {
	var text strings.Builder
	for _, d := range files {
		if d.Note != "" {
			fmt.Fprintf(&text, "# %s: %s\n", undo.Quote(d.Path), d.Note)
		}
		text.WriteString(d.Patch)
	}
	return text.String()
}

// Digest covers every edit of the agent's, shown or not, and those that the checks made to tracked files.
func (c *Changes) Digest() string {
	h := sha256.New()
	fmt.Fprint(h, Text(c.Earlier))
	for _, e := range c.Edits {
		if e.Check && !e.Tracked {
			continue
		}
		fmt.Fprintf(h, "%q %t %v %x", e.Path, e.Unknown, e.After.state(), e.After.Sum)
		if len(e.After.Sum) == 0 && e.After.Size > 0 {
			fmt.Fprint(h, e.After.Mtime)
		}
		fmt.Fprintln(h)
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// HasUnknown reports whether the agent changed a path, which git does not ignore, in a way that is not known.
func (c *Changes) HasUnknown() bool {
	return slices.ContainsFunc(c.Edits, func(e *edit) bool { return e.Unknown && e.IgnoredAs == "" })
}
