package egress

import (
	"errors"
	"syscall"
	"testing"
)

func TestForbidBeatsTheList(t *testing.T) {
	for forbidden, wantResolved := range map[string]bool{"a.example.test:443": false, "203.0.113.9:443": true} {
		f := newFixture(t, nil, "*")
		f.config.Forbid = func(hostport string, resolved bool) string {
			if hostport == forbidden && resolved == wantResolved {
				return "a rule"
			}
			return ""
		}
		if _, err := f.Open(t.Context(), f.dest("a.example.test", 443)); !errors.Is(err, ErrBlocked) || len(f.dialled) > 0 {
			t.Fatalf("%s: got %v after %d dials", forbidden, err, len(f.dialled))
		}
		if b := <-f.blocks; b.Restriction != "a rule" || b.Need != "" {
			t.Errorf("%s: got %+v", forbidden, b)
		}
	}
}

func TestRecheckCutsOnlyWhatIsForbiddenNow(t *testing.T) {
	f := newFixture(t, nil, "*")
	accept := f.listenAsServer()
	cut, _ := f.connect("a.example.test", 22), accept()
	kept, server := f.connect("b.example.test", 22), accept()
	f.config.Forbid = func(hostport string, _ bool) string {
		return map[string]string{"a.example.test:22": "a rule"}[hostport]
	}
	f.Recheck()
	if _, err := cut.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the forbidden link gave %v", err)
	}
	send(kept, "still here")
	expect(t, server, "still here")
}
