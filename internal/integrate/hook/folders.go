package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// folders are where a session of Claude Code's works, beyond the workspace. All are free of links.
type folders struct {
	// Worktree, if set, takes the workspace's place.
	Worktree string `json:"worktree,omitempty"`
	// Added holds the further working directories, as from --add-dir.
	Added []string `json:"added,omitempty"`
	// Own holds the skills and the session's saved output, which commands may read.
	Own []string `json:"own,omitempty"`
}

// enter returns the gate for the session. The added folders count as an access
// grant, so that an administrator's ceiling and the deny rules hold for them.
func (f folders) enter(g *gate.Gate) (_ *gate.Gate, err error) {
	if f.Worktree != "" {
		g, err = g.InWorktree(f.Worktree)
		if err != nil {
			return nil, err
		}
	}
	var grants []policy.AccessGrant
	for _, dir := range f.Added {
		grants = append(grants, policy.AccessGrant{Access: action.Access{Needs: action.Needs{Write: []string{dir}}}, ID: "claude-add-dir", Scope: "session"})
	}
	return g.WithAccess(grants), nil
}

func (h *Hook) getenv(name string) string { return state.Getenv(h.Options.Environ)(name) }

func (h *Hook) configDir() string {
	return cmp.Or(h.getenv("CLAUDE_CONFIG_DIR"), filepath.Join(h.getenv("HOME"), ".claude"))
}

func (h *Hook) projectDir() string { return cmp.Or(h.getenv("CLAUDE_PROJECT_DIR"), h.Gate.Workspace) }

func (h *Hook) findFolders(call *Call) folders {
	added := h.addedFolders(call)
	temp := filepath.Join(cmp.Or(h.getenv("CLAUDE_CODE_TMPDIR"), "/tmp"), fmt.Sprint("claude-", os.Getuid()))
	// A link that a command or another user could have planted might lead anywhere.
	writable := h.Gate.Policy.Writable(action.Needs{Write: append(slices.Clip(added), temp)})
	resolve := func(dirs []string) (resolved []string) {
		for _, dir := range dirs {
			route, err := fspath.Follow(dir)
			planted := slices.ContainsFunc(route.Links, func(link fspath.Link) bool { return link.Path == temp || writable(filepath.Dir(link.Path)) })
			if err == nil && !planted && isFolder(route.Path) && !fspath.WithinAny(route.Path, append(resolved, h.Gate.Workspace)) &&
				layout.CheckWorkspace(route.Path, home.Real(h.getenv)) == nil {
				resolved = append(resolved, route.Path)
			}
		}
		return resolved
	}
	own := slices.Concat(
		glob(h.configDir(), "skills"), glob(h.configDir(), "skills/*"), glob(h.configDir(), "plugins/cache"), glob(h.configDir(), "plugins/marketplaces"),
		glob(temp, "bundled-skills"))
	// A session's folders are filed under each directory in which it has worked.
	if call.Session != "" && !strings.ContainsAny(call.Session, `/\*?[.`) {
		own = slices.Concat(own, glob(h.configDir(), "projects/*/"+call.Session+"/tool-results"), glob(temp, "*/"+call.Session+"/tasks"))
		added = append(added, glob(temp, "*/"+call.Session+"/scratchpad")...)
	}
	return folders{Worktree: h.worktree(call), Added: resolve(added), Own: resolve(own)}
}

func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // The pattern is valid.
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// worktree returns the work tree of the project's repository that Claude Code has entered, if any.
func (h *Hook) worktree(call *Call) string {
	workspace := h.Gate.Workspace
	if fspath.Within(call.Cwd, workspace) && !fspath.Within(call.Cwd, filepath.Join(workspace, ".claude", "worktrees")) {
		return ""
	}
	top, ok := gitrepo.WorkTree(call.Cwd)
	if !ok || top == workspace {
		return ""
	}
	own, ownErr := gitrepo.Open(workspace)
	other, otherErr := gitrepo.Open(top)
	if ownErr != nil || otherErr != nil || own == nil || other == nil || own.CommonDir != other.CommonDir {
		return ""
	}
	return top
}

// addedFolders returns the working directories that the person added. Those
// from a repository's settings are left out, as a repository can only tighten.
func (h *Hook) addedFolders(call *Call) []string {
	project := h.projectDir()
	absolute := func(dirs []string) []string {
		for i, dir := range dirs {
			switch {
			case dir == "~" || strings.HasPrefix(dir, "~/"):
				dirs[i] = filepath.Join(h.getenv("HOME"), dir[1:])
			case !filepath.IsAbs(dir):
				dirs[i] = filepath.Join(project, dir)
			}
		}
		return dirs
	}
	added := absolute(slices.Concat(flagValues(h.claudeArgs(), "--add-dir"), addedBySettings(filepath.Join(h.configDir(), "settings.json"))))
	// The transcript does not say who added a folder, so it counts only if no repository's settings can have.
	for _, dir := range []string{project, h.Gate.Workspace, call.Cwd} {
		if len(addedBySettings(dir+"/.claude/settings.json"))+len(addedBySettings(dir+"/.claude/settings.local.json")) > 0 {
			return added
		}
	}
	if h.Gate.Policy.Writable(action.Needs{Write: added})(call.Transcript) {
		return added
	}
	return append(added, absolute(addedInTranscript(call.Transcript))...)
}

func addedBySettings(file string) []string {
	var settings struct {
		Permissions struct{ AdditionalDirectories []string }
	}
	data, _ := gitrepo.ReadFile(file)
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings) // Claude Code ignores what does not parse.
	return settings.Permissions.AdditionalDirectories
}

// maxTranscript bounds the transcript that is searched for /add-dir.
const maxTranscript = 64 << 20

// addedInTranscript returns the directories in the newest description of the session's environment.
func addedInTranscript(file string) []string {
	data, _ := safefile.ReadFile(file, maxTranscript)
	for {
		// In a message's text, these quotes would be escaped.
		at := bytes.LastIndex(data, []byte(`"additionalWorkingDirectories":`))
		if at < 0 {
			return nil
		}
		start := bytes.LastIndexByte(data[:at], '\n') + 1
		var entry struct {
			Type       string
			Attachment struct {
				Type     string
				Snapshot struct{ AdditionalWorkingDirectories []string }
			}
		}
		err := json.NewDecoder(bytes.NewReader(data[start:])).Decode(&entry)
		if err == nil && entry.Type == "attachment" && entry.Attachment.Type == "environment" {
			return entry.Attachment.Snapshot.AdditionalWorkingDirectories
		}
		data = data[:start]
	}
}
