//go:build linux

// Package mounts turns a layout into the mount table of a new mount namespace.
//
// [Build] runs once in the sandbox's init. [Table.Cover] mends the table when
// the host changes a hidden path during the run. A protected path needs no
// mount, as only the watcher can change the host's files.
package mounts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A Plan is all that is mounted.
type Plan struct {
	Layout *layout.Layout
	Home   home.Plan
	// CacheDir holds the workspace's own caches, one folder for each.
	CacheDir string
	// LayerDir takes the upper layers of those that need one.
	LayerDir string
	// Tmp, if set, is the folder on disk that a session's commands share as /tmp.
	Tmp string
	// Files replace the host's, by path.
	Files map[string]string
	// ScratchSize bounds the private folders together, in bytes.
	ScratchSize int64
}

// ErrRefused marks a mount that the machine refuses to every sandbox, whatever its layout.
var ErrRefused = errors.New("refused by this machine")

// ErrProcRefused is [ErrRefused] for /proc.
var ErrProcRefused = fmt.Errorf("%w", ErrRefused)

// HomeDir is the private home's folder in [Table.Scratch].
const HomeDir = "home"

// A Table is the mounts of a running sandbox.
type Table struct {
	// Scratch is the root of the tmpfs behind every private folder and mask.
	Scratch int
	// Notes lists the host's caches that could not be mounted.
	Notes []string

	layout    *layout.Layout
	zones     []layout.Zone
	sharedTmp bool
	// folders holds, by path, the open folders in which mount points are made.
	folders map[string]int
	// replaced counts the files in Scratch that take the place of the host's.
	replaced int
}

// Build makes the root read-only and mounts every zone.
func Build(plan Plan) (*Table, error) {
	// The first zone is the root.
	t := &Table{layout: plan.Layout, zones: plan.Layout.Sorted()[1:], folders: map[string]int{}}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("make the mounts private: %w, %w", err, ErrRefused)
	}

	// What the sandbox takes from the host is picked up before masks cover it.
	trees, err := t.cloneHost()
	if err != nil {
		return nil, err
	}
	if plan.Tmp != "" {
		t.sharedTmp = true
		if trees["/tmp"], err = clonePath(plan.Tmp, writable); err != nil {
			return nil, fmt.Errorf("open the session's /tmp: %w", err)
		}
	}
	devices, err := cloneDevices()
	if err != nil {
		return nil, err
	}
	shared, err := openShared(plan.Home.Mounts)
	if err != nil {
		return nil, err
	}
	files := locateFiles(plan)
	if err := t.mountScratch(plan.ScratchSize); err != nil {
		return nil, fmt.Errorf("mount a tmpfs: %w", err)
	}
	if err := t.openCaches(plan, trees); err != nil {
		return nil, err
	}
	if err := t.closeRoot(); err != nil {
		return nil, fmt.Errorf("make the root read-only: %w", err)
	}

	for i, zone := range t.zones {
		name := strconv.Itoa(i)
		if zone.Path == t.layout.Home {
			name = HomeDir
		}
		if err := t.mountZone(zone, name, trees); err != nil {
			return nil, fmt.Errorf("mount %s: %w", zone.Path, err)
		}
	}
	if err := t.fillDev(devices); err != nil {
		return nil, fmt.Errorf("fill /dev: %w", err)
	}
	if err := t.fillMasks(); err != nil {
		return nil, err
	}
	if err := t.replaceFiles(files); err != nil {
		return nil, err
	}
	if err := t.fillHome(plan.Home, shared); err != nil {
		return nil, fmt.Errorf("fill the private home: %w", err)
	}
	for _, dir := range t.folders {
		unix.Close(dir)
	}
	return t, nil
}

// closeRoot makes every mount read-only, but for Scratch.
func (t *Table) closeRoot() error {
	if err := restrict(unix.AT_FDCWD, "/", readOnly); err != nil {
		return err
	}
	return unix.MountSetattr(t.Scratch, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// showsAlready reports whether only the watcher tells zone from the writable folder that it lies in.
func (t *Table) showsAlready(zone layout.Zone) bool {
	return zone.Access == layout.Protected || zone.Access == layout.Writable && t.layout.Parent(zone.Path).Access == layout.Protected
}

func (t *Table) cloneHost() (map[string]int, error) {
	trees := map[string]int{}
	for _, zone := range t.zones {
		if t.methodFor(zone) != bindHost {
			continue
		}
		attr := readOnly
		source, err := openPath(unix.AT_FDCWD, zone.Path)
		defer unix.Close(source)
		if zone.Access == layout.Writable {
			attr = writable
		}
		if fspath.Within(zone.Path, "/dev") {
			attr &^= unix.MOUNT_ATTR_NODEV
		}
		if err == nil {
			trees[zone.Path], err = cloneTree(source, "", attr)
		}
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", zone.Path, err)
		}
	}
	return trees, nil
}

func (t *Table) mountZone(zone layout.Zone, name string, trees map[string]int) error {
	switch t.methodFor(zone) {
	case noMount:
		return nil
	case cover:
		err := t.Cover(zone)
		if errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%w (%s): it lies in a folder that the sandbox cannot search, so name that folder instead", err, zone.Why)
		}
		return err
	case newProc:
		// Read-only, as uid 0 could write to /proc/sys without any capability.
		err := unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%w, %w", err, ErrProcRefused)
		}
		return err
	case bindKept:
		err := t.attach(trees[zone.Path], zone.Path)
		if err == nil {
			t.folders[zone.Path], err = openPath(unix.AT_FDCWD, zone.Path)
		}
		return err
	case bindHost:
		if err := t.pinParents(zone.Path); err != nil {
			return err
		}
		return t.attach(trees[zone.Path], zone.Path)
	}
	attr := readOnly
	if zone.Access == layout.Private {
		attr = writable
	}
	tree, err := t.newFolder(name, folderMode(t.layout, zone.Path), attr)
	if err == nil {
		err = t.pinParents(zone.Path)
	}
	if err == nil {
		err = t.attach(tree, zone.Path)
	}
	if err == nil {
		t.folders[zone.Path], err = openPath(t.Scratch, name)
	}
	return err
}

// pinParents mounts each of the [movableParents] on itself, as no mount point can be renamed.
func (t *Table) pinParents(path string) error {
	for _, dir := range movableParents(t.layout, path) {
		if err := t.bindOnItself(dir); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) bindOnItself(dir string) error {
	if err := t.create(dir, true); err != nil {
		return err
	}
	target, err := openPath(unix.AT_FDCWD, dir)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if isMountRoot(target) {
		return nil
	}
	tree, err := cloneTree(target, "", writable)
	if err != nil {
		return err
	}
	return moveTree(tree, target)
}

// attach mounts tree at path, which it creates unless the sandbox shows the host's there.
func (t *Table) attach(tree int, path string) error {
	if err := t.create(path, fileType(tree) == unix.S_IFDIR); err != nil {
		return err
	}
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return moveTree(tree, target)
}

func (t *Table) attachScratch(name, path string) error {
	tree, err := cloneTree(t.Scratch, name, readOnly)
	if err != nil {
		return err
	}
	return t.attach(tree, path)
}

func (t *Table) fillMasks() error {
	for path, target := range t.layout.Links {
		if err := t.symlink(target, path); err != nil {
			return fmt.Errorf("repeat the link %s: %w", path, err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.layout.Placeholders)) {
		if err := t.create(path, t.layout.Placeholders[path]); err != nil {
			return fmt.Errorf("mask %s: %w", path, err)
		}
	}
	return nil
}
