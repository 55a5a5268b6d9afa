package egress

import (
	"errors"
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
