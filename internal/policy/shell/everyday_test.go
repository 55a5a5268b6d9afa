package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func mayRun(parts []Part, name string) bool {
	return slices.ContainsFunc(parts, func(p Part) bool {
		return slices.ContainsFunc(append(p.Aliases, p.Argv), func(argv []Word) bool { return len(argv) > 0 && argv[0].mayBe(name) })
	})
}

func TestIndirectCommandsAreSeen(t *testing.T) {
	env := Env{Dir: t.TempDir(), Path: "/nowhere"}
	for link, target := range map[string]string{"l": "/nowhere/rm", "k": "l", "e": "/nowhere/env", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(env.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, script := range []string{
		`GIT_PAGER="rm x" git log`, `export EDITOR='rm x'`, `env GIT_SSH_COMMAND=rm git fetch`, `LESSOPEN='|rm %s' less`,
		`GOFLAGS=-exec=rm go test`, `go test -exec rm`, `git -c pager.log=rm log`, `git rebase -xrm`, `tar --to-command=rm -x`,
		`GIT_CONFIG_KEY_0=core.pager GIT_CONFIG_VALUE_0=rm git log`, `parallel rm ::: x`, `parallel -j 2 'rm {}'`,
		`parallel ::: 'rm x'`, `fd -x rm`, `uv -q run rm`, `hyperfine 'rm x'`, `./l`, `./k`, `./e rm`, `./loop`, `PATH=.:$PATH l`,
		`hash -p /bin/rm z; z`, `exec -a rm busybox x`, `coreutils --coreutils-prog=rm`,
		`ln -s /bin/rm m; ./m`, `cp /bin/rm m; mv m n; ./n`, `cat /bin/rm >m; ./m`, `cp "$(which rm)" m; ./m`,
	} {
		if parts := analyzeScript(t, script, env); !mayRun(parts, "rm") {
			t.Errorf("%q: no rm in %+v", script, parts)
		}
	}
}

func TestTemporaryPaths(t *testing.T) {
	for script, want := range map[string]string{
		`: >"$TMPDIR/x"`:                    "write:/tmp/x",
		`: >${TMPDIR:-/y}/x.$$`:             "write:/tmp/x.0",
		`: >"$(pwd)/x"`:                     "write:/ws/x",
		`t=$(mktemp); : >$t`:                "mktemp write:/tmp/tmp.XXXXXXXXXX",
		`d=$(mktemp -d); : >"$d/../../x"`:   "mktemp,-d write:/x",
		`d=$(mktemp -d); : >"$d/$u"`:        "mktemp,-d write:",
		`TMPDIR=/etc; t=$(mktemp); : >"$t"`: "mktemp write:",
		`t=$(mktemp -p /etc); : >"$t"`:      "mktemp,-p,/etc write:",
		`mktemp() { :; }; : >"$(mktemp)"`:   "write:",
		`"$(mktemp)rm"`:                     "mktemp unknown:",
	} {
		if got := summary(analyzeScript(t, script, testEnv())); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestPlainSpelling(t *testing.T) {
	for script, want := range map[string]string{
		`git --no-pager -C s log -1`: "git,log,-1", `git -c core.pager=cat log`: "git,log", `npm -s test`: "npm,test",
		`git --paginate log`: "", `git -c core.hooksPath=x log`: "", `git -C $d log`: "", `./git -P log`: "./git,log",
	} {
		parts := analyzeScript(t, script, testEnv())
		if got := spell(parts[len(parts)-1].Plain); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestInertSettings(t *testing.T) {
	for script, want := range map[string]bool{
		`GOFLAGS=-count=1 a`: false, `GIT_EDITOR=true a`: false, `unset PAGER; a`: false, `NODE_OPTIONS=--no-warnings a`: false,
		`GOFLAGS='-v -overlay=x' a`: true, `NODE_OPTIONS='-r x' a`: true, `GOWORK=x a`: true,
	} {
		parts := analyzeScript(t, script, testEnv())
		if last := parts[len(parts)-1]; (last.Doubt != "") != want || hasUnknown(parts) {
			t.Errorf("%q: %+v", script, parts)
		}
	}
}

func TestWorkWithoutTextIsCounted(t *testing.T) {
	for _, script := range []string{
		"set -- " + strings.Repeat("a ", 10_000) + strings.Repeat("\n:", 1000),
		"echo" + strings.Repeat(" {1..255}{1..255}", 5000),
		"find" + strings.Repeat(` "$x" -a`, 10_000),
	} {
		if _, err := Analyze(bashArgv(script), testEnv()); !errors.Is(err, errTooLarge) {
			t.Errorf("%.30q: got %v", script, err)
		}
	}
}
