package home

// In these tables a final * matches any ending.

// plainVariables pass in unless they hold a URL with credentials.
var plainVariables = []string{
	// Terminal, language and user.
	"PATH", "SHELL", "TERM", "COLORTERM", "COLUMNS", "LINES",
	"LANG", "LANGUAGE", "TZ", "USER", "LOGNAME", "CI",
	"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
	"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	"NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "DO_NOT_TRACK",
	"GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CONFIG_NOSYSTEM", "GIT_EDITOR", "GIT_PAGER", "GIT_TERMINAL_PROMPT",

	// C and its relatives.
	"CC", "CXX", "FC", "AR", "AS", "LD", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS",
	"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH",
	"PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "CMAKE_PREFIX_PATH", "CMAKE_GENERATOR",
	"CMAKE_BUILD_TYPE", "CMAKE_BUILD_PARALLEL_LEVEL", "SOURCE_DATE_EPOCH",

	// Go.
	"GOOS", "GOARCH", "GOAMD64", "GOARM", "GOARM64", "GO386", "GO111MODULE", "GOFLAGS", "GOTOOLCHAIN",
	"GOEXPERIMENT", "GODEBUG", "GOFIPS140", "GOMAXPROCS", "GOMEMLIMIT", "GOGC", "GOTRACEBACK", "GOWORK",
	"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE", "GOVCS", "CGO_*",

	// Rust.
	"RUSTFLAGS", "RUSTDOCFLAGS", "RUST_BACKTRACE", "RUST_LOG", "RUST_TEST_THREADS", "RUSTUP_TOOLCHAIN",
	"RUSTUP_AUTO_INSTALL", "CARGO_BUILD_JOBS", "CARGO_BUILD_TARGET", "CARGO_INCREMENTAL",
	"CARGO_NET_OFFLINE", "CARGO_TERM_COLOR", "CARGO_PROFILE_*",

	// JavaScript, Python and Ruby.
	"NODE_ENV", "NODE_PATH", "NVM_BIN", "NVM_INC",
	"COREPACK_ENABLE_AUTO_PIN", "COREPACK_ENABLE_DOWNLOAD_PROMPT",
	"PYTHONPATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED", "PYTHONIOENCODING",
	"PYTHONUTF8", "PYTHONWARNINGS", "PYENV_VERSION", "CONDA_DEFAULT_ENV",
	"PIP_DISABLE_PIP_VERSION_CHECK", "PIP_DEFAULT_TIMEOUT", "PIP_NO_INDEX", "RBENV_VERSION",
}

// addressVariables name registries. They pass in unless they hold credentials,
// even in an address without a scheme.
var addressVariables = []string{
	"GOPROXY", "GOSUMDB", "NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
	"RUSTUP_DIST_SERVER",
}

// pathVariables pass in, and the toolchain or certificates they name are readable.
var pathVariables = []string{
	"GOROOT", "GOENV_ROOT", "RUSTUP_HOME", "JAVA_HOME", "DOTNET_ROOT", "RBENV_ROOT",
	"PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PYTHON_INSTALL_DIR",
	"NVM_DIR", "VOLTA_HOME", "FNM_DIR", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
	"NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
}

// npmSettings carry over from .npmrc, as do the registries and cafile.
var npmSettings = []string{
	"audit", "fund", "offline", "prefer-offline", "ignore-scripts", "engine-strict", "legacy-peer-deps",
	"save-exact", "save-prefix", "package-lock", "loglevel", "progress", "strict-ssl",
	"before", "min-release-age", "fetch-retries", "fetch-timeout",
	"fetch-retry-factor", "fetch-retry-mintimeout", "fetch-retry-maxtimeout",
}
