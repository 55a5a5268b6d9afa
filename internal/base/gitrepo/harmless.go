package gitrepo

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

// Harmless reports whether a change to the control file c cannot make the
// person's git run a program, read another file as configuration, write
// elsewhere, or send work to a new host. Nil contents are an absent file.
func (j *Judge) Harmless(c Control, before, after []byte) bool {
	switch {
	case c.Kind == Opaque:
		return false
	case c.Kind == Config:
		// Without its config, another repository is on its way out, unless it only loses its hooks.
		return after == nil && c.Dir != j.Common && !bytes.Contains(bytes.ToLower(before), []byte("hookspath")) || j.harmlessConfig(c, before, after)
	case after == nil, c.Kind == Sample, before != nil && bytes.Equal(before, after):
		return true
	}
	text := pointerText(after)
	switch c.Kind {
	case Pointer:
		return len(after) == 0 || j.harmlessPointer(c.Dir, text)
	case CommonDir:
		common, place := j.follow(c.Dir, text)
		return place == Guarded && filepath.Dir(c.Dir) == common+"/worktrees" && j.isGitDir(common) && j.isTrustedOrHarmless(common)
	case BackPointer:
		// git worktree repair writes there.
		target, place := j.follow(c.Dir, text)
		return filepath.Base(target) == ".git" && (place == Guarded || place == Unseen && strings.HasPrefix(target, "/tmp/"))
	case Alternates:
		// remit shows these folders to later commands.
		return !slices.ContainsFunc(strings.Split(strings.TrimSpace(string(after)), "\n"), func(line string) bool {
			_, place := j.follow(c.Dir+"/objects", line)
			return place != Guarded && place != Shown || strings.HasPrefix(line, `"`)
		})
	case Todo:
		return !slices.ContainsFunc(strings.Split(string(after), "\n"), runsProgram)
	case Strategy:
		return isBuiltinStrategy(text)
	case SequencerOptions:
		settings, err := parseConfig(c.Path, string(after))
		return err == nil && !slices.ContainsFunc(settings, func(s setting) bool { return s.key == "options.strategy" && !isBuiltinStrategy(s.value) })
	case ApplyOptions:
		return !slices.ContainsFunc(strings.Fields(string(after)), func(option string) bool {
			known := []string{"'--whitespace=", "'--ignore-", "'--reject'", "'--exclude=", "'--include=", "'--directory=", "'-C", "'-p"}
			return !slices.ContainsFunc(known, func(prefix string) bool { return strings.HasPrefix(option, prefix) })
		})
	}
	return false
}

func (j *Judge) isTrustedOrHarmless(dir string) bool { return j.isTrusted(dir) || j.isHarmlessDir(dir) }

func (j *Judge) harmlessPointer(workTree, text string) bool {
	named, ok := strings.CutPrefix(text, "gitdir: ")
	if !ok {
		return false
	}
	gitDir, place := j.follow(workTree, named)
	if place != Guarded || !j.exists(gitDir) || !j.isGitDir(gitDir) || !j.isTrustedOrHarmless(gitDir) {
		return false
	}
	// git worktree add writes commondir last.
	parent := filepath.Dir(gitDir)
	if filepath.Base(parent) == "worktrees" && !j.hasNoHooks(workTree, filepath.Dir(parent)) {
		return false
	}
	return j.hasNoHooks(workTree, gitDir)
}

// runsProgram reports whether a line of a to-do list is an exec, in either spelling.
func runsProgram(line string) bool {
	words := strings.FieldsFunc(line, func(c rune) bool { return c <= ' ' })
	return len(words) > 0 && (words[0] == "x" || strings.HasPrefix(words[0], "exec"))
}

// isBuiltinStrategy reports whether name is one of git's own. Any other names a program.
func isBuiltinStrategy(name string) bool {
	return slices.Contains([]string{"", "ort", "recursive", "resolve", "octopus", "ours", "subtree"}, name)
}
