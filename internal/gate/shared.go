package gate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A sharing is one run's part in its session's /tmp and loopback.
type sharing struct {
	// session names the folder, and dir is its path.
	session, dir string
	// folder is nil for a run that shares nothing. unshared then says why, unless that goes without saying.
	folder   *state.Shared
	unshared string
	// mountPoints are the names that the run's mounts add to the session's /tmp.
	mountPoints []string
	listened    bool
}

// newSharing keeps a run apart if it has more authority than the session's
// other commands, which could otherwise plant what it reads, or call its servers.
func (g *Gate) newSharing(rec *record.Record, setup Setup) *sharing {
	s := &sharing{session: cmp.Or(setup.Group, rec.Session)}
	if setup.Alone || setup.Bare {
		return s
	}
	s.dir = g.dirs.SharedDir(g.Workspace, s.session)
	if needs := rec.Decision.Needs; setup.Serves != nil && len(needs.Read)+len(needs.Write) == 0 {
		return s
	}
	if rec.Approval != nil {
		s.unshared = "it ran under an approval"
	} else if !rec.Decision.Needs.IsZero() {
		s.unshared = "its rule gives it more access than other commands have"
	}
	return s
}

// holds reports whether the session's /tmp has something at path.
func (s *sharing) holds(path string) bool {
	rest, inTmp := strings.CutPrefix(path, "/tmp/")
	if !inTmp || s.dir == "" {
		return false
	}
	info, err := os.Lstat(filepath.Join(s.dir, "tmp", rest))
	return err == nil && info.Mode().Perm() != 0 // A mount point has no mode.
}

// join gives spec the session's /tmp, unless the run must do without.
func (s *sharing) join(g *Gate, id string, spec *sandbox.Spec, inspect egress.Inspection) {
	if slices.ContainsFunc(inspect.Guards, func(guard egress.Guard) bool { return guard.Value != "" }) {
		s.unshared = cmp.Or(s.unshared, "remit adds a secret to its requests")
	}
	if s.dir == "" || s.unshared != "" {
		return
	}
	writable := sha256.New()
	for _, zone := range spec.Layout.Sorted() {
		rest, inTmp := strings.CutPrefix(zone.Path, "/tmp/")
		if inTmp && zone.Access == layout.Writable {
			fmt.Fprintf(writable, "%q", zone.Path)
		}
		if inTmp && !zone.Absent && !strings.Contains(rest, "/") && !fspath.Exists(filepath.Join(s.dir, "tmp", rest)) {
			s.mountPoints = append(s.mountPoints, rest)
		}
	}
	folder, err := g.dirs.Join(g.Workspace, s.session, id, fmt.Sprintf("%.8x", writable.Sum(nil)))
	if err != nil {
		s.unshared = oneLine(err)
		return
	}
	s.folder = folder
	if spec.Layout.At("/tmp").Access == layout.Private {
		spec.Tmp = folder.Tmp()
	}
}

// ports returns the folder in which the session's servers are offered, or "".
func (s *sharing) ports() string {
	if s.folder == nil {
		return ""
	}
	return s.folder.Ports()
}

// leave must wait until the sandbox is gone, with its mounts.
func (s *sharing) leave() {
	if s.folder != nil {
		s.folder.Leave(s.mountPoints)
	}
}

// explain records why the run was kept apart, and calls that a difference where it may have mattered.
func (s *sharing) explain(rec *record.Record) {
	if s.unshared == "" {
		return
	}
	rec.Isolation.Unshared = s.unshared
	missed := !isEmpty(filepath.Join(s.dir, "tmp")) || !isEmpty(filepath.Join(s.dir, "ports"))
	if s.listened || missed && (rec.ExitCode != 0 || rec.Approval != nil) {
		rec.Differences = append(rec.Differences, record.Difference{
			Kind: record.Unshared, Detail: "this command had a new /tmp and shared no server with its session, because " + s.unshared,
		})
	}
}

// maxRemembered bounds the file in which a session remembers what its runs wrote to their homes.
const maxRemembered = 256 << 10

func (s *sharing) homeFilesPath() string { return filepath.Join(s.folder.Dir, "home-files") }

// rememberHomeFiles appends a line for each path. A failure only costs a later run its note.
func (s *sharing) rememberHomeFiles(run string, paths []string) {
	if s.folder == nil || len(paths) == 0 {
		return
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(s.homeFilesPath()); err == nil && info.Size() > maxRemembered {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(s.homeFilesPath(), flags, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	var lines []byte
	for _, path := range paths {
		lines = fmt.Appendf(lines, "%s %q\n", run, path)
	}
	_, _ = file.Write(lines)
}

// earlierHomeFiles maps each remembered path to the last run that wrote it.
func (s *sharing) earlierHomeFiles() map[string]string {
	if s.folder == nil {
		return nil
	}
	writers := map[string]string{}
	data, _ := os.ReadFile(s.homeFilesPath()) // Without it, none was written.
	for line := range strings.Lines(string(data)) {
		run, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		if path, err := strconv.Unquote(quoted); err == nil {
			writers[path] = run
		}
	}
	return writers
}

func isEmpty(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return true
	}
	defer file.Close()
	names, _ := file.Readdirnames(1) // An error leaves no name.
	return len(names) == 0
}

// EndGroup removes the /tmp of the actions that had this [Setup.Group].
func (g *Gate) EndGroup(group string) { g.dirs.EndSession(group) }
