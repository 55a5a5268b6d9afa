package project

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// An entry is a file, link or submodule in a tree.
type entry struct{ mode, object, path string }

func (e entry) isSubmodule() bool { return e.mode == "160000" }

// entries lists the tree of a commit.
func (s *store) entries(ctx context.Context, commit string) ([]entry, error) {
	out, err := s.run(ctx, command{args: []string{"ls-tree", "-r", "-z", commit}})
	if err != nil {
		return nil, err
	}
	return parseEntries(out, 2)
}

// parseEntries reads a listing with the mode first and the object's ID in the given column.
func parseEntries(listing []byte, column int) ([]entry, error) {
	var entries []entry
	for _, line := range fields(listing) {
		facts, path, _ := strings.Cut(line, "\t")
		words := strings.Fields(facts)
		if len(words) != 3 || !isObjectID(words[column]) {
			return nil, fmt.Errorf("git listed a file as %.100q", line)
		}
		entries = append(entries, entry{words[0], words[column], path})
	}
	return entries, nil
}

// indexInfo is the input of update-index -z --index-info.
func indexInfo(entries []entry) *bytes.Buffer {
	var info bytes.Buffer
	for _, e := range entries {
		fmt.Fprintf(&info, "%s %s\t%s\x00", e.mode, e.object, e.path)
	}
	return &info
}

// writeTree uses index, which must not exist. Of two entries that clash, the later wins.
func (s *store) writeTree(ctx context.Context, index string, entries []entry) (string, error) {
	env := []string{"GIT_INDEX_FILE=" + index}
	if _, err := s.run(ctx, command{args: []string{"update-index", "-z", "--index-info"}, env: env, stdin: indexInfo(entries)}); err != nil {
		return "", err
	}
	out, err := s.run(ctx, command{args: []string{"write-tree"}, env: env})
	return strings.TrimSpace(string(out)), err
}

// missing returns the entries' blobs that the store lacks.
func (s *store) missing(ctx context.Context, entries []entry) ([]string, error) {
	var objects, missing []string
	for _, e := range entries {
		objects = append(objects, e.object)
	}
	out, err := s.run(ctx, command{args: []string{"cat-file", "--batch-check", "--buffer"}, stdin: lines(objects...)})
	for line := range strings.Lines(string(out)) {
		if object, ok := strings.CutSuffix(line, " missing\n"); ok {
			missing = append(missing, object)
		}
	}
	return missing, err
}
