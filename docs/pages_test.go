package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/cli"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// pages returns the paths of the manual's pages, those at the top of the tree and the examples'.
func pages(t *testing.T) (paths []string) {
	for _, pattern := range []string{"*.md", "../*.md", "../examples/*/README.md"} {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		paths = append(paths, found...)
	}
	return paths
}

func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "../README.md")
	for _, page := range pages(t) {
		if filepath.Dir(page) == "." && !strings.Contains(readme, "](docs/"+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}

func help(t *testing.T, command []string) string {
	out, err := os.CreateTemp(t.TempDir(), "help")
	must(t, err)
	stdout := os.Stdout
	os.Stdout = out
	cli.Main(append([]string{"help"}, command...))
	os.Stdout = stdout
	must(t, out.Close())
	return read(t, out.Name())
}

func TestCommandsAndFlagsExist(t *testing.T) {
	// A command line is indented or in backquotes, and is read up to any quotation or comment.
	lines := regexp.MustCompile("(?m)(?:^    (?:\\$ )?|`)remit ([a-z][^`'\"#\n]*)")
	word := regexp.MustCompile(`^[a-z][a-z-]*$`)
	for _, page := range pages(t) {
		for _, line := range lines.FindAllStringSubmatch(read(t, page), -1) {
			own, _, _ := strings.Cut(line[1], " -- ")
			var command []string
			text := help(t, command)
			for arg := range strings.FieldsSeq(own) {
				isCommand := word.MatchString(arg) && strings.Contains(text, " [command]\n")
				if isCommand && !strings.Contains(text, "\n  "+arg+" ") || strings.HasPrefix(arg, "--") && !strings.Contains(text, " "+arg+" ") {
					t.Errorf("%s: remit %s has no %s", page, strings.Join(command, " "), arg)
				} else if isCommand {
					command = append(command, arg)
					text = help(t, command)
				}
			}
		}
	}
}
