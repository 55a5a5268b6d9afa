package toolchain

// A tool is what one program keeps in the home. A path starts with ~ or with
// one of [folders], and may hold *.
type tool struct {
	name string
	// show is read-only inside, and holds no credentials.
	show []string
	// installs are the folders of single versions, shown with show. Their own settings are replaced by copies.
	installs []string
	// settings are copied without their secrets.
	settings []string
	// pins are settings that the tool also looks for in the folders above the workspace.
	pins   []string
	caches []cache
	// secrets lie among what is shown or cached, and are masked.
	secrets []string
}

// A cache lasts for each workspace, over the host's. A path with * means the first that exists, if any.
type cache struct {
	name, path string
	// setting names the key by which the tool's settings move it.
	setting string
	// cold leaves out the host's, which holds more than downloads.
	cold bool
}

// tools holds a row for each tool that remit knows.
var tools = []tool{
	{name: "any", caches: []cache{{name: "cache", path: "$XDG_CACHE_HOME", cold: true}},
		show: []string{"~/.local/lib/*.so*", "~/.local/lib/pkgconfig"}},

	// JavaScript.
	{name: "npm", settings: []string{"$npm_config_userconfig", "$XDG_CONFIG_HOME/husky/init.sh"}, show: []string{"~/.local/lib/node_modules"},
		caches: []cache{
			{name: "npm", path: "$npm_config_cache/_cacache"}, {name: "npx", path: "$npm_config_cache/_npx"},
			{name: "node-gyp", path: "$XDG_CACHE_HOME/node-gyp"},
		}},
	{name: "corepack", caches: []cache{{name: "corepack", path: "$COREPACK_HOME"}}},
	{name: "pnpm", settings: []string{pnpmSettings, "$XDG_CONFIG_HOME/pnpm/config.yaml"},
		show: []string{"$PNPM_HOME/global", "$PNPM_HOME/.tools", "$PNPM_HOME/nodejs", "$PNPM_HOME/nodejs_current"},
		caches: []cache{
			{name: pnpmStore, path: "$PNPM_HOME/store", setting: "store-dir"},
			{name: "pnpm", path: "$XDG_CACHE_HOME/pnpm", setting: "cache-dir"},
		}},
	{name: "yarn", pins: []string{".yarnrc", ".yarnrc.yml"}, show: []string{"$XDG_CONFIG_HOME/yarn/global", "~/.yarn/releases"},
		caches: []cache{{name: "yarn", path: "$YARN_CACHE_FOLDER", setting: "cache-folder"}, {name: "yarn-berry", path: "~/.yarn/berry"}}},
	{name: "bun", settings: []string{"~/.bunfig.toml", "$XDG_CONFIG_HOME/.bunfig.toml"}, show: []string{"$BUN_INSTALL/install/global"},
		caches: []cache{{name: "bun", path: "$BUN_INSTALL_CACHE_DIR"}}},
	{name: "Playwright", caches: []cache{{name: "playwright", path: "$PLAYWRIGHT_BROWSERS_PATH"}},
		secrets: []string{"$PLAYWRIGHT_BROWSERS_PATH/mcp-*", "$PLAYWRIGHT_BROWSERS_PATH/daemon*"}},

	// Python.
	{name: "pip", settings: []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf"}, show: []string{"~/.local/lib/python*"},
		caches: []cache{{name: "pip", path: "$PIP_CACHE_DIR", setting: "cache-dir"}}},
	{name: "pipx", show: []string{"~/.local/pipx/venvs", "~/.local/pipx/shared", "$XDG_DATA_HOME/pipx", "$XDG_DATA_HOME/pypoetry/venv"}},
	{name: "uv", settings: []string{"$XDG_CONFIG_HOME/uv/uv.toml", "$XDG_CONFIG_HOME/uv/.python-version"},
		show:   []string{"$UV_PYTHON_INSTALL_DIR", "$UV_TOOL_DIR"},
		caches: []cache{{name: "uv", path: "$UV_CACHE_DIR", setting: "cache-dir"}}},
	{name: "conda", settings: []string{"~/.condarc", "~/.conda/.condarc", "~/.conda/environments.txt", "$XDG_CONFIG_HOME/conda/.condarc", "~/.mambarc"},
		installs: []string{"~/miniconda*", "~/anaconda3", "~/miniforge3", "~/mambaforge", "~/micromamba", "~/.conda/envs/[^.]*"},
		show:     []string{"~/.pixi/envs"},
		caches: []cache{
			{name: "conda", path: "~/.conda/pkgs"}, {name: "conda-base", path: "~/[am]*conda*/pkgs"}, {name: "conda-forge", path: "~/m*forge*/pkgs"},
		}},
	{name: "pre-commit", caches: []cache{{name: "pre-commit", path: "$PRE_COMMIT_HOME"}}},

	// Go, Rust and Java.
	{name: "Go", settings: []string{"$GOENV"}, show: []string{"~/sdk/go*"},
		caches: []cache{
			{name: "go-mod", path: "$GOMODCACHE"}, {name: "go-sumdb", path: "$GOPATH/pkg/sumdb"}, {name: "go-build", path: "$GOCACHE"},
		}},
	{name: "Cargo", settings: []string{"$CARGO_HOME/config.toml", "$CARGO_HOME/config"}, pins: []string{".cargo/config.toml"},
		caches: []cache{{name: "cargo-registry", path: "$CARGO_HOME/registry"}, {name: "cargo-git", path: "$CARGO_HOME/git"}}},
	{name: "Maven", settings: []string{"~/.m2/settings.xml", "~/.m2/toolchains.xml"}, show: []string{"~/.m2/wrapper"},
		caches: []cache{{name: "maven", path: "~/.m2/repository", setting: "localRepository"}}},
	{name: "Gradle", settings: []string{"$GRADLE_USER_HOME/gradle.properties", "$GRADLE_USER_HOME/init.gradle*", "$GRADLE_USER_HOME/init.d/*"},
		caches: []cache{
			// Beside the downloads lie compiled build scripts, with whatever they spell out.
			{name: "gradle", path: "$GRADLE_USER_HOME/caches", cold: true}, {name: "gradle-modules", path: "$GRADLE_USER_HOME/caches/modules-2"},
			{name: "gradle-wrapper", path: "$GRADLE_USER_HOME/wrapper"}, {name: "gradle-jdks", path: "$GRADLE_USER_HOME/jdks"},
		}},

	// Version managers.
	{name: "rustup", show: []string{"$RUSTUP_HOME"}, pins: []string{"rust-toolchain", "rust-toolchain.toml"}},
	{name: "nvm", show: []string{"$NVM_DIR"}, installs: []string{"$NVM_DIR/versions/node/*"}, pins: []string{".nvmrc"}},
	{name: "fnm", show: []string{"$FNM_DIR", "~/.fnm"}, installs: []string{"$FNM_DIR/node-versions/*/installation"}, pins: []string{".node-version"}},
	{name: "Volta", show: []string{"$VOLTA_HOME"}, installs: []string{"$VOLTA_HOME/tools/image/node/*"}},
	{name: "nodenv", show: []string{"~/.nodenv"}, installs: []string{"~/.nodenv/versions/*"}},
	{name: "pyenv", show: []string{"$PYENV_ROOT"}, installs: []string{"$PYENV_ROOT/versions/*"}, pins: []string{".python-version"}},
	{name: "rbenv", show: []string{"$RBENV_ROOT", "~/.rubies", "~/.rvm/rubies", "~/.rvm/gems"}, pins: []string{".ruby-version"}},
	{name: "goenv", show: []string{"$GOENV_ROOT", "~/.gvm"}, pins: []string{".go-version"}},
	{name: "SDKMAN", show: []string{"~/.sdkman/candidates", "~/.jdks", "~/.jenv"}, installs: []string{"~/.sdkman/candidates/maven/*"},
		pins: []string{".java-version"}},
	{name: "asdf", show: []string{"$ASDF_DATA_DIR"}, installs: []string{"$ASDF_DATA_DIR/installs/*/*"},
		settings: []string{"~/.asdfrc"}, pins: []string{".tool-versions"}},
	{name: "mise", installs: []string{"$MISE_DATA_DIR/installs/*/*"},
		show:     []string{"$MISE_DATA_DIR", "$MISE_STATE_DIR/trusted-configs", "$MISE_STATE_DIR/ignored-configs"},
		settings: []string{"$MISE_CONFIG_DIR/*.toml", "$MISE_CONFIG_DIR/*.lock", "$MISE_CONFIG_DIR/conf.d/*.toml"},
		pins:     []string{"mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"}},
	{name: "others", show: []string{"~/.ghcup", "~/.elan", "~/.opam", "~/.juliaup"}},
}

// folders holds the variables that say where a tool keeps things, and their defaults.
var folders = map[string]string{
	"XDG_CONFIG_HOME": "~/.config", "XDG_CACHE_HOME": "~/.cache", "XDG_DATA_HOME": "~/.local/share", "XDG_STATE_HOME": "~/.local/state",

	"npm_config_userconfig": "~/.npmrc", "npm_config_cache": "~/.npm", "COREPACK_HOME": "$XDG_CACHE_HOME/node/corepack",
	"PNPM_HOME": "$XDG_DATA_HOME/pnpm", "YARN_CACHE_FOLDER": "$XDG_CACHE_HOME/yarn",
	"BUN_INSTALL": "~/.bun", "BUN_INSTALL_CACHE_DIR": "$BUN_INSTALL/install/cache",
	"PLAYWRIGHT_BROWSERS_PATH": "$XDG_CACHE_HOME/ms-playwright",

	"PIP_CONFIG_FILE": "$XDG_CONFIG_HOME/pip/pip.conf", "PIP_CACHE_DIR": "$XDG_CACHE_HOME/pip", "PRE_COMMIT_HOME": "$XDG_CACHE_HOME/pre-commit",
	"UV_CACHE_DIR": "$XDG_CACHE_HOME/uv", "UV_PYTHON_INSTALL_DIR": "$XDG_DATA_HOME/uv/python", "UV_TOOL_DIR": "$XDG_DATA_HOME/uv/tools",

	"GOENV": "$XDG_CONFIG_HOME/go/env", "GOPATH": "~/go", "GOBIN": "$GOPATH/bin", "GOMODCACHE": "$GOPATH/pkg/mod", "GOCACHE": "$XDG_CACHE_HOME/go-build",
	"CARGO_HOME": "~/.cargo", "GRADLE_USER_HOME": "~/.gradle",

	"RUSTUP_HOME": "~/.rustup", "NVM_DIR": "~/.nvm", "FNM_DIR": "$XDG_DATA_HOME/fnm", "VOLTA_HOME": "~/.volta", "PYENV_ROOT": "~/.pyenv",
	"RBENV_ROOT": "~/.rbenv", "GOENV_ROOT": "~/.goenv", "ASDF_DATA_DIR": "~/.asdf",
	"MISE_DATA_DIR": "$XDG_DATA_HOME/mise", "MISE_STATE_DIR": "$XDG_STATE_HOME/mise", "MISE_CONFIG_DIR": "$XDG_CONFIG_HOME/mise",
}

// installSettings are the settings that one installed version may have, relative to its folder.
var installSettings = []string{"etc/npmrc", ".npmrc", ".condarc", "condarc", ".mambarc", "pip.conf", "conf/settings.xml"}

// secretFolders, relative to the home, are shown neither whole nor in part.
var secretFolders = []string{
	".ssh", ".gnupg", ".aws", ".kube", ".password-store", ".config/gh", ".config/gcloud",
	".local/share/keyrings", ".config/remit", ".local/state/remit", ".cache/remit",
}
