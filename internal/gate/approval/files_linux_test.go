package approval

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
)

// released is a workspace grant as the first release stored it, in releasedName.
const released = `{"version":1,"id":"0a","state":"granted","session":"old","workspace":"/w","created":"2026-01-01T00:00:00Z",
"key":"sha256:k","action":{"argv":["a"],"cwd":"/w","digest":"d"},"decision":{"effect":"ask"},"bound":null,"scopes":["workspace"],"scope":"workspace"}`

const releasedName = "k/0a.grant-6b1e2764a0ee"

func (d *desk) put(name, text string) {
	d.Helper()
	path := filepath.Join(d.folder(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		d.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) bearing() (ids []string) {
	d.Helper()
	if err := d.locked(func(f files) error {
		requests, err := f.bearingOn(&d.asked)
		for _, r := range requests {
			ids = append(ids, r.ID)
		}
		return err
	}); err != nil {
		d.Fatal(err)
	}
	return ids
}

func TestAReleasedGrantStillOpens(t *testing.T) {
	d := newDesk(t)
	d.clock = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	d.put(releasedName, released)
	d.put(releasedName+"~", "a stray file")
	if r, err := d.Get("0a"); err != nil || r.State != Granted {
		t.Fatalf("got %+v, %v", r, err)
	}
	d.claim(Granted)
	d.claim(Granted)
	if _, err := d.Revoke("0a"); err != nil {
		t.Fatal(err)
	}
	d.claim(Pending)
	if all, warnings, err := d.List(); len(all) != 2 || warnings != nil || err != nil {
		t.Errorf("the list is %v, %v, %v", all, warnings, err)
	}
}

func TestAClaimReadsOnlyWhatBearsOnIt(t *testing.T) {
	d := newDesk(t)
	for i := range 3 {
		d.asked.Session, d.asked.Action.Digest = "s", "d"
		d.grant(Answer{Scope: Once})
		d.claim(Granted)
		d.asked.Session = fmt.Sprint("other", i)
		d.grant(Answer{})
		d.asked.Action.Digest = fmt.Sprint("other", i)
		d.asked.Bound = []action.Fact{{Kind: action.File, Name: "x", Sum: fmt.Sprint(i)}}
		d.grant(Answer{Scope: Workspace})
	}
	lastGrant := d.claim(Granted)
	d.asked.Session, d.asked.Action.Digest, d.asked.Bound = "s", "d", nil
	own := d.claim(Pending)
	if got := strings.Join(d.bearing(), " "); got != lastGrant.ID+" "+own.ID || strings.Join(own.Changed, "") != "x is gone" {
		t.Errorf("read %s, want %s and %s; changed: %q", got, lastGrant.ID, own.ID, own.Changed)
	}
}

func TestAWholeIDIsLookedForInOneFolder(t *testing.T) {
	d := newDesk(t)
	id := d.claim(Pending).ID
	// Whatever looks in every folder stumbles on this one.
	if err := os.Symlink("loop", filepath.Join(d.folder(), "loop")); err != nil {
		t.Fatal(err)
	}
	other := OpenStore(d.dir, brokenRules{})
	if _, err := other.Get(id[1:]); err == nil || !strings.Contains(err.Error(), "loop") {
		t.Errorf("a shortened ID gives %v", err)
	}
	if _, err := other.Answer(id, Answer{Scope: Once}); err != nil {
		t.Error(err)
	}
	if _, err := other.Revoke(id); err != nil {
		t.Error(err)
	}
}

func TestPruningKeepsTheIndexInStep(t *testing.T) {
	d := newDesk(t)
	d.claim(Pending)
	d.put(indexFolder+"/.remit-0.tmp", "half written")
	d.clock = d.clock.Add(2 * keptFor)
	if err := os.Remove(filepath.Join(d.folder(), "pruned")); err != nil {
		t.Fatal(err)
	}
	kept := d.claim(Pending)
	if links, err := os.ReadDir(filepath.Join(d.folder(), indexFolder)); len(links) != 1 || links[0].Name() != kept.ID {
		t.Errorf("the index holds %v, %v; want %s", links, err, kept.ID)
	}
}

// FuzzRequestFile wants a grant only from a file that says so of this very
// action, and nothing but plain text when the file is shown.
func FuzzRequestFile(f *testing.F) {
	for _, change := range [][2]string{{"", ""}, {`"d"`, `"e"`}, {`"/w"`, `"/\u001b"`}, {`:"workspace"}`, `:"session"}`}, {`"bound":null`, `"expires":"2020-01-01T00:00:00Z"`}} {
		f.Add(strings.Replace(released, change[0], change[1], 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := newDesk(t)
		d.put(releasedName, text)
		r, err := d.Peek(d.asked)
		if err != nil {
			if !strings.Contains(err.Error(), releasedName) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		var said struct {
			State, Session, Workspace, Scope string
			Expires                          time.Time
			Action                           struct{ Digest string }
		}
		covers := json.Unmarshal([]byte(text), &said) == nil && said.State == "granted" && said.Workspace == "/w" && said.Action.Digest == "d" &&
			(said.Scope == "workspace" || said.Session == "s" && (said.Scope == "once" || said.Scope == "session")) &&
			(said.Expires.IsZero() || said.Expires.After(d.clock))
		if covers != (r.State == Granted) {
			t.Fatalf("the claim is %s", r.State)
		}
		if r, err = d.Get("0a"); err != nil {
			t.Fatal(err)
		}
		var shown strings.Builder
		DescribeAfar(&shown, r)
		if strings.ContainsFunc(strings.ReplaceAll(shown.String(), "\n", "")+r.Line(), func(c rune) bool { return c < ' ' || c > '~' }) {
			t.Fatalf("shown as %q and %q", &shown, r.Line())
		}
	})
}

// BenchmarkClaim meets a grant among the spent ones of the same command.
func BenchmarkClaim(b *testing.B) {
	for _, count := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			d := newDesk(b)
			d.put(releasedName, released)
			for i := range count {
				id := fmt.Sprint(i + 1)
				d.put("k/"+id+".grant-none", strings.NewReplacer("0a", id, "granted", "used").Replace(released))
			}
			d.claim(Granted)
			for b.Loop() {
				d.claim(Granted)
			}
		})
	}
}
