package gitrepo

import "strings"

// controlNames are the entries of a git dir that decide what code git runs.
var controlNames = [...]string{"config", "config.worktree", "hooks", "commondir", "gitdir"}

// IsControlFile reports whether the clean path is, or lies in, a control file
// of any repository, and returns that file's path. It looks only at the text,
// ignores case as some file systems do, and does not allocate.
//
// A submodule's name may hold slashes, so the text can be ambiguous: a
// submodule named "x/hooks" counts as the hooks of x.
func IsControlFile(path string) (control string, ok bool) {
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if len(name) != len(".git") || !strings.EqualFold(name, ".git") {
			continue
		}
		if rest != "" {
			tail, ok := cutControl(rest)
			if !ok {
				continue
			}
			path = path[:len(path)-len(tail)]
		}
		return strings.TrimSuffix(path, "/"), true
	}
	return "", false
}

// cutControl returns what follows the control file in a path relative to a git dir.
func cutControl(path string) (tail string, ok bool) {
	name, rest, _ := strings.Cut(path, "/")
	for strings.EqualFold(name, "worktrees") {
		_, rest, _ = strings.Cut(rest, "/")
		name, rest, _ = strings.Cut(rest, "/")
	}
	if !strings.EqualFold(name, "modules") {
		return rest, isControlName(name)
	}
	// Any later component may be the first one inside the submodule's git dir.
	_, rest, _ = strings.Cut(rest, "/")
	for inRefs := false; rest != ""; inRefs = name == "refs" {
		name, rest, _ = strings.Cut(rest, "/")
		switch {
		case strings.EqualFold(name, "hooks"), rest == "" && isControlName(name):
			return rest, true
		case inRefs:
			return "", false
		case strings.EqualFold(name, "modules"), strings.EqualFold(name, "worktrees"):
			// A name follows, unless this is itself the end of a submodule's name.
			if next, after, _ := strings.Cut(rest, "/"); !isControlName(next) {
				rest = after
			}
		}
	}
	return "", false
}

func isControlName(name string) bool {
	for _, control := range controlNames {
		if strings.EqualFold(name, control) {
			return true
		}
	}
	return false
}
