//go:build linux

package integrate

import (
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// newShop makes a Node project whose remote is served on the loopback, and returns that host.
func (f *fixture) newShop() (host string) {
	git, err := exec.LookPath("git")
	f.Check(err)
	remote := httptest.NewServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.Outside, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"},
	})
	f.Cleanup(remote.Close)
	for name, text := range map[string]string{
		"package.json": `{"name": "shop", "version": "1.0.0", "scripts": {"test": "node test.js"}}`,
		"src/total.js": "module.exports = (a, b) => a - b\n",
		"test.js":      "require('assert').equal(require('./src/total')(2, 3), 5); console.log('passed')\n",
		"server.js":    "require('http').createServer((_, w) => { w.end('total ' + require('./src/total')(1, 2), () => process.exit()) }).listen(8321, '127.0.0.1')\n",
		"env.sh":       "export SHOP_MODE=test\n",
		".gitignore":   "build\n.claude\ndeploy.sh\nremit.yaml\n",
	} {
		f.Write(f.Workspace+"/"+name, text)
	}
	f.Unconfined("git init -q --bare ../outside/shop.git; git init -q; git add .; git commit -qm start; git push -q ../outside/shop.git main; git remote add origin " + remote.URL + "/shop.git")
	return remote.Listener.Addr().String()
}

// workingDay is all but the push. Unless a step is about a failure, it wants no note from remit.
func (f *fixture) workingDay() []e2e.ToolStep {
	run := func(script string, want ...string) e2e.ToolStep {
		return e2e.ShellStep(script, append(want, "!remit's note", "!remit:", "!Exit code")...)
	}
	return []e2e.ToolStep{
		run("ls -la", "package.json"),
		run("git status --short --branch && git log --oneline -5", "start"),
		e2e.ReadStep(f.Workspace+"/package.json", "shop"),
		run("find . -name '*.js' -not -path './.git/*' | sort | xargs wc -l", "src/total.js"),
		run("grep -rn total --include='*.js' . | head", "server.js"),
		run("sed -n 1,20p src/total.js", "a - b"),
		run(`node -p "require('./package.json').scripts.test"`, "node test.js"),
		e2e.ToolCall("ToolSearch", `{"query": "select:TaskStop", "max_results": 1}`, "!remit"),
		run(`cd "$(git rev-parse --show-toplevel)" && for f in src/*.js; do head -1 "$f"; done`, "module.exports"),
		run("git checkout -b fix-total", "fix-total"),

		e2e.ShellStep("npm test", "AssertionError", "The sandbox stopped nothing"),
		e2e.ReadStep(f.Workspace+"/src/total.js", "a - b"),
		e2e.ToolCall("Edit", fmt.Sprintf(`{"file_path": "%s/src/total.js", "old_string": "a - b", "new_string": "a + b"}`, f.Workspace), "updated"),
		run("source env.sh && npm test 2>&1 | tail -5; echo $SHOP_MODE", "passed\ntest"),
		run("mkdir -p docs build && cp src/total.js build/"),
		writeStep(f.Workspace+"/docs/notes.md", "# Totals\n", "created"),
		run("cat >> docs/notes.md <<'EOF'\nThey add up | now.\nEOF"),
		run("sed -i 's/Totals/Sums/' docs/notes.md && awk 'NR == 1' docs/notes.md", "# Sums"),
		run("git mv env.sh docs/env.sh && chmod +x docs/env.sh"),
		run("cd src"),

		run("pwd; node --check total.js; cd ..", f.Workspace+"/src"),
		run("git diff > /tmp/work.patch"),
		run("grep -c . /tmp/work.patch && tar czf build/docs.tgz docs"),
		e2e.ToolCall("Bash", `{"command": "node server.js", "run_in_background": true}`, "background"),
		run("curl -sS --retry 60 --retry-all-errors --retry-delay 1 http://127.0.0.1:8321/", "total 3"),
		run("rm -rf build"),
		run("git stash -u && git stash pop", "Dropped"),
		run("git diff --stat", "total.js"),
		run("git add -A"),
		run("git commit -m \"$(cat <<'EOF'\nAdd the total's parts\n\nThey were subtracted.\nEOF\n)\"", "Add the total's parts"),

		run("echo scratch >> test.js && git restore test.js"),
		run("echo More. >> docs/notes.md && git commit -qa --amend --no-edit"),
		run("git switch -q main && echo shop > README && git add README && git commit -qm readme && git switch -q -"),
		run("git rebase main", "Successfully"),
		run("git tag v1 && git branch -vv", "fix-total"),
		run("npm test --silent", "passed"),
		run("git show --stat HEAD | tail -4", "docs/notes.md"),
		run("git status", "working tree clean"),
	}
}

func TestAWorkingDayUnderTheDefaults(t *testing.T) {
	f := newFixture(t)
	needs := `# remit needs: {"hosts":["` + f.newShop() + `"]}`
	f.wantOneQuestion(append(f.workingDay(),
		e2e.ShellStep("git push -u origin fix-total", needs),
		e2e.ShellStep(needs+"\ngit push -u origin fix-total", "new branch", "!The sandbox stopped"),
	), "extra hosts")
}

func TestAWorkingDayUnderTheStarter(t *testing.T) {
	f := newFixture(t)
	f.newShop()
	f.WantSaid(f.Remit("policy", "init"), 0)
	f.WantSaid(f.Remit("policy", "trust"), 0)
	f.wantOneQuestion(append(f.workingDay(),
		e2e.ShellStep("git push -u origin fix-total", "new branch", "!The sandbox stopped"),
		e2e.ShellStep("git status -sb", "fix-total...origin/fix-total"),
	), "git push *")
}

func (f *fixture) wantOneQuestion(steps []e2e.ToolStep, about string) {
	check := f.ScriptSteps(steps...)
	prompts := f.attend(f.hookedClaude("--permission-mode=default"), func(hookedPrompt) bool { return true })
	check()
	if len(steps) != 40 || len(prompts) != 1 {
		f.Fatalf("%d steps took these questions, want 40 and one: %v", len(steps), prompts)
	}
	f.WantTexts("the question", fmt.Sprint(prompts[0]), "git push", about)
	f.WantTexts("the remote", f.Unconfined("git -C ../outside/shop.git log --oneline fix-total"), "Add the total's parts", "readme")
}
