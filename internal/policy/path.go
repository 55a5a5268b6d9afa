package policy

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// roots are the folders at which a policy's paths start.
type roots struct{ workspace, home string }

const globSpecials = `\*?[]{}`

// displayName returns path relative to the workspace if it is inside.
func (r roots) displayName(path string) string {
	if rel, err := filepath.Rel(r.workspace, path); err == nil && rel != "." && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// path returns the clean absolute path that text names.
func (r roots) path(text string) (string, error) {
	root, rest, err := r.split(text)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(rest, "*?[{") {
		return "", badEntry(text, "is a glob, which only hide and protect take; name the file or folder itself")
	}
	return filepath.Join(root, rest), nil
}

// literalPath is path for a name in which glob characters are ordinary.
func (r roots) literalPath(text string) (string, error) {
	root, rest, err := r.split(text)
	return filepath.Join(root, rest), err
}

// glob returns the clean absolute pattern that text names. It refuses the
// spellings that are valid patterns but would never cover what was meant.
func (r roots) glob(text string) (string, error) {
	text = unwrapTool(text, "Read", "Edit", "Write")
	root, rest, err := r.split(text)
	if err != nil {
		return "", err
	}
	glob := filepath.Join(escapeGlob(root), rest)
	switch {
	case text[0] == '!':
		return "", badEntry(text, "is an exception, which this list does not take; list only what to cover, or write ./! for such a name")
	case text[0] == '{' && hasRootedAlternative(text):
		return "", badEntry(text, "has ~ or an absolute path inside braces; write one entry for each")
	case hasStrayBackslash(rest):
		return "", badEntry(text, "has a backslash that escapes nothing; separate folders with /")
	case !doublestar.ValidatePattern(glob):
		return "", badEntry(text, "is not a valid glob; close each [ and {, or put a backslash before it")
	}
	return glob, nil
}

// split separates the folder at which text starts from the rest.
func (r roots) split(text string) (root, rest string, err error) {
	switch {
	case hasVariable(text):
		return "", "", badEntry(text, "holds a variable, which is not expanded; write ~ for the home folder, or the path itself")
	case text == "~" || strings.HasPrefix(text, "~/"):
		if !filepath.IsAbs(r.home) {
			return "", "", badEntry(text, "needs the home folder, which is unknown; set HOME, or write the full path")
		}
		return r.home, text[1:], nil
	case text[0] == '~':
		return "", "", badEntry(text, "starts with ~ but not ~/; write ~/ for your home folder, or the full path")
	case filepath.IsAbs(text):
		return "", text, nil
	}
	return r.workspace, text, nil
}

// hasVariable finds $HOME/x and /run/$UID, but not a name like routes/$id.tsx.
func hasVariable(text string) bool {
	for i := range len(text) - 1 {
		next := text[i+1]
		if text[i] == '$' && (i == 0 || next == '{' || next == '(' || 'A' <= next && next <= 'Z') {
			return true
		}
	}
	return false
}

func hasRootedAlternative(text string) bool {
	alternatives, _, _ := strings.Cut(text[1:], "}")
	return strings.Contains(","+alternatives, ",/") || strings.Contains(","+alternatives, ",~")
}

func hasStrayBackslash(text string) bool {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
			if i == len(text) || strings.IndexByte(globSpecials+" ,", text[i]) < 0 {
				return true
			}
		}
	}
	return false
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

func unescapeGlob(glob string) string {
	var path string
	for {
		before, after, _ := strings.Cut(glob, `\`)
		if after == "" {
			return path + before
		}
		path, glob = path+before+after[:1], after[1:]
	}
}
