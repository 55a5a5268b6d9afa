package undo

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/gitrepo"
)

// gitDirOf returns the innermost git folder in which path lies, now or at either end of the run, and the rest of the path.
func (p *plan) gitDirOf(path string) (dir, rest string) {
	has := func(path string) bool { return p.byPath[path] != nil || exists(path) }
	for dir = filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		is, known := p.gitDirs[dir]
		if !known {
			is = filepath.Base(dir) == ".git" || has(dir+"/objects") && has(dir+"/refs") && has(dir+"/HEAD")
			p.gitDirs[dir] = is
		}
		if is {
			return dir, path[len(dir)+1:]
		}
	}
	return "", ""
}

// objectsFolder returns the folder of git's objects that path is or lies in, or "".
func (p *plan) objectsFolder(path string) string {
	dir, rest := p.gitDirOf(path)
	for _, name := range []string{"objects", "lfs/objects", "annex/objects"} {
		if strings.HasPrefix(rest+"/", name+"/") {
			return dir + "/" + name
		}
	}
	return ""
}

// keepObjects leaves git's objects, on which anybody may have built since. Only
// a repository that goes back to another place as a whole takes them along.
func (p *plan) keepObjects() {
	wanted, stays := map[string]bool{}, map[string]bool{}
	for _, s := range p.steps {
		if s.to.IsFile() {
			wanted[s.to.Slot] = true
		}
	}
	incomplete := p.leavesAny()
	for _, s := range p.steps {
		if folder := p.objectsFolder(s.Path); folder != "" && s.now.Exists && !s.now.Mode.IsDir() {
			stays[folder] = stays[folder] || incomplete || !p.removes(folder) || !wanted[s.from.Slot]
		}
	}
	for _, s := range p.steps {
		onlyMode := s.to.Exists && s.to.Slot == s.from.Slot && s.to.Mode.Type() == s.from.Mode.Type()
		if stays[p.objectsFolder(s.Path)] && s.status != Already && s.now.Exists && !onlyMode {
			s.status, s.reason = Kept, ""
		}
	}
}

func (p *plan) removes(path string) bool { return p.byPath[path] != nil && !p.byPath[path].to.Exists }

// judgeInGitDir finds the conflicts that show in other files of a repository than the one that s puts back.
func (p *plan) judgeInGitDir(s *step) {
	dir, rest := p.gitDirOf(s.Path)
	switch {
	case dir == "" || s.status.Left():
	case strings.HasPrefix(rest, "refs/") && s.from.IsFile() && !s.to.Exists && p.wasPacked(dir, rest, s.At):
		s.status, s.reason = Changed, "git has packed this ref since: delete or move it with git"
	case s.status != Pending:
	case (rest == "shallow" || rest == "HEAD" && !s.to.Exists) && p.hasNewRef(dir, s.At):
		s.status, s.reason = Changed, "a ref that has changed since may need it"
	case s.to.Exists && !s.to.Mode.IsDir() && !s.Held && (!s.now.Exists || p.removes(dir+"/objects")) && wouldRun(dir, s.Path):
		s.status, s.reason = Changed, "its folder has become a repository, whose git would run it"
	}
}

// isNewer reports whether something other than the run has written to path since at.
func (p *plan) isNewer(path string, at int64) bool {
	info, err := os.Lstat(path)
	return err == nil && p.byPath[path] == nil && info.Mode().IsRegular() && info.ModTime().UnixNano() > at
}

func (p *plan) wasPacked(dir, ref string, at int64) bool {
	if !p.isNewer(dir+"/packed-refs", at) {
		return false
	}
	packed, err := gitrepo.ReadFile(dir + "/packed-refs")
	return err != nil || bytes.Contains(packed, []byte(" "+ref+"\n"))
}

func (p *plan) hasNewRef(dir string, at int64) (found bool) {
	_ = filepath.WalkDir(dir+"/refs", func(path string, _ fs.DirEntry, _ error) error { // What cannot be listed has no ref for git either.
		found = found || p.isNewer(path, at)
		return nil
	})
	return found || p.isNewer(dir+"/packed-refs", at)
}

// wouldRun reports whether path is a hook or the config of a folder that is a repository only by what it now holds.
func wouldRun(dir, path string) bool {
	control, ok := new(gitrepo.Judge).Classify(dir, path)
	return ok && filepath.Base(dir) != ".git" && (control.Kind == gitrepo.Opaque || control.Kind == gitrepo.Config) && exists(dir+"/HEAD")
}
