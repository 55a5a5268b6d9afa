package definition

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/yamlfile"
)

func (r reader) path(n yamlfile.Node) (string, error) {
	text, err := n.Line()
	switch {
	case err != nil:
		return "", err
	case strings.Contains(text, "://"):
		return "", n.Errorf("found a URL; write a path")
	case r.remote && text[0] == '~', r.remote && r.dir == "" && !filepath.IsAbs(text):
		return "", n.Errorf("%s is not absolute, and the dispatcher cannot know where it starts; write the whole path", yamlfile.Quote(text))
	case text == "~" || strings.HasPrefix(text, "~/"):
		if r.home == "" {
			return "", n.Errorf("~ needs a home folder; set HOME, or write the whole path")
		}
		return filepath.Join(r.home, text[1:]), nil
	case text[0] == '~' || text[0] == '$':
		return "", n.Errorf("%s is not expanded; write the whole path, or start with ~/", yamlfile.Quote(text))
	case filepath.IsAbs(text):
		return filepath.Clean(text), nil
	}
	return filepath.Join(r.dir, text), nil
}

func (r reader) policy(n yamlfile.Node) (string, error) {
	text, err := n.Line()
	if err != nil || !strings.Contains(text, "://") {
		return r.path(n)
	}
	// The message leaves the URL out, as it may hold credentials.
	if lower := strings.ToLower(text); !strings.HasPrefix(lower, "https://") || !strings.Contains(lower, "#sha256=") {
		return "", n.Errorf("the URL is not pinned https; write https://HOST/PATH#sha256=HEX, or a path")
	}
	return text, nil
}

func (r reader) file(n yamlfile.Node) (File, error) {
	if _, err := n.Fields("src", "dest"); err != nil {
		return File{}, err
	}
	fields, _ := n.Entries() // Fields has accepted them
	if len(fields) != 2 {
		return File{}, n.Errorf("a file needs both src and dest, as in {src: notes.md, dest: ~/notes.md}")
	}
	if fields[0].Key() == "dest" {
		slices.Reverse(fields)
	}
	return r.filePair(fields[0], fields[1])
}

func (r reader) filePair(src, dest yamlfile.Node) (f File, err error) {
	f.Src, err = r.path(src)
	if err != nil {
		return f, err
	}
	f.Dest, err = cleaned(dest, cleanDest)
	return f, err
}

func readOutput(n yamlfile.Node) (string, error) { return cleaned(n, cleanOutput) }

func cleaned(n yamlfile.Node, clean func(string) (string, error)) (string, error) {
	text, err := n.Line()
	if err != nil {
		return "", err
	}
	text, err = clean(text)
	if err != nil {
		return "", n.Errorf("%w", err)
	}
	return text, nil
}

func cleanDest(dest string) (string, error) {
	prefix, rest := "", strings.TrimPrefix(dest, "~/")
	if inTmp, ok := strings.CutPrefix(dest, "/tmp/"); ok {
		prefix, rest = "/tmp/", inTmp
	}
	if !isLocalName(rest) {
		return "", fmt.Errorf("%s names no file in the sandbox's home or /tmp; write ~/NAME or /tmp/NAME, with no .. in it", yamlfile.Quote(dest))
	}
	return prefix + path.Clean(rest), nil
}

func cleanOutput(name string) (string, error) {
	if !isLocalName(name) {
		return "", fmt.Errorf("%s names no file in $REMIT_OUTPUT_DIR; write a relative name, such as summary.md", yamlfile.Quote(name))
	}
	return path.Clean(name), nil
}

func isLocalName(name string) bool {
	clean := path.Clean(name)
	return clean != "." && !strings.ContainsAny(clean[:1], "/~$") && !strings.HasSuffix(name, "/") &&
		!strings.Contains(name, `\`) && !strings.ContainsFunc(name, unicode.IsControl) &&
		!slices.Contains(strings.Split(name, "/"), "..")
}

func isSpaceOrControl(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
