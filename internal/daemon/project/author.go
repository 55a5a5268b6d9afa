package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	authorName    = "remit"
	authorEmail   = "remit@localhost"
	defaultAuthor = authorName + " <" + authorEmail + ">"
)

// authors returns the identities that an exported commit may bear. The first replaces any other.
func (s *store) authors(ctx context.Context) []string {
	if s.Author != "" {
		return []string{s.Author}
	}
	setting := func(key, fallback string) string {
		value, _ := s.asUser(ctx, s.dir, "config", "--global", "--includes", "--get", key) // It may not be set.
		return cmp.Or(strings.TrimSpace(value), fallback)
	}
	return []string{defaultAuthor, setting("user.name", authorName) + " <" + setting("user.email", authorEmail) + ">"}
}

// cleanHistory returns c.Head, or a copy of it if one of the project's own commits has another's name on it, or a
// control character. The same commits always give the same copy, so a later export builds on an earlier one.
func (s *store) cleanHistory(ctx context.Context, c Commits) (string, error) {
	list, err := s.git(ctx, append([]string{"rev-list", "--reverse", "--topo-order"}, c.own(c.Head)...)...)
	if err != nil {
		return "", err
	}
	authors, copies := s.authors(ctx), map[string]string{}
	for commit := range strings.FieldsSeq(list) {
		raw, err := s.run(ctx, command{args: []string{"cat-file", "commit", commit}})
		if err != nil {
			return "", err
		}
		cleaned, changed := cleanCommit(string(raw), authors, copies)
		if !changed {
			continue
		}
		id, err := s.run(ctx, command{args: []string{"hash-object", "-t", "commit", "-w", "--stdin"}, stdin: strings.NewReader(cleaned)})
		if err != nil {
			return "", err
		}
		copies[commit] = strings.TrimSpace(string(id))
	}
	return cmp.Or(copies[c.Head], c.Head), nil
}

// cleanCommit keeps only the headers that every commit has, since a signature would not fit a copy.
func cleanCommit(raw string, authors []string, copies map[string]string) (cleaned string, changed bool) {
	header, message, _ := strings.Cut(raw, "\n\n")
	changed = printable(raw) != raw
	var kept strings.Builder
	for line := range strings.SplitSeq(header, "\n") {
		name, value, _ := strings.Cut(line, " ")
		was := value
		switch name {
		case "tree":
		case "parent":
			value = cmp.Or(copies[value], value)
		case "author", "committer":
			end := strings.LastIndexByte(value, '>') + 1 // The date follows.
			if !slices.Contains(authors, value[:end]) {
				value = authors[0] + value[end:]
			}
		default:
			continue
		}
		changed = changed || value != was
		fmt.Fprintln(&kept, name, value)
	}
	return printable(kept.String() + "\n" + message), changed
}

// printable drops what could act on a terminal, or reorder the text around it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
}
