package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

var escapeIgnore = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// ignoreHidden has git ignore the hidden files of each repository, as git add -A
// would stop at one. It returns the settings that say so.
func (g *Git) ignoreHidden(p *home.Plan, l *layout.Layout) []gitrepo.Pair {
	var hidden []string
	for _, zone := range l.Sorted() {
		if zone.Access == layout.Hidden && !zone.Absent && l.Parent(zone.Path).Access == layout.Writable {
			hidden = append(hidden, zone.Path)
		}
	}
	repos := gitrepo.ByWorkTree(hidden)
	// The command may make the workspace a repository.
	if !fspath.Exists(l.Workspace + "/.git") {
		for _, path := range hidden {
			if name, ok := strings.CutPrefix(path, l.Workspace+"/"); ok {
				repos[l.Workspace] = append(repos[l.Workspace], name)
			}
		}
	}
	for _, root := range l.Late.Roots {
		repos[root] = append([]string(nil), repos[root]...) // It needs the patterns, even with no file found.
	}
	var settings []gitrepo.Pair
	for i, root := range slices.Sorted(maps.Keys(repos)) {
		repo, _ := gitrepo.Open(root)
		if repo == nil {
			repo = &gitrepo.Repo{WorkTree: root, GitDir: root + "/.git", CommonDir: root + "/.git"}
		}
		var text strings.Builder
		if slices.Contains(l.Late.Roots, root) {
			text.WriteString(dotenv.IgnorePatterns())
		}
		// git reads one such file, so this one repeats the user's.
		text.Write(g.ignored(repo, l))
		for _, name := range repos[root] {
			text.WriteString("\n/" + escapeIgnore.Replace(name))
		}
		file := fmt.Sprintf("%signore-%d", gitHelpers, i)
		p.Files = append(p.Files,
			home.File{Path: file, Data: []byte(text.String())},
			home.File{Path: file + ".conf", Data: []byte("[core]\nexcludesFile = " + file + "\n")})
		settings = append(settings, gitrepo.Pair{Key: "includeif.gitdir:" + escapeIgnore.Replace(repo.GitDir) + ".path", Value: file + ".conf"})
	}
	return settings
}

// ignored returns the ignore file that is in force in repo, if the user chose it or the sandbox shows it anyway.
func (g *Git) ignored(repo *gitrepo.Repo, l *layout.Layout) []byte {
	const key, limit = "core.excludesfile", 4 << 20
	settings := g.user.In(repo)
	file := cmp.Or(g.user.Expand(settings.Get(key)), g.user.DefaultFile("ignore"))
	if !filepath.IsAbs(file) {
		file = filepath.Join(repo.WorkTree, file)
	}
	route, _ := fspath.Follow(file)
	_, beyondCommands := g.resolver.Existing(file)
	if !l.Shows(route) && (!beyondCommands || settings.Get(key) != settings.GetOwn(key)) {
		return nil
	}
	f, err := safefile.OpenResolved(route.Path)
	if err != nil {
		return nil // git, too, goes on without it.
	}
	defer f.Close()
	data, _ := safefile.ReadAll(f, limit)
	return data
}
