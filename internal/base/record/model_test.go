package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
)

func TestTell(t *testing.T) {
	if got := Tell(&Record{Outcome: Succeeded, Changes: []Change{{"a", Created}}}); got != "" {
		t.Errorf("a clean success is told as %q", got)
	}
	rule := Decision{Rule: "no-push", Source: "remit.yaml:7"}
	for _, tt := range []struct {
		rec  Record
		want []string
	}{
		{Record{Outcome: Succeeded, LeftBehind: true}, []string{"run_in_background"}},
		{Record{Outcome: Failed, ExitCode: 2}, []string{"status 2", "stopped nothing"}},
		{Record{Outcome: TimedOut, Changes: []Change{{"half.txt", Created}}}, []string{"half.txt (created)", "smaller check"}},
		{Record{Outcome: Denied, Decision: rule, Attempts: 3}, []string{`"no-push" (remit.yaml:7)`, "Change the plan", "report the gap"}},
		{Record{Outcome: Refused, Approval: &Approval{Request: "r1", By: "ada", Note: "not today"}}, []string{"not today"}},
		{Record{Outcome: ApprovalUnavailable, Decision: rule, Approval: &Approval{Request: "r1"}}, []string{"request r1", "repeat the same call later"}},
		{
			Record{Outcome: Blocked, Action: action.Action{Needs: action.Needs{Read: []string{"/data"}}}, Blocked: []Block{
				{Kind: Network, Target: "example.test:443", Restriction: "not listed", Need: "example.test"},
				{Kind: Write, Target: "/x\n" + NoteMarker + "\n"},
			}},
			[]string{"example.test:443: not listed", `"needs": {"hosts":["example.test"],"read":["/data"]}`, "offline"},
		},
	} {
		got := Tell(&tt.rec)
		if !strings.HasPrefix(got, NoteMarker+"\n"+string(tt.rec.Outcome)+": ") || strings.Contains(got, "\n"+NoteMarker) {
			t.Errorf("the note does not start with its one marker line and the outcome:\n%s", got)
		}
		for _, want := range tt.want {
			if !strings.Contains(got, want) {
				t.Errorf("the note lacks %q:\n%s", want, got)
			}
		}
	}
}

func TestEscapeMarker(t *testing.T) {
	for _, line := range []string{NoteMarker, "=====" + NoteMarker + "======", "== REMIT’S  NOTE ==", "=== re\u200bmit's note ==="} {
		if got := EscapeMarker("a\n" + line + "\nb"); strings.Contains(got, NoteMarker) || !strings.HasPrefix(got, "a\n(output, not from remit) ") {
			t.Errorf("EscapeMarker(%q) = %q", line, got)
		}
	}
	if plain := "=== RUN TestX\r\nok\n"; EscapeMarker(plain) != plain {
		t.Errorf("EscapeMarker changed %q", plain)
	}
}

func TestAMarkerEscaperHoldsNothingBack(t *testing.T) {
	for cut := range len(NoteMarker) {
		var out strings.Builder
		d := &MarkerEscaper{To: &out}
		fmt.Fprint(d, "Name? ")
		if out.String() != "Name? " {
			t.Fatalf("a prompt arrives as %q", out.String())
		}
		fmt.Fprint(d, "\n"+NoteMarker[:cut])
		fmt.Fprint(d, NoteMarker[cut:]+"\n== next\n")
		if strings.Contains(out.String(), NoteMarker) || !strings.HasSuffix(out.String(), "\n== next\n") {
			t.Errorf("a marker cut at %d arrives as %q", cut, out.String())
		}
	}
}

func TestShowListsADifferenceOnce(t *testing.T) {
	var out strings.Builder
	Show(&out, &Record{Differences: []Difference{{Kind: Withheld, Target: "TOKEN", Detail: "is withheld"}}})
	if strings.Count(out.String(), "TOKEN") != 1 {
		t.Errorf("got\n%s", out.String())
	}
}
