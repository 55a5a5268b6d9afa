//go:build linux

package mounts

import (
	"strings"

	"golang.org/x/sys/unix"
)

const (
	writable uint64 = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly        = writable | unix.MOUNT_ATTR_RDONLY
)

// openPath follows no link, not even a final one: a command in another sandbox
// may have changed the path since the layout resolved it.
func openPath(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// cloneTree returns a detached copy of the mounts at name in dir.
func cloneTree(dir int, name string, attr uint64) (int, error) {
	tree, err := unix.OpenTree(dir, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return -1, err
	}
	if err := restrict(tree, "", attr); err != nil {
		unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

func clonePath(path string, attr uint64) (int, error) {
	source, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(source)
	return cloneTree(source, "", attr)
}

// newMount returns a detached mount of a new file system. An option is "flag" or "key=value".
func newMount(kind string, attr uint64, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	for _, option := range options {
		if key, value, ok := strings.Cut(option, "="); ok {
			err = unix.FsconfigSetString(context, key, value)
		} else {
			err = unix.FsconfigSetFlag(context, key)
		}
		if err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, int(attr))
}

func restrict(dir int, name string, attr uint64) error {
	return unix.MountSetattr(dir, name, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attr})
}

// moveTree attaches tree and closes it.
func moveTree(tree, target int) error {
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func fileType(fd int) uint32 {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil {
		return 0
	}
	return st.Mode & unix.S_IFMT
}

func isFile(path string) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR
}

func isMountRoot(fd int) bool {
	var st unix.Statx_t
	return unix.Statx(fd, "", unix.AT_EMPTY_PATH, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// Covered reports whether a mount sits at path. It fails with ENOENT where nothing does.
func Covered(path string) (bool, error) {
	fd, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	return isMountRoot(fd), nil
}

func writeFile(dir int, name string, data []byte) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	n, err := unix.Write(fd, data)
	if err == nil && n < len(data) {
		return unix.ENOSPC
	}
	return err
}
