package undo

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/sandbox/journal"
)

var errRaced = errors.New("it changed just now")

// An application is a plan that is being carried out.
type application struct {
	*plan
	folders *folders
	// placed maps a slot to a path that has been given that file.
	placed map[string]string
	// retimed holds the files whose time has been set, and so differs from what the plan saw.
	retimed map[journal.FileID]bool
	// names counts the steps that want each slot, and survivors holds the other names of their files.
	names     map[string]int
	survivors map[journal.FileID][]string
}

// apply carries out the pending steps. Unless told to go on, it stops at the first that fails.
// Nothing leaves a path before it is on disk in its slot, and nothing leaves a slot before it is on disk at its path.
func (p *plan) apply(folders *folders, goOn bool) error {
	a := &application{plan: p, folders: folders, placed: map[string]string{}, names: map[string]int{}, retimed: map[journal.FileID]bool{}}
	for _, s := range p.steps {
		a.names[s.to.Slot]++
		if s.status == Already && s.to.IsFile() {
			a.placed[s.to.Slot] = s.Path
		}
	}
	deepestFirst := slices.Clone(p.steps)
	slices.Reverse(deepestFirst)
	each := func(steps []*step, do func(*step) error) bool {
		for _, s := range steps {
			if s.status != Pending {
				continue
			}
			if err := do(s); err != nil {
				if s.status, s.reason = Failed, reasonOf(err); !goOn {
					return false
				}
			}
		}
		return true
	}
	if each(p.steps, a.store) {
		if err := folders.sync(); err != nil {
			return err
		}
		_ = each(deepestFirst, a.remove) && each(p.steps, a.put)
	}
	if err := folders.sync(); err != nil {
		return err
	}
	return a.separateSlots()
}

// reasonOf leaves out the names of descriptors and slots.
func reasonOf(err error) string {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno.Error()
	}
	return err.Error()
}

// onlyMode reports whether the path keeps its file or folder.
func (s *step) onlyMode() bool {
	return s.now.Mode.IsDir() && s.to.Mode.IsDir() || s.now.IsFile() && s.to.IsFile() && s.from.Slot == s.to.Slot
}

// store fills the slots of the file that is to go, and of the one that is to come.
func (a *application) store(s *step) error {
	if s.onlyMode() {
		return nil
	}
	if s.now.IsFile() {
		if err := a.fill(s.from.Slot, s.Path, s.now); err != nil {
			return err
		}
	}
	if !s.to.IsFile() {
		return nil
	}
	if holder := a.holders[s.to.Slot]; holder != nil && !isSaved(s.to) {
		if err := a.fill(s.to.Slot, holder.Path, holder.now); err != nil {
			return err
		}
	}
	return keepSum(&s.to)
}

// fill makes slot another name of the file at path, or else a copy.
func (a *application) fill(slot, path string, seen journal.State) error {
	fd, now, err := openPath(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !now.Untouched(seen) {
		return errRaced
	}
	if saved, _ := journal.Lstat(slot); saved.FileID == now.FileID {
		return nil
	}
	if dir := filepath.Dir(slot); !a.folders.changed[dir] && os.Mkdir(dir, 0o700) == nil {
		a.folders.changed[filepath.Dir(dir)] = true
	}
	temp := filepath.Join(filepath.Dir(slot), tempName)
	os.Remove(temp)
	if unix.Linkat(unix.AT_FDCWD, self(fd), unix.AT_FDCWD, temp, unix.AT_SYMLINK_FOLLOW) != nil {
		if err := copyTo(unix.AT_FDCWD, temp, self(fd)); err != nil {
			return err
		}
	}
	a.folders.changed[filepath.Dir(slot)] = true
	return os.Rename(temp, slot)
}

// copyTo makes name in dir a copy of source, and returns once that is on disk.
func copyTo(dir int, name, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	to := os.NewFile(uintptr(fd), name)
	if err = errors.Join(journal.Copy(to, from), to.Sync(), to.Close()); err != nil {
		_ = unix.Unlinkat(dir, name, 0) // The first error is the one to tell.
	}
	return err
}

// inFolder calls do with the folder of s, once s is confirmed to be what the plan saw.
func (a *application) inFolder(s *step, do func(dir int, name string) error) error {
	folder, name := filepath.Dir(s.Path), filepath.Base(s.Path)
	dir, err := a.folders.open(folder)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	now, err := journal.StateAt(dir, name)
	if err != nil {
		return err
	}
	if now.Exists != s.now.Exists || now.Inode != s.now.Inode || now.IsFile() && !now.Untouched(s.now) && !a.retimed[now.FileID] {
		return errRaced
	}
	a.folders.changed[folder] = true
	return do(dir, name)
}

func removeTemp(dir int) {
	if errors.Is(unix.Unlinkat(dir, tempName, 0), unix.EISDIR) {
		_ = unix.Unlinkat(dir, tempName, unix.AT_REMOVEDIR) // What comes next fails, and says why.
	}
}

// remove clears a path that is to be absent, or whose type keeps a rename from replacing it.
func (a *application) remove(s *step) error {
	if !s.now.Exists || s.to.Exists && !s.inTwoSteps() {
		return nil
	}
	var flags int
	if s.now.Mode.IsDir() {
		flags = unix.AT_REMOVEDIR
		if fd, err := a.folders.open(s.Path); err == nil {
			removeTemp(fd)
			unix.Close(fd)
		}
	}
	if err := a.inFolder(s, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) }); err != nil {
		return err
	}
	if s.now = (journal.State{}); !s.to.Exists {
		s.status = Restored
	}
	return nil
}

// put builds the wanted state under the temporary name, and renames it into place.
func (a *application) put(s *step) error {
	err := a.inFolder(s, func(dir int, name string) error {
		if s.onlyMode() {
			return a.finish(s, dir, name, true)
		}
		removeTemp(dir)
		original, err := a.build(s, dir)
		if err == nil {
			err = a.finish(s, dir, tempName, original)
		}
		if err == nil {
			err = unix.Renameat(dir, tempName, dir, name)
		}
		removeTemp(dir)
		return err
	})
	if err == nil {
		s.status, a.placed[s.to.Slot] = Restored, s.Path
	}
	return err
}

// build makes the temporary name. It reports whether that is a file which was there before, and so has the right owner.
func (a *application) build(s *step, dir int) (original bool, err error) {
	switch s.to.Mode.Type() {
	case fs.ModeSymlink:
		return false, unix.Symlinkat(s.to.Link, dir, tempName)
	case fs.ModeDir:
		return true, unix.Mkdirat(dir, tempName, 0o700)
	case fs.ModeNamedPipe:
		return false, unix.Mknodat(dir, tempName, unix.S_IFIFO, 0)
	case fs.ModeSocket:
		return false, unix.Mknodat(dir, tempName, unix.S_IFSOCK, 0)
	case 0:
	default:
		return false, errors.New("it was a device")
	}
	if other := a.otherName(s); other != "" && linkTo(dir, other) {
		return true, nil
	}
	saved, _ := slotState(s.to)
	if !saved.Exists {
		return false, unix.Mknodat(dir, tempName, unix.S_IFREG, 0) // It was empty.
	}
	// A file that takes another's place gets a new time, so that build tools notice it.
	knownByContents := s.to.Size <= journal.MaxHashedFile && s.to.Mode&saved.Mode&0o400 != 0
	if s.now.Exists && knownByContents || unix.Linkat(unix.AT_FDCWD, s.to.Slot, dir, tempName, 0) != nil {
		saved.FileID, err = journal.FileID{}, copyTo(dir, tempName, s.to.Slot)
	}
	if err == nil && !knownByContents && (saved.Inode == 0 || saved.Mtime != s.to.Mtime) {
		a.retimed[saved.FileID] = true
		err = unix.UtimesNanoAt(dir, tempName, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(s.to.Mtime)}, unix.AT_SYMLINK_NOFOLLOW)
	}
	return saved.Exists && saved.FileID == s.to.FileID, err
}

func linkTo(dir int, path string) bool {
	fd, s, err := openPath(path)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return s.IsFile() && unix.Linkat(unix.AT_FDCWD, self(fd), dir, tempName, unix.AT_SYMLINK_FOLLOW) == nil
}

// otherName returns a path that has the wanted file already, as a hard link did before.
func (a *application) otherName(s *step) string {
	if s.to.Slot == "" {
		return ""
	}
	if path := a.placed[s.to.Slot]; path != "" || int(s.to.Names) <= a.names[s.to.Slot] {
		return path
	}
	if a.survivors == nil {
		wanted := map[journal.FileID]bool{}
		for _, s := range a.steps {
			wanted[s.to.FileID] = s.to.Names > 1
		}
		a.survivors = journal.FindFiles([]string{a.workspace}, func(_ string, s journal.State) bool { return s.Mode.IsDir() || wanted[s.FileID] })
	}
	defer a.present.Close()
	for _, path := range a.survivors[s.to.FileID] {
		if now, err := a.present.Whole(path); err == nil && a.byPath[path] == nil && a.holds(path, now, s.to) {
			return path
		}
	}
	return ""
}

// finish gives name in dir the wanted mode and attributes.
func (a *application) finish(s *step, dir int, name string, original bool) error {
	if s.to.IsLink() {
		return nil
	}
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	now, err := journal.StateAt(fd, "")
	if err != nil || now.Mode.Type() != s.to.Mode.Type() {
		return errors.Join(err, errRaced)
	}
	mode, attrs := s.to.Mode, s.to.Attrs
	if s.now.Exists && attrs.Same(s.now.Attrs) {
		attrs = s.now.Attrs // These have the ids that a sandbox does not see.
	}
	if !original && mode.IsRegular() && !a.takeOwner(s, fd) {
		mode &^= setID
	}
	if err := setAttrs(fd, now, attrs); err != nil {
		return err
	}
	if mode.IsDir() {
		return a.folders.setMode(s.Path, fd, now.Inode, mode)
	}
	if now, _ := journal.StateAt(fd, ""); now.Mode == mode {
		return nil
	}
	return os.Chmod(self(fd), mode)
}

// takeOwner gives a copy the owner of the file that it replaces.
func (a *application) takeOwner(s *step, fd int) bool {
	var st unix.Stat_t
	return s.now.IsFile() && unix.Lstat(s.Path, &st) == nil && unix.Fchownat(fd, "", int(st.Uid), int(st.Gid), unix.AT_EMPTY_PATH) == nil
}

func setAttrs(fd int, now journal.State, want journal.Attrs) error {
	have := journal.AttrsOf(fd)
	if have.Same(want) {
		return nil
	}
	// Only who may write to a file may set its attributes.
	errs := []error{os.Chmod(self(fd), now.Mode|0o600)}
	values := want.Values()
	for name := range journal.AttrsOf(fd).Values() {
		if _, wanted := values[name]; !wanted {
			errs = append(errs, unix.Removexattr(self(fd), name))
		}
	}
	// An ACL sets the mode too, and so comes after the user's attributes.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		errs = append(errs, unix.Setxattr(self(fd), name, []byte(values[name]), 0))
	}
	return errors.Join(errs...)
}

// separateSlots sees to it that no slot is a name of a file in use, through which it could change.
func (a *application) separateSlots() error {
	var errs []error
	inUse := map[journal.FileID]bool{}
	for _, s := range a.steps {
		if now, _ := journal.Lstat(s.Path); now.IsFile() {
			inUse[now.FileID] = true
		}
	}
	for _, s := range a.steps {
		for _, end := range []journal.State{s.from, s.to} {
			switch saved, _ := slotState(end); {
			case saved.Names < 2:
			case inUse[saved.FileID]:
				errs = append(errs, os.Remove(end.Slot))
			default:
				temp := filepath.Join(filepath.Dir(end.Slot), tempName)
				if os.Remove(temp); copyTo(unix.AT_FDCWD, temp, end.Slot) == nil { // Otherwise the link is the best there is.
					errs = append(errs, os.Rename(temp, end.Slot))
				}
			}
		}
	}
	return errors.Join(errs...)
}
