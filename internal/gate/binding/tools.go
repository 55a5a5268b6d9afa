package binding

import (
	"strings"
)

// A tool reads files that decide what it runs. Lists are separated by spaces.
type tool struct {
	names string
	files string // sought in the directory and its parents
	chdir string // options that name the directory
	named string // options that name a further file
	roots string // options that name the project, or its manifest
	// follow binds the files that one of the tool's files names.
	follow func(b *binder, c command, file string)
}

func tools() []tool {
	const (
		node   = "package.json .npmrc "
		python = "pyproject.toml setup.py setup.cfg "
		lists  = "-r --requirement --requirements -c --constraint --constraints "
	)
	return []tool{
		{names: "npm npx", files: node + "package-lock.json npm-shrinkwrap.json",
			roots: "--prefix -C -w --workspace", named: "--userconfig --globalconfig", follow: (*binder).nodeFile},
		{names: "pnpm pnpx", files: node + "pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs",
			chdir: "-C --dir", roots: "--prefix", named: "--pnpmfile", follow: (*binder).nodeFile},
		{names: "yarn yarnpkg", files: node + "yarn.lock .yarnrc .yarnrc.yml",
			chdir: "--cwd", named: "--use-yarnrc", follow: (*binder).nodeFile},
		{names: "bun bunx", files: node + "bun.lock bun.lockb bunfig.toml",
			chdir: "--cwd", named: "-c --config --preload", follow: (*binder).nodeFile},
		{names: "make gmake", files: "GNUmakefile makefile Makefile",
			chdir: "-C --directory", named: "-f --file --makefile", follow: (*binder).makeIncludes},
		{names: "just", files: "justfile Justfile .justfile",
			roots: "-d --working-directory", named: "-f --justfile", follow: (*binder).justImports},
		{names: "cargo", files: "Cargo.toml Cargo.lock build.rs .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml",
			chdir: "-C", roots: "--manifest-path --path", named: "--config"},
		{names: "go", files: "go.mod go.sum go.work go.work.sum",
			chdir: "-C", named: "-modfile --modfile -overlay --overlay"},
		{names: "pip", files: python + "pylock.toml",
			roots: "-e --editable", named: lists, follow: (*binder).requirements},
		{names: "uv uvx", files: python + "uv.lock uv.toml .python-version", chdir: "--directory",
			roots: "--project -e --editable", named: lists + "--with-requirements --config-file", follow: (*binder).requirements},
		{names: "poetry", files: python + "poetry.lock poetry.toml", chdir: "-C --directory", roots: "-P --project"},
		{names: "bundle bundler", files: "Gemfile Gemfile.lock gems.rb gems.locked .bundle/config", roots: "--gemfile"},
		{names: "gradle gradlew", files: "build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle.properties gradle.lockfile " +
			"gradle/libs.versions.toml gradle/wrapper/gradle-wrapper.properties gradle/wrapper/gradle-wrapper.jar",
			roots: "-p --project-dir", named: "-b --build-file -c --settings-file -I --init-script"},
		{names: "mvn mvnw", files: "pom.xml .mvn/maven.config .mvn/jvm.config .mvn/extensions.xml " +
			".mvn/wrapper/maven-wrapper.properties .mvn/wrapper/maven-wrapper.jar",
			roots: "-f --file", named: "-s --settings"},
	}
}

func (b *binder) tool(c command) {
	for _, t := range tools() {
		if oneOf(c.name, t.names) {
			b.project(b.moved(c, t.chdir), t)
		}
	}
}

// moved returns the command in the directory that its options name.
func (b *binder) moved(c command, options string) command {
	for _, dir := range c.values(options) {
		c.dir = join(c.dir, dir)
		b.directory(c.dir)
	}
	return c
}

func (b *binder) project(c command, t tool) {
	bind := func(file string) {
		b.file(file)
		if t.follow != nil && file != "" {
			t.follow(b, c, file)
		}
	}
	roots, named := c.values(t.roots), c.values(t.named)
	if oneOf(c.name, "pip uv") && c.has("install sync compile") {
		for _, operand := range c.operands() {
			operand, _, _ = strings.Cut(operand, "[")
			if b.regular(join(c.dir, operand)) != nil {
				named = append(named, operand)
			} else if strings.HasPrefix(operand, ".") || strings.Contains(operand, "/") && !strings.Contains(operand, ":") {
				roots = append(roots, operand)
			}
		}
	}
	for _, name := range named {
		bind(join(c.dir, name))
	}
	for _, root := range append(roots, ".") {
		dir := join(c.dir, root)
		if b.regular(dir) != nil {
			bind(dir)
			dir = parent(dir)
		}
		for _, dir := range b.upwards(dir) {
			for name := range strings.FieldsSeq(t.files) {
				bind(join(dir, name))
			}
		}
	}
	b.installer(c)
}
