package policy

import (
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
)

// Within returns the policy for a task that may change only dir, a folder in the
// workspace. Both must be free of links. The rules mean the same files as before.
func (p *Policy) Within(dir string) *Policy {
	narrowed := *p
	narrowed.within = dir
	return &narrowed
}

// outsideTaskFolder reports whether path, which is free of links, lies in the rest of a narrowed workspace.
func (p *Policy) outsideTaskFolder(path string) bool {
	return p.within != "" && fspath.Within(path, p.base.workspace) && !fspath.Within(path, p.within)
}

// denyOutsideTaskFolder is the verdict on a change to such a path, which no grant can lift.
func (p *Policy) denyOutsideTaskFolder() verdict {
	return verdict{Effect: record.Deny, Rule: "folder", Source: builtIn, Reason: "this task may change only " + p.within}
}
