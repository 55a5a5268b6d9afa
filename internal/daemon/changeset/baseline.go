// Package changeset gives the net diff of a folder over any number of runs,
// without copying the folder and, unless something went unseen, without walking it.
//
// Call [Load], feed the [Baseline] each attempt's records with [Baseline.Absorb],
// and store what [Baseline.Marshal] returns. [Baseline.Measure] then compares it
// with the files. After a crash, call [Baseline.Recover] and [Baseline.Sweep].
//
// A folder is given by its absolute path, with no link in it. No link beneath
// it is followed, and only regular files are opened.
package changeset

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/sandbox/journal"
)

const version = 1

// A Baseline holds the earliest known state of each path that has changed in a
// folder. Its zero value is empty. It is not safe for concurrent use.
type Baseline struct {
	// paths has keys relative to the folder.
	paths map[string]*origin
}

// An origin is what a path held before the work began.
type origin struct {
	// Record names the record that told of it, if one did.
	Record string `json:"record,omitempty"`
	// Seen orders the accounts of one path. Until is the end of the last record
	// that changed it. Both are in Unix nanoseconds.
	Seen  int64 `json:"seen"`
	Until int64 `json:"until,omitempty"`
	// Unknown is set if nothing is known of the earlier state.
	Unknown bool        `json:"unknown,omitempty"`
	Exists  bool        `json:"exists,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Size    int64       `json:"size,omitempty"`
	Link    []byte      `json:"link,omitempty"`
	// Sum is the SHA-256 of a regular file, if its contents were saved.
	Sum    []byte `json:"sum,omitempty"`
	Binary bool   `json:"binary,omitempty"`
	Text   []byte `json:"text,omitempty"`
}

func (o *origin) state() journal.State {
	return journal.State{Exists: o.Exists, Mode: o.Mode, Size: o.Size, Link: string(o.Link)}
}

// stored has its paths quoted as in Go, since a name need not be UTF-8.
type stored struct {
	Version int                `json:"version"`
	Paths   map[string]*origin `json:"paths,omitempty"`
}

// Load reads what [Baseline.Marshal] wrote. Empty data gives an empty baseline.
func Load(data []byte) (*Baseline, error) {
	b := &Baseline{}
	if len(data) == 0 {
		return b, nil
	}
	var s stored
	err := json.Unmarshal(data, &s)
	if s.Version != version && (err == nil || s.Version != 0) {
		return nil, fmt.Errorf("the baseline has version %d, and this program reads %d: use the one that wrote it", s.Version, version)
	} else if err != nil {
		return nil, fmt.Errorf("the baseline is damaged: %w", err)
	}
	for quoted, o := range s.Paths {
		path, err := strconv.Unquote(quoted)
		if err != nil || o == nil || !filepath.IsLocal(path) {
			return nil, fmt.Errorf("the baseline is damaged at path %.100q", quoted)
		}
		b.set(path, o)
	}
	return b, nil
}

// Marshal returns the baseline as JSON, which serves on any machine that sees
// the same files.
func (b *Baseline) Marshal() ([]byte, error) {
	s := stored{Version: version, Paths: make(map[string]*origin, len(b.paths))}
	for path, o := range b.paths {
		s.Paths[strconv.Quote(path)] = o
	}
	return json.Marshal(s)
}

func (b *Baseline) set(path string, o *origin) {
	if b.paths == nil {
		b.paths = map[string]*origin{}
	}
	b.paths[path] = o
}

// checkFolder refuses a folder in which every path would look absent.
func checkFolder(folder string) error {
	var present journal.Examiner
	defer present.Close()
	s, err := present.State(folder)
	if err != nil {
		return fmt.Errorf("cannot examine %q: %w", folder, err)
	}
	if !s.Mode.IsDir() || !filepath.IsAbs(folder) || folder != filepath.Clean(folder) {
		return fmt.Errorf("cannot tell what changed in %q: give the absolute path of a folder, with no link in it", folder)
	}
	return nil
}

func isGitData(path string) bool { return slices.Contains(strings.Split(path, "/"), ".git") }

// bySourceFirst returns the paths in order, with those in dependency and build
// folders last.
func (b *Baseline) bySourceFirst() []string {
	var source, bulk []string
	for path := range b.paths {
		if isBulk(path) {
			bulk = append(bulk, path)
		} else {
			source = append(source, path)
		}
	}
	slices.Sort(source)
	slices.Sort(bulk)
	return append(source, bulk...)
}

func isBulk(path string) bool {
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		switch name {
		case "node_modules", "bower_components", "vendor", "venv", ".venv", "site-packages", ".yarn", ".pnpm-store",
			"build", "dist", "target", "coverage", ".next", ".nuxt", ".gradle", ".terraform", ".tox",
			".cache", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache":
			return true
		}
	}
	return false
}
