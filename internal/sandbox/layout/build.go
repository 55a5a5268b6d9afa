package layout

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// An Entry is an absolute path from the policy, and the file and line that name it.
type Entry struct{ Path, Source string }

// A Request is what a layout is built from.
type Request struct {
	// Workspace is free of symbolic links.
	Workspace string
	// Within, if set, is the one folder of Workspace that stays writable, and the layout's workspace.
	Within string
	// Homes are the real homes, free of symbolic links. Home takes the place of the first.
	Homes []string
	Home  Home
	// Own holds remit's state and caches, which no entry can expose.
	Own []string
	// Toolchains stay readable where a mask would cover them.
	Toolchains []string
	// Program is shown too, if it is an executable in the host's /tmp.
	Program string
	// GitDirs are the workspace's git folders that lie outside it.
	GitDirs []string
	// Fixed holds files that no entry can make writable: remit and its policies.
	Fixed []string

	Read, Write, Sockets []Entry
	// Protect holds doublestar patterns, and so does Hide.
	Protect []Entry
	Hide    []Ban
	Dotenv  Dotenv
	// Unreadable and Uneditable are deny rules, which act as Hide and Protect do.
	Unreadable, Uneditable []Ban

	// ReadOnly makes every writable place read-only.
	ReadOnly bool

	// Unprotected leaves out the built-in protections, for a workspace in which nothing ever runs on the host.
	Unprotected bool
	Git         GitFacts

	// Getenv finds the user's git configuration.
	Getenv func(string) string
}

// OwnDir holds what remit itself gives a command, such as a session's output
// folder. It is also the home of a user who has none.
const OwnDir = "/run/remit/home"

// The built-in restrictions.
const (
	whyOutside    = "outside the workspace and sandbox.write"
	whyHome       = "the real home is hidden"
	whyAmongTools = "it lies among your tools, and may hold a secret"
	whyTmp        = "the host's /tmp is hidden"
	whyRun        = "the host's /run is hidden"
	whyOwn        = "remit's own state and credentials are hidden"
	whySystem     = "the system's secrets are hidden"
	whyReadOnly   = "this agent may change nothing"
	whyNarrowed   = "outside the task's folder"
	whyFixed      = "remit and its policy files are protected"
)

type builder struct {
	*Layout
	*fspath.Resolver
}

// Build returns the layout for req. It reads the host's file system, and
// changes nothing.
func Build(req Request) (*Layout, error) {
	b := builder{Resolver: new(fspath.Resolver), Layout: &Layout{
		Workspace: req.Workspace,
		Zones:     map[string]Zone{},
		Ways:      map[string]bool{}, Unprotected: req.Unprotected,
		Folded:       map[string]string{},
		Pins:         map[string]bool{},
		Links:        map[string]string{},
		Placeholders: map[string]bool{},
		Placed:       map[string]bool{},
		Repos:        map[string]bool{},
	}}
	for _, step := range []func(Request) error{b.addSystem, b.addHomes, b.addWritable, b.addCaches, b.addReadable, b.addHidden, b.addProtected, b.narrow} {
		if err := step(req); err != nil {
			return nil, err
		}
	}
	for _, zone := range b.Zones {
		if req.ReadOnly && zone.Access == Writable {
			b.set(zone.Path, ReadOnly, whyReadOnly)
		} else if req.ReadOnly && zone.Access == Protected {
			delete(b.Zones, zone.Path)
		}
	}
	b.maskTmp()
	b.maskFolders(req.Homes)
	for _, file := range req.Home.Files {
		b.Placed[b.Inside(file)] = true
	}
	return b.Layout, nil
}

func (b builder) set(path string, access Access, why string) {
	b.Zones[path] = Zone{Path: path, Access: access, Why: why}
}

func (b builder) setUnlisted(path string, access Access) {
	b.Zones[path] = Zone{Path: path, Access: access, Why: whyOutside, Cause: Unlisted}
}

func (b builder) addSystem(Request) error {
	b.setUnlisted("/", ReadOnly)
	b.setUnlisted("/dev", System)
	b.setUnlisted("/proc", System)
	b.set("/run", Masked, whyRun)
	b.set("/tmp", Private, "")
	b.set("/dev/shm", Private, "")
	b.set(OwnDir, Private, "")
	return nil
}

// reserved reports whether the host's path would displace what every sandbox needs.
func reserved(path string) bool {
	return path == "/" || path == "/dev" || path == "/run" ||
		fspath.Within(path, "/proc") || fspath.Within(path, "/dev/pts") || fspath.Within(path, "/run/remit")
}

// CheckWorkspace says why dir, which is free of symbolic links, cannot be a workspace.
func CheckWorkspace(dir string, homes []string) error {
	const remedy = "change to a project's folder, or name one with --workspace"
	for _, home := range homes {
		if fspath.Within(home, dir) {
			return fmt.Errorf("the workspace %s contains your home, %s: %s", dir, home, remedy)
		}
	}
	if reserved(dir) || fspath.Within(dir, "/sys") {
		return fmt.Errorf("the workspace %s belongs to the system: %s", dir, remedy)
	}
	return nil
}

// maskTmp masks each folder of the host's /tmp that holds a zone. Otherwise
// the private /tmp would swallow a write beside a workspace that lives there.
func (b builder) maskTmp() {
	for _, zone := range b.Sorted() {
		parent := b.Parent(zone.Path)
		if parent.Access != Private || parent.Path != "/tmp" || zone.Absent {
			continue
		}
		if top, _, deeper := strings.Cut(strings.TrimPrefix(zone.Path, "/tmp/"), "/"); deeper {
			b.set("/tmp/"+top, Masked, whyTmp)
		}
	}
}
