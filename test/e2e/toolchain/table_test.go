//go:build linux && tools

package toolchain

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A row is a tool's everyday job. Outside, it uses the package first, and has
// second in its cache. Inside it goes on with second, offline, and then outside again.
type row struct {
	// path is put first on PATH. In it and in the scripts, $TOOLS holds the tools.
	path                   string
	outside, inside, again string
}

const (
	npmrc     = `printf "registry=$URL/npm/\n${URL#http:}/npm/:_authToken=hunter2\naudit=false\n" > ~/.npmrc; echo '{"name": "app"}' > package.json; `
	useSecond = `; node -e 'require("first"); require("second")'`
	pipConf   = `mkdir -p ~/.config/pip; printf "[global]\nindex-url = $URL/pypi\ndisable-pip-version-check = true\n" > ~/.config/pip/pip.conf; `
	pom       = `pom() { echo "<project><modelVersion>4.0.0</modelVersion><parent><groupId>test.example</groupId><artifactId>$1</artifactId>
		<version>1.0.0</version></parent><artifactId>app</artifactId><name>\${text}</name></project>" > pom.xml; }; `
	// version makes a program that says which of a manager's versions it is.
	version = `version() { mkdir -p $1; printf "#!/bin/sh\necho hello from $3\n" > $1/$2; chmod +x $1/$2; }; `
)

var rows = map[string]row{
	"npm": {"", npmrc + "npm i first second; npm rm second", "npm i --offline second" + useSecond, "npm ci --offline" + useSecond},
	"pnpm": {"$TOOLS/js/node_modules/.bin", npmrc + "pnpm add first second; pnpm rm second",
		"pnpm add --offline second" + useSecond + "; rm -r node_modules; pnpm i --offline", "pnpm rm second; pnpm add --offline second" + useSecond},
	"yarn 1": {"$TOOLS/yarn1/node_modules/.bin", npmrc + `echo "registry \"$URL/npm/\"
disable-self-update-check true" > ~/.yarnrc; yarn add first second; rm -r node_modules`,
		"yarn --offline" + useSecond, "yarn check --integrity --offline" + useSecond},
	"yarn 4": {"$TOOLS/js/node_modules/.bin", `echo '{"name": "app"}' > package.json; printf "npmRegistryServer: $URL/npm
npmAuthToken: hunter2\nenableTelemetry: false\nunsafeHttpWhitelist: [127.0.0.1]\n" > ~/.yarnrc.yml; yarn add first second; rm .pnp.cjs`,
		"yarn; yarn " + useSecond[2:], "yarn --immutable; yarn " + useSecond[2:]},
	"bun": {"$TOOLS/js/node_modules/@oven/bun-linux-x64/bin", npmrc + "bun add first second; rm -r node_modules",
		`bun install --frozen-lockfile; bun -e 'require("second")'`, "bun install --frozen-lockfile" + useSecond},
	"corepack": {"$TOOLS/corepack/node_modules/.bin", `mkdir -p $HOME/pack/pnpm; cp -r $TOOLS/js/node_modules/pnpm ~/pack/pnpm/10.0.0; cd ~/pack
		echo '{"locator": {"name": "pnpm", "reference": "10.0.0"}, "bin": {"pnpm": "bin/pnpm.cjs"}, "hash": "sha1.0"}' > pnpm/10.0.0/.corepack
		tar czf ../pack.tgz pnpm/10.0.0; corepack install -g ../pack.tgz; cd -; echo '{"scripts": {"a": "echo hello from second"}}' > package.json`,
		"COREPACK_ENABLE_AUTO_PIN=0 pnpm a", "COREPACK_ENABLE_AUTO_PIN=0 pnpm a"},
	"Playwright": {"", `ln -s $TOOLS/js/node_modules .; browser=$(node -p 'require("playwright-core").chromium.executablePath()')
		mkdir -p ${browser%/*} ~/.cache/ms-playwright/mcp-chrome; echo hunter2 > ~/.cache/ms-playwright/mcp-chrome/Cookies
		printf '#!/bin/sh\nexec chromium --host-resolver-rules="MAP * ~NOTFOUND" "$@"' > $browser; chmod +x $browser
		echo 'const b = await (await import("playwright-core")).chromium.launch({channel: "chromium"}), page = await b.newPage()
		await page.setContent("<p>hello from second"); console.log(await page.innerText("p")); await b.close()' > a.mjs; node a.mjs`, "node a.mjs", "node a.mjs"},

	// pip cannot install from its cache alone, so it shows that the cache and the settings are there.
	"pip": {"", pipConf + "python3 -m venv .venv; .venv/bin/pip install first; .venv/bin/pip download -d wheels second; mkdir -p ~/.cache/pip/wheels; touch ~/.cache/pip/wheels/a-1-py3-none-any.whl",
		". .venv/bin/activate; pip config list | grep /pypi; pip cache list | grep a-1; pip install --no-index -f wheels second; python -c 'import first, second'",
		".venv/bin/pip check; .venv/bin/python -c 'import second'"},
	"uv": {"$TOOLS/conda/bin", `mkdir -p ~/.config/uv; echo "index-url = '$URL/pypi'" > ~/.config/uv/uv.toml; uv init --bare --name app; uv add first second; uv remove second`,
		"uv add --offline second; uv run --offline python -c 'import first, second'", "uv sync --offline --locked; uv run --offline python -c 'import second'"},
	"conda": {"$TOOLS/conda/bin", `printf "channels: [$URL/conda]\nnumber_channel_notices: 0\nnotify_outdated_conda: false\nsolver: classic\n" > ~/.condarc
		mkdir -p ~/miniconda3/conda-meta; touch ~/miniconda3/conda-meta/history
		echo "channel_alias: https://me:hunter2@conda.example.test" > ~/miniconda3/.condarc; conda create -qy -n named first second; conda create -qy -p ./env first`,
		"conda list -n named | grep first; conda install -qy --offline -p ./env second; cat env/second", "conda list -p ./env | grep second; cat env/second"},
	"pre-commit": {"$TOOLS/conda/bin", `git init -q ~/hooks; cd ~/hooks; printf '#!/bin/sh\necho hello from second' > hello; chmod +x hello
		echo '[{id: hello, name: hello, entry: hello, language: script, verbose: true, always_run: true}]' > .pre-commit-hooks.yaml
		git add .; git commit -qm hook; git tag v1; cd -; echo "repos: [{repo: $HOME/hooks, rev: v1, hooks: [{id: hello}]}]" > .pre-commit-config.yaml
		git add .; pre-commit install --install-hooks; rm -rf ~/hooks`, "git commit -m inside", "git commit --allow-empty -m outside"},

	"Maven": {"", pom + `mkdir ~/.m2; echo "<settings><servers><server><id>m</id><password>hunter2</password></server></servers>
		<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>$URL/maven</url></mirror></mirrors></settings>" > ~/.m2/settings.xml
		pom second; mvn -q validate; pom first; mvn -q validate`, pom + "pom second; mvn -o validate", "mvn -o validate"},
	"Gradle": {"$TOOLS/conda/bin", `mkdir ~/.gradle; printf "repo=$URL/maven\nrepoPassword=hunter2\norg.gradle.daemon=false\n" > ~/.gradle/gradle.properties; touch settings.gradle
		echo 'plugins { id "java" }; repositories { maven { url = repo; allowInsecureProtocol = true } }; dependencies { implementation "test.example:second:1.0.0" }' > build.gradle
		mkdir -p src/main/java; echo 'class A { public static void main(String[] a) { System.out.println("hello from second"); } }' > src/main/java/A.java
		gradle -q compileJava; rm -r build`, "gradle --offline -q build; java -cp build/libs/*.jar A", "gradle --offline -q build; java -cp build/libs/*.jar A"},

	// The pin lies in the folder above the workspace, and differs from the default.
	"rbenv": {"$HOME/.rbenv/shims", version + `version ~/.rbenv/versions/1/bin ruby first; version ~/.rbenv/versions/2/bin ruby second
		rbenv global 1; rbenv rehash; cd ..; rbenv local 2`, "ruby", "ruby"},
	"fnm": {"$TOOLS/conda/bin", version + `cd ~/.local/share/; version fnm/node-versions/v1.0.0/installation/bin node first
		version fnm/node-versions/v2.0.0/installation/bin node second; mkdir fnm/node-versions/v2.0.0/installation/etc
		echo _authToken=hunter2 > fnm/node-versions/v2.0.0/installation/etc/npmrc; fnm default 1; echo 2 > ~/work/.node-version`,
		`eval "$(fnm env --shell bash --version-file-strategy recursive)"; fnm use; node`,
		`eval "$(fnm env --shell bash --version-file-strategy recursive)"; fnm use; node`},
	"mise": {"$HOME/.local/share/mise/shims:$TOOLS/conda/bin", version + `cd ~/.local/share; version mise/installs/node/1.0.0/bin node first
		version mise/installs/node/2.0.0/bin node second; mkdir ~/.config/mise; cd ~/work
		printf '[tools]\nnode = "1.0.0"\n[env]\nKEY = "hunter2"\n' > ~/.config/mise/config.toml; printf '[tools]\nnode = "2.0.0"\n' > mise.toml
		printf '[env]\nA = "needs trust"\n' > app/mise.toml; mise trust; cd app; mise trust; mise reshim`, "node; mise env | grep 'needs trust'", "node"},
}

func TestTable(t *testing.T) {
	tools := os.Getenv("REMIT_E2E_TOOLS")
	for name, r := range rows {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Workspace = f.Home + "/work/app"
			f.Check(os.MkdirAll(f.Workspace, 0o755))
			site := serveSite(f)
			// Java takes the home from the account, which the tests' user lacks.
			f.Env = append(f.Env, "TOOLS="+tools, "URL="+site.URL, "JAVA_TOOL_OPTIONS=-Duser.home="+f.Home, "MISE_OFFLINE=1",
				"CONDA_ROOT_PREFIX="+f.Home+"/miniconda3")
			if r.path != "" {
				f.PrependPath(strings.NewReplacer("$TOOLS", tools, "$HOME", f.Home).Replace(r.path))
			}
			f.Unconfined("git init -q; mkdir -p ~/.local/share; " + r.outside)
			site.Close()

			before := homeFiles(f)
			f.JustWorks(r.inside, "hello from second")
			if out := f.Remit("run", "-c", "env; grep -rs hunter2 ~"); strings.Contains(out.Stdout, "hunter2") {
				t.Errorf("a secret shows: %.500s", out.Stdout)
			}
			for path, now := range homeFiles(f) {
				if before[path] != now {
					t.Errorf("the host's %s has changed", path)
				}
			}
			if out := f.Unconfined("exec 2>&1; " + r.again); !strings.Contains(out, "hello from second") {
				t.Errorf("outside again: %s", out)
			}
		})
	}
}

func serveSite(f *fixture) *httptest.Server {
	root := f.Outside + "/site"
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		path := filepath.Join(root, req.URL.Path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path += "/index.html"
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		http.ServeFile(w, req, path)
	}))
	f.Cleanup(site.Close)
	script, err := filepath.Abs("testdata/site.py")
	f.Check(err)
	f.Unconfined("python3 -I " + script + " " + root + " " + site.URL)
	return site
}

// homeFiles fingerprints the home, but for the workspace and remit's own folders.
func homeFiles(f *fixture) map[string]string {
	files := f.Fingerprints([]string{"."})
	maps.DeleteFunc(files, func(path, state string) bool {
		return state[0] == 'd' || strings.Contains(path, "/remit/") || strings.HasPrefix(path, f.Workspace)
	})
	return files
}
