package gate

import (
	"sync"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/layout"
)

// Hides returns a test for the paths whose contents the policy keeps from
// commands. If the sandbox cannot be worked out, it hides them all.
func (g *Gate) Hides() func(path string) bool {
	view := sync.OnceValues(func() (*layout.Layout, error) {
		spec, err := g.spec(g.place(action.Action{Argv: []string{"true"}}), action.Needs{}, Setup{ShowDotenv: true})
		return spec.Layout, err
	})
	return func(path string) bool {
		files, err := view()
		return err != nil || files.At(path).Access == layout.Hidden || g.Policy.DecideAccess(policy.Read, path).Effect == record.Deny
	}
}
