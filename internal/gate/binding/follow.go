package binding

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/remit/remit/internal/policy/shell"
)

// directives lists what follows one of the keywords at the start of a line.
func (b *binder) directives(file, keywords string) (names []string) {
	text := strings.ReplaceAll(b.text(file), "\\\n", " ")
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && oneOf(fields[0], keywords) {
			for _, field := range fields[1:] {
				if !strings.ContainsAny(field, "$*?()=") {
					names = append(names, strings.Trim(field, `"'`))
				}
			}
		}
	}
	return names
}

func (b *binder) makeIncludes(c command, file string) {
	if resolved, _ := b.locate(file); b.first("make", c.dir, resolved) {
		for _, name := range b.directives(file, "include -include sinclude") {
			b.makeIncludes(c, join(c.dir, name))
		}
	}
	b.file(file)
}

func (b *binder) justImports(c command, file string) {
	if resolved, _ := b.locate(file); b.first("just", resolved) {
		for _, name := range b.directives(file, "import import?") {
			b.justImports(c, join(parent(file), name))
		}
	}
	b.file(file)
}

// requirements follows the -r, -c and -e lines of a requirements file.
func (b *binder) requirements(c command, file string) {
	b.file(file)
	resolved, _ := b.locate(file)
	if oneOf(path.Ext(file), ".toml .lock .py .cfg .whl .gz .zip") || !b.first("requirements", c.dir, resolved) {
		return
	}
	for text := range strings.Lines(strings.ReplaceAll(b.text(file), "\\\n", "")) {
		var line command
		text, _, _ = strings.Cut(text, "#")
		for field := range strings.FieldsSeq(text) {
			line.args = append(line.args, shell.Word{Text: strings.Trim(field, `"'`)})
		}
		for _, name := range line.values("-r --requirement -c --constraint") {
			b.requirements(c, join(parent(file), name))
		}
		for _, operand := range line.operands() {
			if dir, _, _ := strings.Cut(operand, "["); dir == "." || strings.HasPrefix(dir, ".") && b.regular(join(c.dir, dir)) == nil {
				for _, name := range []string{"pyproject.toml", "setup.py", "setup.cfg"} {
					b.file(join(c.dir, dir+"/"+name))
				}
			}
		}
	}
}

func (b *binder) nodeFile(c command, file string) {
	switch path.Base(file) {
	case ".yarnrc", ".yarnrc.yml":
		for _, name := range b.directives(file, `yarn-path "yarn-path" yarnPath: "yarnPath":`) {
			b.file(join(parent(file), name))
		}
	case "package.json":
		b.packageScripts(c, file)
	}
}

// packageScripts binds what the scripts that a command may invoke name.
func (b *binder) packageScripts(c command, file string) {
	var manifest, scripts map[string]json.RawMessage // a struct would also match "Scripts"
	if json.Unmarshal([]byte(b.text(file)), &manifest) != nil || json.Unmarshal(manifest["scripts"], &scripts) != nil {
		return // the tool finds no scripts either
	}
	invoked := c.operands()
	if c.has("t tst") {
		invoked = append(invoked, "test")
	}
	if _, ok := installerOf(c); ok && !ignoresScripts(c) {
		invoked = append(invoked, "install", "prepare", "prepublish", "dependencies")
	}
	if c.has("pack publish") {
		invoked = append(invoked, "pack", "prepare", "prepublishOnly")
	}
	if _, ok := scripts["start"]; !ok && c.has("start") {
		b.file(join(parent(file), "server.js"))
	}
	dir, _ := b.locate(parent(file))
	for _, name := range invoked {
		for _, name := range []string{"pre" + name, name, "post" + name} {
			var script string
			if json.Unmarshal(scripts[name], &script) != nil || !b.first("script", dir, name) {
				continue
			}
			parts, err := shell.Analyze([]string{"sh", "-c", script}, shell.Env{Dir: dir, Home: c.getenv("HOME"), Path: c.getenv("PATH")})
			if err != nil {
				b.err = fmt.Errorf("script %q in %q: %w", name, b.show(file), err)
			}
			b.parts(parts, true)
		}
	}
}
