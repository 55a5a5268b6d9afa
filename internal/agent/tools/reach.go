package tools

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// stopUnreachable records a read that the sandbox does not show as blocked, so
// that nobody is asked for an approval that cannot help, and the model does not take the file for absent.
// It returns no record for any other.
func (s *Set) stopUnreachable(a action.Action) (*record.Record, error) {
	g := s.config.Gate
	// A deny is left to the gate, which names the rule.
	decision, err := g.Check(a)
	if err != nil || decision.Effect == record.Deny {
		return nil, err
	}
	block, err := s.restrictionOn(a.Tool.Subject)
	if err != nil || block.Restriction == "" {
		return nil, err
	}
	block.Kind, block.Count = record.Read, 1
	return g.Block(a, block)
}

// restrictionOn returns what keeps the agent's own program from reading a path, if anything does.
func (s *Set) restrictionOn(spelt string) (record.Block, error) {
	spelt = filepath.Clean(spelt)
	path, err := fspath.Resolve(spelt)
	if err != nil {
		return record.Block{}, err
	}
	switch workspace := s.config.Gate.Workspace; {
	case fspath.Within(spelt, workspace) && fspath.Within(path, workspace):
	case isProcessState(spelt) || isProcessState(path):
		return record.Block{Target: spelt, Restriction: "it would show the agent's runtime; a shell command has its own /proc and /dev"}, nil
	case s.isPlaced(spelt):
		return record.Block{}, nil
	case fspath.Within(path, home.Dir):
		return record.Block{Target: path, Restriction: s.homeRestriction(path)}, nil
	case fspath.WithinAny(path, s.config.Setup.Read):
		return record.Block{}, nil
	}
	files, _, err := s.config.Gate.Reach(action.Action{})
	if err != nil {
		return record.Block{}, err
	}
	block := record.Block{Target: path}
	if zone := files.At(path); zone.Access == layout.Hidden || zone.Withholds() {
		block.Restriction = zone.Why
		if zone.Grantable(path) {
			block.Need = path
		}
	} else if zone.Access == layout.Private && fspath.Within(path, "/tmp") {
		block.Restriction = "only commands share /tmp; print the file with one, or copy it to $REMIT_OUTPUT_DIR and read it there"
	}
	return block, nil
}

// isProcessState reports whether path shows its reader's own variables, memory or streams.
func isProcessState(path string) bool { return fspath.WithinAny(path, []string{"/proc", "/dev"}) }

// homeRestriction lets through only what commands have in [home.Dir] too.
func (s *Set) homeRestriction(path string) (restriction string) {
	for _, mount := range s.config.Setup.Mounts {
		if dir := filepath.Join(home.Dir, mount.Path); fspath.Within(path, dir) {
			// Links in a mount are not at this path on the host, so no rule has seen where they lead.
			if target, err := fspath.Resolve(mount.Host + strings.TrimPrefix(path, dir)); err != nil || !fspath.Within(target, mount.Host) {
				return "it is a link out of " + dir + "; read its target instead"
			}
			return ""
		}
	}
	return "that folder is private to each call, but for the logs, the outputs and the files placed there"
}

// isPlaced reports whether path is one of the session's injected files, or a folder of them.
func (s *Set) isPlaced(path string) bool {
	plan := home.Plan{Home: s.config.Gate.Home()}
	return slices.ContainsFunc(s.config.Setup.Files, func(file home.File) bool {
		// A folder of the home may be the user's, and hold more than what was placed in it.
		return plan.Locate(file) == path || strings.HasPrefix(path, home.Dir+"/") && fspath.Within(plan.Locate(file), path)
	})
}

// tellUnreachable differs from [record.Tell] in that a reading tool takes no needs.
func tellUnreachable(block record.Block) string {
	var r reply
	r.remark("%s: the sandbox does not show %.300s: %s", record.Blocked, block.Target, block.Restriction)
	choice := ""
	if block.Need != "" {
		choice = fmt.Sprintf(` read it with a Bash call that has "needs": {"read":[%.300q]} and a "why",`, block.Need)
	}
	r.remark("Do the work without it,%s or report the gap.", choice)
	return r.String()
}
