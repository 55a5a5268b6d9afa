//go:build linux

package approval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/action"
)

type brokenRules struct{}

func (brokenRules) Add(string, []string, time.Time) error { return errors.New("read-only") }
func (brokenRules) Remove(string) error                   { return nil }

type desk struct {
	testing.TB
	*Store
	clock time.Time
	asked Request
}

func newDesk(t testing.TB) *desk {
	d := &desk{TB: t, Store: OpenStore(t.TempDir(), brokenRules{}), clock: time.Now()}
	d.now = func() time.Time { return d.clock }
	d.asked = Request{Session: "s", Workspace: "/w", Key: "sha256:k", Action: action.Action{Digest: "d"}, Scopes: Scopes()}
	return d
}

func (d *desk) claim(want State) *Request {
	d.Helper()
	r, err := d.Claim(d.asked)
	if err != nil || r.State != want {
		d.Fatalf("the claim gives %+v, %v; want %s", r, err, want)
	}
	return r
}

func (d *desk) grant(a Answer) {
	d.Helper()
	if _, err := d.Answer(d.claim(Pending).ID, a); err != nil {
		d.Fatal(err)
	}
}

func TestGrantsExpire(t *testing.T) {
	for _, c := range []struct {
		answer Answer
		life   time.Duration
	}{
		{Answer{Scope: Once}, time.Hour},
		{Answer{Scope: Session}, 24 * time.Hour},
		{Answer{Scope: Workspace, For: time.Minute}, time.Minute},
	} {
		d := newDesk(t)
		d.grant(c.answer)
		d.clock = d.clock.Add(c.life)
		d.claim(Pending)
		d.clock = d.clock.Add(-time.Second)
		d.claim(Granted)
	}
}

func TestNarrowerScopesEndAGrant(t *testing.T) {
	d := newDesk(t)
	d.grant(Answer{Scope: Workspace})
	d.claim(Granted)
	d.asked.Scopes = []Scope{Once}
	if _, err := d.Answer(d.claim(Pending).ID, Answer{Scope: Session}); err == nil {
		t.Error("a scope that is not on offer was granted")
	}
}

func TestReservedForAnAdministrator(t *testing.T) {
	d := newDesk(t)
	d.asked.AdminOnly = true
	id := d.claim(Pending).ID
	if _, err := d.Answer(id, Answer{Scope: Session}); err == nil || !strings.Contains(err.Error(), "for an administrator") {
		t.Errorf("a user's answer gives %v", err)
	}
	d.grant(Answer{Scope: Session, Admin: true})
	d.claim(Granted)

	// Another process believes only a file that root wrote.
	d.vouched = map[string]bool{}
	d.claim(map[bool]State{true: Granted, false: Pending}[os.Geteuid() == 0])
}

func TestAlwaysWithoutItsRuleIsNoGrant(t *testing.T) {
	d := newDesk(t)
	id := d.claim(Pending).ID
	if _, err := d.Answer(id, Answer{Scope: Always}); err == nil {
		t.Error("the failure to add the rule was lost")
	}
	if again := d.claim(Pending); again.ID != id {
		t.Errorf("request %s gave way to %s", id, again.ID)
	}
}

func TestDamageClosesTheGate(t *testing.T) {
	for text, want := range map[string]string{`{"version": 1, "id`: "remove it", `{"version": 2}`: "upgrade remit"} {
		d := newDesk(t)
		if err := os.WriteFile(filepath.Join(d.dir, "approvals", fileOf(d.claim(Pending))), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Claim(d.asked); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the claim gives %v", text, err)
		}
		if _, warnings, err := d.List(); len(warnings) != 1 || err != nil {
			t.Errorf("%s: the list gives %v, %v", text, warnings, err)
		}
	}
}

func TestLookAlikesAreShown(t *testing.T) {
	var out strings.Builder
	Describe(&out, &Request{Action: action.FromScript("np\u043c ci\r\x1b[2K" + strings.Repeat(" ", 500) + "; rm x\n  extra access | none")})
	for _, want := range []string{`| np\u043c ci\r\x1b[2K [500 blanks] ; rm x`, "               |   extra access | none", "shown as escapes"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %q", &out, want)
		}
	}
}

func TestNoTextLeavesItsColumn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		var out strings.Builder
		Describe(&out, &Request{Why: text, Action: action.Action{Script: text, Cwd: text}, Changed: []string{text}})
		for _, line := range strings.Split(strings.TrimSpace(out.String()), "\n")[1:] {
			if len(line) > 80 || line[15] != '|' && line[15] != '+' || strings.ContainsFunc(line, func(c rune) bool { return c < ' ' || c > '~' }) {
				t.Fatalf("the line %q", line)
			}
		}
	})
}

func TestRefusalWithATimeEnds(t *testing.T) {
	d := newDesk(t)
	answer, err := parseReply([]byte(`{"decision": "refuse", "for": "1h"}`), "")
	if err != nil {
		t.Fatal(err)
	}
	d.grant(answer)
	d.claim(Refused)
	d.clock = d.clock.Add(time.Hour)
	d.claim(Pending)
}

type silentApprover struct{}

func (silentApprover) Ask(context.Context, *Request) (Answer, error) { return Answer{}, ErrUnanswered }

func TestInterruptionIsNotSilence(t *testing.T) {
	d := newDesk(t)
	req := d.claim(Pending)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	// Whether the approver or the context is heard first is a matter of chance.
	for range 5000 {
		if err := d.Await(ctx, req, silentApprover{}, time.Time{}); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
}

func TestTypedAnswers(t *testing.T) {
	offered := []Scope{Once, Session}
	for line, want := range map[string]Answer{
		"y": {Scope: Once}, "O": {Scope: Once}, "session for 2d": {Scope: Session, For: 48 * time.Hour}, "no": {},
		"no 30m": {For: 30 * time.Minute},
	} {
		if got, err := parseTyped(line, offered, true); got != want || err != nil {
			t.Errorf("%q gives %+v, %v", line, got, err)
		}
	}
	for _, line := range []string{"", "always", "s", "once -1m", "once more please", "\x1b[0n"} {
		if got, err := parseTyped(line, offered, true); err == nil {
			t.Errorf("%q gives %+v", line, got)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"decision": "approve", "scope": "session", "for": "1h"}`)
	f.Add(`{"decision": "refuse"} {"decision": "approve"}`)
	f.Fuzz(func(t *testing.T, reply string) {
		answer, err := parseReply([]byte(reply), "id")
		if err == nil && answer.Scope != "" && !strings.Contains(strings.ToLower(reply), "approve") && !strings.Contains(reply, `\u`) {
			t.Errorf("%q grants %s", reply, answer.Scope)
		}
	})
}
