package hook

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox/layout"
)

// file holds a native file tool to the rules and, as no sandbox does, to the layout.
func (h *Hook) file(ctx context.Context, call *Call, a action.Action) (Answer, error) {
	for _, key := range []string{"file_path", "notebook_path", "path"} {
		// The CLI trims a path, and would then open another than was judged.
		path := call.fields.text(key)
		if path != strings.Trim(strings.TrimSpace(path), "\ufeff") {
			return Answer{}, fmt.Errorf("%s starts or ends with white space: use a shell command", key)
		}
	}
	d, err := h.Gate.Check(a)
	if err != nil {
		return Answer{}, err
	}
	route, err := fspath.Follow(a.Tool.Subject)
	if err != nil {
		return Answer{}, err
	}
	path, writes := route.Path, a.Tool.Kind == "edit"
	own := (call.isNote(path) || !writes && fspath.WithinAny(path, h.folders.Own)) && (d.ByDefault || d.Effect == record.Allow)
	if d.Effect == record.Deny && !own {
		return h.permit(ctx, call, a, d)
	}
	zone, err := h.restriction(route, writes)
	switch {
	case err != nil:
		return Answer{}, err
	case own && !zone.Guarded() && !call.isNote(path):
		return answerOf(record.Decision{Effect: record.Allow, Rule: "own-file", Source: builtIn, Reason: "it is a skill's file, or this session's output"}), nil
	case own && !zone.Guarded():
		return Answer{Reason: "remit: the file is Claude Code's own, so its permissions decide"}, nil
	case zone.Why == "":
		return h.askOrPermit(ctx, call, a, d)
	case d.Effect == record.Allow && call.Tool == "Read" && zone.Grantable(path) && h.Gate.Policy.OpensRead(path):
		return answerOf(d), nil
	case d.Effect != record.Ask || !zone.Grantable(path):
		return h.block(a, path, zone, writes)
	}
	return h.outside(ctx, call, a, path, writes)
}

// outside judges a path that a yes would open as a need, which an administrator can cap.
func (h *Hook) outside(ctx context.Context, call *Call, a action.Action, path string, writes bool) (Answer, error) {
	if writes {
		a.Needs.Write = []string{path}
	} else {
		a.Needs.Read = []string{path}
	}
	d, err := h.Gate.Check(a)
	if err != nil {
		return Answer{}, err
	}
	if d.Effect != record.Deny {
		// Some paths, such as a policy in force, stay closed even then.
		files, _, err := h.Gate.Reach(a)
		if err != nil {
			return Answer{}, err
		}
		zone := files.At(path)
		if zone.Access == layout.Hidden || writes && zone.Access != layout.Writable && !zone.Grantable(path) {
			return h.block(a, path, zone, writes)
		}
	}
	return h.askOrPermit(ctx, call, a, d)
}

// restriction returns the zone that would stop a confined command, or one without a Why.
func (h *Hook) restriction(route fspath.Route, writes bool) (layout.Zone, error) {
	path := route.Path
	isProcOrDev := func(path string) bool {
		return fspath.WithinAny(path, []string{"/proc", "/dev"}) && !fspath.Within(path, h.Gate.Workspace)
	}
	if isProcOrDev(path) || slices.ContainsFunc(route.Links, func(link fspath.Link) bool { return isProcOrDev(link.Path) }) {
		return layout.Zone{Access: layout.Hidden, Why: "/proc and /dev would be Claude Code's own; a shell command has private ones"}, nil
	}
	files, _, err := h.Gate.Reach(action.Action{})
	if err != nil {
		return layout.Zone{}, err
	}
	if writes {
		return writeRestriction(files, path)
	}
	zone := files.At(path)
	if unseen(zone) {
		return explained(zone), nil
	}
	return layout.Zone{}, nil
}

func unseen(z layout.Zone) bool {
	return z.Access != layout.ReadOnly && z.Access != layout.Writable && z.Access != layout.Protected
}

func writeRestriction(files *layout.Layout, path string) (layout.Zone, error) {
	zone, err := files.ForChange(path)
	switch {
	case err != nil:
		return layout.Zone{}, err
	case zone.Access != layout.Writable:
		return explained(zone), nil
	case files.Pinned(path):
		return layout.Zone{Access: layout.Protected, Why: "it leads to a protected path"}, nil
	}
	return layout.Zone{}, nil
}

func explained(zone layout.Zone) layout.Zone {
	if zone.Why == "" {
		zone.Why = "it is outside the sandbox's folders"
	}
	return zone
}

func (h *Hook) block(a action.Action, path string, zone layout.Zone, writes bool) (Answer, error) {
	block := record.Block{Kind: record.Read, Target: path, Restriction: zone.Why, Count: 1}
	if writes {
		block.Kind = record.Write
	}
	reason := fmt.Sprintf("remit: blocked by the sandbox's limits: %s %.300s: %s. Do the work without it, or report the gap.", block.Kind, path, zone.Why)
	if zone.Grantable(path) {
		block.Need = path
		reason += fmt.Sprintf(" To ask for it, use the Bash tool with the first line %s{%q: [PATH]}, for a path that exists. Or the person can open it to every tool: remit allow --%[2]s PATH", needsLine, block.Kind)
	}
	if writes && zone.Holds {
		reason += " To propose the change, make it with a shell command: it is then held for the person."
	}
	_, err := h.Gate.Block(a, block)
	return Answer{Effect: record.Deny, Reason: safetext.Line(reason)}, err
}

// isNote reports whether path is where Claude Code keeps its plans, or the project's memory.
func (c *Call) isNote(path string) bool {
	project, err := fspath.Resolve(filepath.Dir(c.Transcript))
	if err != nil || !filepath.IsAbs(c.Transcript) || filepath.Base(filepath.Dir(project)) != "projects" {
		return false
	}
	return filepath.Ext(path) == ".md" && fspath.WithinAny(path, []string{filepath.Join(project, "memory"), filepath.Join(project, "..", "..", "plans")})
}
