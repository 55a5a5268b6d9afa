package starter

// A tool is a language's toolchain or package manager.
type tool struct {
	name string
	// The project uses the tool if it holds one of markers and none of unless.
	markers, unless []string
	// Each command stands for itself with any further arguments.
	everyday, installs, publishes []string
	registries                    func(settings) []string
}

func lookingCommands() []string {
	return []string{"ls", "cat", "head", "tail", "wc", "grep", "rg", "find", "diff", "sort", "uniq", "cut", "stat", "which"}
}

func gitCommands() []string {
	return []string{"git status", "git diff", "git log", "git show", "git blame", "git ls-files", "git rev-parse", "git add", "git commit"}
}

func tools() []tool {
	pnpm, yarn := []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"}, []string{"yarn.lock", ".yarnrc.yml"}
	return []tool{{
		name:       "Go",
		markers:    []string{"go.mod", "go.work"},
		everyday:   []string{"go test", "go build", "go vet", "go fmt", "go list", "go doc", "gofmt"},
		installs:   []string{"go mod download", "go mod tidy", "go get", "go install"},
		registries: settings.goProxies,
	}, {
		name:       "npm",
		markers:    []string{"package.json"},
		unless:     append(pnpm, yarn...),
		everyday:   []string{"npm test", "npm run test", "npm run build", "npm run lint", "npm ls"},
		installs:   []string{"npm ci", "npm install", "npm i", "npm update"},
		publishes:  []string{"npm publish", "npm unpublish"},
		registries: settings.npmRegistries,
	}, {
		name:       "pnpm",
		markers:    pnpm,
		everyday:   []string{"pnpm test", "pnpm run test", "pnpm run build", "pnpm run lint", "pnpm list"},
		installs:   []string{"pnpm install", "pnpm i", "pnpm add", "pnpm update"},
		publishes:  []string{"pnpm publish"},
		registries: settings.npmRegistries,
	}, {
		name:       "Yarn",
		markers:    yarn,
		everyday:   []string{"yarn test", "yarn build", "yarn lint", "yarn run test", "yarn run build", "yarn run lint"},
		installs:   []string{"yarn install", "yarn add"},
		publishes:  []string{"yarn publish", "yarn npm publish"},
		registries: settings.yarnRegistries,
	}, {
		name:    "Python",
		markers: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"},
		// No allow follows PATH into the workspace, so a virtual environment is spelt out.
		everyday: []string{
			"pytest", "python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest",
			"ruff check", "ruff format", "mypy",
			".venv/bin/ruff check", ".venv/bin/mypy", ".venv/bin/python -m pytest", ".venv/bin/pytest",
		},
		installs: []string{
			"pip install", "pip3 install", "python -m pip install", "python3 -m pip install",
			"uv sync", "uv add", "uv pip install", "poetry install", "poetry add",
			".venv/bin/pip install", // Last, or "pip install" would match it and grant no needs.
		},
		publishes:  []string{"twine upload", "python -m twine upload", "python3 -m twine upload", "uv publish", "poetry publish"},
		registries: settings.pythonIndexes,
	}, {
		name:       "Rust",
		markers:    []string{"Cargo.toml"},
		everyday:   []string{"cargo test", "cargo build", "cargo check", "cargo clippy", "cargo fmt", "cargo doc"},
		installs:   []string{"cargo fetch", "cargo add", "cargo update", "cargo install"},
		publishes:  []string{"cargo publish", "cargo yank"},
		registries: settings.cargoRegistries,
	}}
}
