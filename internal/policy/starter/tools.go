package starter

// A tool is a language's toolchain or package manager.
type tool struct {
	name string
	// The project uses the tool if it holds one of markers and none of unless.
	markers, unless []string
	// Each command stands for itself with any further arguments.
	installs, publishes []string
	registries          func(settings) []string
}

func tools() []tool {
	pnpm, yarn := []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"}, []string{"yarn.lock", ".yarnrc.yml"}
	return []tool{{
		name:       "Go",
		markers:    []string{"go.mod", "go.work"},
		installs:   []string{"go mod download", "go mod tidy", "go get", "go install"},
		registries: settings.goProxies,
	}, {
		name:       "npm",
		markers:    []string{"package.json"},
		unless:     append(pnpm, yarn...),
		installs:   []string{"npm ci", "npm install", "npx -y", "npx --yes", "npm i", "npm update"},
		publishes:  []string{"npm publish", "npm unpublish"},
		registries: settings.npmRegistries,
	}, {
		name:       "pnpm",
		markers:    pnpm,
		installs:   []string{"pnpm install", "pnpm i", "pnpm dlx", "pnpm add", "pnpm update"},
		publishes:  []string{"pnpm publish"},
		registries: settings.npmRegistries,
	}, {
		name:       "Yarn",
		markers:    yarn,
		installs:   []string{"yarn dlx", "yarn install", "yarn add"},
		publishes:  []string{"yarn publish", "yarn npm publish"},
		registries: settings.yarnRegistries,
	}, {
		name:    "Python",
		markers: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"},
		installs: []string{
			"pip install", "pip3 install", "python -m pip install", "python3 -m pip install",
			"uvx", "pipx run", "uv sync", "uv add", "uv pip install", "poetry install", "poetry add",
			".venv/bin/pip install", // Last, or "pip install" would match it and grant no needs.
		},
		publishes:  []string{"twine upload", "python -m twine upload", "python3 -m twine upload", "uv publish", "poetry publish"},
		registries: settings.pythonIndexes,
	}, {
		name:       "Rust",
		markers:    []string{"Cargo.toml"},
		installs:   []string{"cargo fetch", "cargo add", "cargo update", "cargo install"},
		publishes:  []string{"cargo publish", "cargo yank"},
		registries: settings.cargoRegistries,
	}}
}
