package home

// systemFolders are never a home to mask, nor a toolchain to show whole.
var systemFolders = []string{
	"/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/media", "/mnt", "/opt", "/proc",
	"/run", "/sbin", "/srv", "/sys", "/tmp", "/usr", "/usr/bin", "/usr/games", "/usr/lib", "/usr/lib64",
	"/usr/local", "/usr/local/bin", "/usr/sbin", "/usr/share", "/var", "/var/lib", "/var/run", "/var/tmp",
}

// toolchainFolders, relative to the home, hold programs and no credentials.
var toolchainFolders = []string{
	".rustup", ".cargo/bin",
	"sdk", "go/bin", ".goenv", ".gvm",
	".nvm", ".volta", ".fnm", ".nodenv", ".bun/bin", ".bun/install/global", ".deno/bin",
	".local/share/fnm", ".local/share/pnpm/global",
	".pyenv", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx", ".local/share/pipx",
	".local/share/pypoetry/venv",
	"miniconda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda/envs",
	".pixi/bin", ".pixi/envs",
	".rbenv", ".rubies", ".rvm/rubies", ".rvm/gems",
	".sdkman/candidates", ".jdks", ".jenv",
	".ghcup", ".elan", ".opam", ".juliaup",
	".asdf", ".tool-versions", ".local/share/mise",
	".local/bin", ".local/lib",
}

// sharedFolders, relative to the home, mix many programs' files. Only
// something inside them is ever shown.
var sharedFolders = []string{".cache", ".cargo", ".config", ".local", ".local/share", ".local/state"}

// secretFolders, relative to the home, are shown neither whole nor in part.
var secretFolders = []string{
	".ssh", ".gnupg", ".aws", ".kube", ".password-store", ".config/gh", ".config/gcloud",
	".local/share/keyrings", ".config/remit", ".local/state/remit", ".cache/remit",
}

// toolchainMarkers show that the folder above a bin is one toolchain.
var toolchainMarkers = []string{"go.env", "pyvenv.cfg", "conda-meta"}

// prefixFolders are what the programs in a bin may need from beside it.
var prefixFolders = []string{"lib", "lib64", "libexec", "include", "share"}
