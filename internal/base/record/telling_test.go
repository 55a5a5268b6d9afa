package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
)

func summaryOf(r *Record) string {
	r.Next = Advise(r)
	var out strings.Builder
	Summary(&out, r)
	return out.String()
}

func TestSummaryOfABlockedRun(t *testing.T) {
	got := summaryOf(&Record{
		ID: "ID", Outcome: Blocked, ExitCode: 1, Allowable: true, Action: action.Action{Argv: []string{"npm", "ci"}},
		Blocked: []Block{
			{Kind: Network, Target: "registry.example.test:443", Restriction: "not in sandbox.hosts", Count: 3, Need: "registry.example.test:443"},
			{Kind: Write, Target: "/opt/x", Restriction: "outside the workspace", Count: 1, Need: "/opt"},
		},
		Changes: []Change{{".git/index", Modified}, {".gitignore", Created}, {"sub/.git/HEAD", Deleted}},
	})
	const want = `remit: blocked network registry.example.test:443 (3 times): not in sandbox.hosts
remit: blocked write /opt/x: outside the workspace
remit: the command exited with status 1; what the sandbox blocked may or may not be the cause
remit: changed already: .gitignore (created); 2 paths in .git
remit: next: if it needs that, allow it for the session and run it again: remit allow --host registry.example.test:443 --write /opt && remit run -- npm ci
remit:       or ask for this command alone: remit run --need-host registry.example.test:443 --need-write /opt -- npm ci
remit:       check the changed files before you run it again: nothing was rolled back
remit: details: remit show ID
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTheLikelyCauseLeads(t *testing.T) {
	r := &Record{
		Outcome: Blocked, Action: action.FromScript("cat ~/data/set.csv"),
		Blocked: []Block{
			{Kind: Network, Target: "192.0.2.1:123"}, {Kind: Read, Target: "/h/.toolrc", Need: "/h/.toolrc"},
			{Kind: Network, Target: "a.example.test:443", Need: "a.example.test:443"},
		},
		Differences: []Difference{{Kind: NoServer, Target: "localhost:9"}, {Kind: Masked, Target: "/h/data/set.csv"}},
	}
	var got []string
	for _, f := range findings(r) {
		got = append(got, f.target())
	}
	if want := "/h/data/set.csv a.example.test:443 /h/.toolrc 192.0.2.1:123 localhost:9"; strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuietOutcomes(t *testing.T) {
	for _, outcome := range []Outcome{Succeeded, Failed, Interrupted} {
		r := &Record{Outcome: outcome, Changes: []Change{{"a", Created}}}
		if got := summaryOf(r); got != "" || r.Next != nil {
			t.Errorf("%s: got %q and %q", outcome, got, r.Next)
		}
	}
	if got := summaryOf(&Record{Outcome: Error, Error: "no\nprogram"}); got != "remit: no\\nprogram\n" {
		t.Errorf("error: got %q", got)
	}
}

func TestSummaryAdvises(t *testing.T) {
	for want, r := range map[string]*Record{
		"raise sandbox.limits.timeout":  {Outcome: TimedOut, Blocked: []Block{{Kind: Limit, Target: "timeout"}}},
		"raise sandbox.limits.memory":   {Outcome: Blocked, Blocked: []Block{{Kind: Limit, Target: "memory"}}},
		"or added policy entry":         {Outcome: Succeeded, Blocked: []Block{{Kind: Read, Target: "/w/.env"}}},
		`change rule "push" (p.yaml:3)`: {Outcome: Denied, Decision: Decision{Rule: "push", Source: "p.yaml:3"}},
		"`remit approve R`":             {Outcome: ApprovalUnavailable, Approval: &Approval{Request: "R"}},
		"change the plan":               {Outcome: Denied, Attempts: 3},
		"puts them back in part":        {Outcome: TimedOut, Changes: []Change{{"a", Created}}, Undo: &Undo{Status: "partial"}},
		"ask the person who refused":    {Outcome: Refused},
	} {
		if got := summaryOf(r); strings.Count(got, want) != 1 {
			t.Errorf("want %q once in\n%s", want, got)
		}
	}
}

func TestTellingIsSafeAndBounded(t *testing.T) {
	const odd = "\x1b[2J\n\u202e"
	r := &Record{ID: odd, Outcome: Blocked, Session: odd, Signal: odd, BlockedOmitted: 7, Action: action.FromScript(odd)}
	for i := range 100 {
		name := fmt.Sprint(odd, i)
		r.Blocked = append(r.Blocked, Block{Kind: Write, Target: name, Restriction: odd, Need: name})
		r.Changes = append(r.Changes, Change{name, Created})
		r.Quarantined = append(r.Quarantined, Quarantined{name, odd})
	}
	summary := summaryOf(r)
	if lines := strings.Count(summary, "\n"); lines > 21 || strings.Count(summary, "95 more") != 2 || strings.Count(summary, "remit: ") != lines {
		t.Errorf("the summary is\n%s", summary)
	}
	var show, table strings.Builder
	Show(&show, r)
	Table(&table, []*Record{r, r})
	if strings.Count(show.String(), `\u202e99`) != 4 || strings.Count(table.String(), "\n") != 3 {
		t.Errorf("got\n%s\n%s", &show, &table)
	}
	if all := summary + show.String() + table.String() + strings.Join(r.Next, ""); strings.ContainsAny(all, "\x1b\u202e") {
		t.Errorf("unsafe output: %q", all)
	}
}
