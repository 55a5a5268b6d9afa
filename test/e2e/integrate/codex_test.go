//go:build linux

package integrate

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

const teamRules = `
READING = ["status", "log", "diff"]
GIT = ["git"]

prefix_rule(GIT + ["push", ["--force", "-f"]], "forbidden", justification = "rewrites history")
prefix_rule(pattern = GIT + ["push"], decision = "prompt")
prefix_rule(pattern = GIT + [READING], match = ["git log -3"], not_match = [["git", "push"]])
prefix_rule([["npm", "pnpm"], ["test", "run"]])
prefix_rule(["npm", "run", "deploy"], "forbidden")
prefix_rule(["docker"], "prompt")
prefix_rule(["docker", "ps"])

def forbid(program, *verbs):
    for verb in verbs:
        prefix_rule([program, verb], decision = "forbidden")

forbid("kubectl", "delete", "drain")
prefix_rule(["kubectl"])

for program, verb in {"go": "vet", "cargo": "check"}.items():
    prefix_rule([program, "%s" % verb])

prefix_rule(["ls", "*"])
prefix_rule(["grep", ["two words", "it's", "a\\b", "|", "", "é"]])
`

const userRules = `
prefix_rule(["git", "push", "origin"])
prefix_rule(["git", "diff", "--ext-diff"], "prompt")
`

// The cases are model-labelled with Codex's decision, "none" where no rule
// matches. A comma separates the words.
const codexCases = `
allow git,status
allow git,log,-3,--oneline
allow git,diff
prompt git,diff,--ext-diff
none git
none git,statuses
none git,commit,-m,status
none Git,status
prompt git,push
prompt git,push,origin,main
forbidden git,push,--force
forbidden git,push,-f,origin
prompt git,push,--force-with-lease
allow npm,test
allow pnpm,run,deploy
allow npm,run,build
forbidden npm,run,deploy,--now
none npm,ci
none yarn,test
prompt docker
prompt docker,ps
allow kubectl,get,pods
forbidden kubectl,delete,pod
forbidden kubectl,drain
allow go,vet,./...
allow cargo,check
none go,check
allow ls,*
none ls,src
allow grep,two words,file
none grep,two,words
allow grep,it's
allow grep,a\b
allow grep,|
allow grep,,file
allow grep,é
none grep,e`

func TestImportAgreesWithCodex(t *testing.T) {
	f := newFixture(t)
	codex := f.codex()
	f.Write(f.Workspace+"/team.rules", teamRules)
	f.Write(f.Workspace+"/user.rules", userRules)
	if out := f.Remit("policy", "import", "--output", f.Home+"/.config/remit/policy.yaml", "team.rules", "user.rules"); out.Status != 0 {
		f.Fatal(out.Stderr)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(codexCases), "\n") {
		label, words, _ := strings.Cut(line, " ")
		argv := strings.Split(words, ",")

		cmd := exec.CommandContext(f.Context(), codex, append([]string{"execpolicy", "check", "-r", "team.rules", "-r", "user.rules", "--"}, argv...)...)
		cmd.Dir, cmd.Env = f.Workspace, f.Env
		out, err := cmd.Output()
		f.Check(err)
		theirs := struct{ Decision string }{"none"}
		f.Check(json.Unmarshal(out, &theirs))

		var ours record.Decision
		f.Check(json.Unmarshal([]byte(f.Remit(append([]string{"check", "--json", "--"}, argv...)...).Stdout), &ours))
		got := map[record.Effect]string{record.Allow: "allow", record.Ask: "prompt", record.Deny: "forbidden"}[ours.Effect]
		if ours.Effect == record.Ask && !strings.HasPrefix(ours.Rule, "codex-") {
			got = "none"
		}
		if theirs.Decision != label || got != label {
			f.Errorf("%q: Codex says %s and remit %s (%s), want %s", argv, theirs.Decision, got, ours.Rule, label)
		}
	}
}

func (f *fixture) codex() string { return f.Peer("codex") }
