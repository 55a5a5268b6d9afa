package binding

import (
	"strings"

	"github.com/remit/remit/internal/policy/shell"
)

// An installer is a tool's subcommand that fetches packages.
type installer struct {
	names, verbs string
	code         string // what runs
	tree         string // the folder in the project that it replaces
	elsewhere    string // or a description of another place
	wipes        bool   // the tree is removed first
	files        string // further files that it may write
}

func installers() []installer {
	const (
		lifecycle = "lifecycle scripts"
		build     = "build scripts"
		python    = "the packages of the Python environment"
	)
	return []installer{
		{names: "npm", verbs: "ci clean-install cit", code: lifecycle, tree: "node_modules", wipes: true},
		{names: "npm", verbs: "install i it add update up", code: lifecycle, tree: "node_modules", files: "package-lock.json package.json"},
		{names: "pnpm", verbs: "install i add update up", code: lifecycle, tree: "node_modules", files: "pnpm-lock.yaml package.json"},
		{names: "yarn yarnpkg", verbs: "install add upgrade up", code: lifecycle, tree: "node_modules", files: "yarn.lock package.json"},
		{names: "bun", verbs: "install i ci add update", code: lifecycle, tree: "node_modules", files: "bun.lock package.json"},
		{names: "pip", verbs: "install", code: build, elsewhere: python},
		{names: "uv", verbs: "install", code: build, elsewhere: python},
		{names: "uv", verbs: "sync add", code: build, tree: ".venv", files: "uv.lock pyproject.toml"},
		{names: "poetry", verbs: "install sync add update", code: build, elsewhere: python, files: "poetry.lock pyproject.toml"},
		{names: "cargo", verbs: "install", code: build, elsewhere: "the programs in cargo's install root"},
		{names: "go", verbs: "install", elsewhere: "the programs in GOBIN"},
		{names: "bundle bundler", verbs: "install add update", code: build, elsewhere: "the installed gems", files: "Gemfile.lock"},
	}
}

func installerOf(c command) (installer, bool) {
	operands := c.operands()
	for _, in := range installers() {
		if !oneOf(c.name, in.names) {
			continue
		}
		// With no subcommand these two install.
		if oneOf(c.name, "yarn bundle") && len(operands) == len(c.values("--cwd --gemfile")) && !c.has("-v --version -h --help") {
			return in, true
		}
		for _, operand := range operands {
			if oneOf(operand, "run run-script exec test") && len(c.values("--prefix -C -w --workspace --cwd --dir")) == 0 {
				break
			}
			if oneOf(operand, in.verbs) {
				return in, true
			}
		}
	}
	return installer{}, false
}

// ignoresScripts errs towards no, since a later argument can undo the option.
func ignoresScripts(c command) bool {
	for _, arg := range c.args {
		if arg.Open || arg.Text == "false" || strings.HasPrefix(arg.Text, "--no-ig") ||
			strings.HasPrefix(arg.Text, "--ig") && !oneOf(arg.Text, "--ignore-scripts --ignore-scripts=true") {
			return false
		}
	}
	return c.has("--ignore-scripts --ignore-scripts=true")
}

// installer says what an install runs and replaces.
func (b *binder) installer(c command) {
	in, ok := installerOf(c)
	if !ok {
		return
	}
	if in.code != "" && !ignoresScripts(c) {
		b.notes = append(b.notes, c.name+" runs the "+in.code+" of the project and its dependencies")
	}
	if c.name == "npm" {
		c = b.moved(c, "--prefix -C")
	}
	show := func(name string) string {
		if c.dir == "" {
			return name
		}
		return b.show(join(b.projectDir(c, in), name))
	}
	tree, how := in.elsewhere, " (updated)"
	if in.wipes {
		how = " (removed, then rebuilt)"
	}
	switch {
	case in.tree == "node_modules" && c.has("-g --global --global=true --location=global global"):
		tree, in.files = "the packages under the global prefix", ""
	case in.tree != "":
		tree = show(in.tree)
	}
	b.notes = append(b.notes, c.name+" replaces "+tree)
	b.writes = append(b.writes, tree+how)
	for name := range strings.FieldsSeq(in.files) {
		b.writes = append(b.writes, show(name))
	}
}

// projectDir is the nearest folder with a manifest, where an installer works.
func (b *binder) projectDir(c command, in installer) string {
	manifest := "pyproject.toml"
	if in.tree == "node_modules" {
		manifest = "package.json"
	}
	for _, dir := range b.upwards(c.dir) {
		if c.has("--prefix -C") || b.regular(join(dir, manifest)) != nil {
			return dir
		}
	}
	return c.dir
}

func (b *binder) redirect(p shell.Part) {
	switch {
	case p.Path == "":
		b.writes = append(b.writes, "a file with a computed name ("+p.Text+")")
	case !oneOf(p.Path, "/dev/null /dev/stdout /dev/stderr /dev/tty"):
		b.writes = append(b.writes, b.show(p.Path))
	}
}
