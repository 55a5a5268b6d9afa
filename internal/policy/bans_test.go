package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/layout"
)

func TestBansAgreeWithTheRules(t *testing.T) {
	seed(t)
	workspace := newWorkspace(t)
	joined := func(names ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3), func(names []string) string { return strings.Join(names, "/") })
	}
	rapid.Check(t, func(r *rapid.T) {
		text := "rules:\n"
		for _, glob := range rapid.SliceOfN(joined("a", "b c", `b\ c`, "*", "**", "[ab]"), 1, 6).Draw(r, "globs") {
			text += fmt.Sprintf("- {edit: %q, decision: %s}\n", glob, rapid.SampledFrom([]string{"allow", "deny"}).Draw(r, "effect"))
		}
		p := mustParse(t, workspace, text)
		for _, name := range rapid.SliceOfN(joined("a", "b c", "d"), 8, 8).Draw(r, "paths") {
			matches := func(glob string) bool { return layout.Matches(glob, workspace+"/"+name) }
			banned := slices.ContainsFunc(p.Bans(Edit), func(b layout.Ban) bool { return matches(b.Pattern) && !slices.ContainsFunc(b.Except, matches) })
			if d := p.DecideAccess(Edit, name); banned != (d.Effect == record.Deny) {
				r.Fatalf("%s%s gets %s, but banned is %t", text, name, d.Effect, banned)
			}
		}
	})
}

func TestABanHoldsOnlyItsOwnExceptions(t *testing.T) {
	text := "rules:\n"
	for i := range 100 {
		text += fmt.Sprintf("- {edit: d%d, decision: deny}\n- {edit: d%[1]d/open, decision: allow}\n", i)
	}
	bans := mustParse(t, "/w", text).Bans(Edit)
	if first := bans[len(bans)-1]; len(bans) != 100 || !slices.Equal(first.Except, []string{"/w/d0/open"}) {
		t.Errorf("%d bans, of which the first rule's is %+v", len(bans), first)
	}
}
