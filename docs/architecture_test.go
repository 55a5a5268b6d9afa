package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestArchitectureMatchesTheFolders(t *testing.T) {
	page := read(t, "architecture.md")
	var areas []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|.*\\|(.*)\\|$").FindAllStringSubmatch(page, -1) {
		area := row[1]
		areas = append(areas, area)
		if area == "." {
			continue
		}
		var named []string
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[2], -1) {
			named = append(named, name[1])
		}
		slices.Sort(named)
		if found := packagesIn(t, area); !slices.Equal(named, found) {
			t.Errorf("%s holds %q, and the table names %q", area, found, named)
		}
	}
	for _, parent := range []string{".", "internal"} {
		for _, name := range packagesIn(t, parent) {
			if area := filepath.Join(parent, name); area != "internal" && !slices.Contains(areas, area) {
				t.Errorf("the table lacks %s", area)
			}
		}
	}
	for _, path := range regexp.MustCompile("`((?:cmd|docs|internal|test)/.*?)`").FindAllStringSubmatch(page, -1) {
		if _, err := os.Stat("../" + path[1]); err != nil {
			t.Error(err)
		}
	}
}

// packagesIn returns the names of the folders in dir that hold Go code, or whose own folders do.
func packagesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir("../" + dir)
	must(t, err)
	for _, entry := range entries {
		own, _ := filepath.Glob(filepath.Join("..", dir, entry.Name(), "*.go"))
		below, _ := filepath.Glob(filepath.Join("..", dir, entry.Name(), "*", "*.go"))
		if len(own)+len(below) > 0 && entry.Name() != "testdata" && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}
