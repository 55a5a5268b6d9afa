//go:build linux

// Package mounts turns a layout into the mount table of a new mount namespace.
//
// [Build] runs once in the sandbox's init. [Table.Cover] and [Table.Pin] mend
// the table when the host changes a guarded path during the run.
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
	// CacheDir holds the workspace's own caches, one folder for each of Home.Caches.
	CacheDir string
	// Files replace the host's, by path.
	Files map[string]string
	// ScratchSize bounds the private folders together, in bytes. 0 is half the memory.
	ScratchSize int64
}

// ErrRefused marks a mount that the machine refuses to every sandbox, whatever its layout.
var ErrRefused = errors.New("refused by this machine")

// A Table is the mounts of a running sandbox. A nil one pins nothing, and has nothing to wait for.
type Table struct {
	// Scratch is the root of the tmpfs behind every private folder and mask.
	Scratch int
	// Notes lists the host's caches that could not be mounted.
	Notes []string

	layout *layout.Layout
	// backing maps a made-up zone to its folder in Scratch.
	backing map[string]string
	// beneath maps a writable zone to the host's mount that it covers.
	beneath map[string]int
	made    map[string]bool
	filled  chan struct{}
	homeErr error
}

// Build makes the root read-only and mounts every zone.
func Build(plan Plan) (*Table, error) {
	t := &Table{layout: plan.Layout, backing: map[string]string{}, beneath: map[string]int{}, made: map[string]bool{}}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("make the mounts private: %w, %w", err, ErrRefused)
	}
	zones := plan.Layout.Sorted()[1:] // The first is the root.

	// What the sandbox takes from the host is picked up before masks cover it.
	trees, err := t.cloneHost(zones)
	if err != nil {
		return nil, err
	}
	devices, err := cloneDevices()
	if err != nil {
		return nil, err
	}
	caches, err := openCaches(plan)
	if err != nil {
		return nil, err
	}
	files := locateFiles(plan)
	for _, path := range plan.Layout.SortedPins() {
		if err := t.Pin(path); err != nil {
			return nil, err
		}
	}
	if err := restrict(unix.AT_FDCWD, "/", readOnly); err != nil {
		return nil, fmt.Errorf("make the root read-only: %w", err)
	}
	if err := t.mountScratch(plan.ScratchSize); err != nil {
		return nil, fmt.Errorf("mount a tmpfs: %w", err)
	}

	for i, zone := range zones {
		if err := t.mountZone(zone, strconv.Itoa(i), trees); err != nil {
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
	t.filled = make(chan struct{})
	go func() {
		defer close(t.filled)
		if err := t.fillHome(plan.Home, caches); err != nil {
			t.homeErr = fmt.Errorf("fill the private home: %w", err)
		}
	}()
	return t, nil
}

// Wait returns once the private home is filled, which takes as long as
// confining the command and goes on meanwhile.
func (t *Table) Wait() error {
	if t == nil {
		return nil
	}
	<-t.filled
	return t.homeErr
}

func (t *Table) cloneHost(zones []layout.Zone) (map[string]int, error) {
	trees := map[string]int{}
	for _, zone := range zones {
		if zone.Access != layout.Writable && zone.Access != layout.ReadOnly {
			continue
		}
		attr := readOnly
		source, err := openPath(unix.AT_FDCWD, zone.Path)
		if zone.Access == layout.Writable {
			attr, t.beneath[zone.Path] = writable, source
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
	switch {
	case zone.Guarded():
		if zone.Absent || t.layout.Parent(zone.Path).Access == layout.Masked {
			return nil
		}
		err := t.Cover(zone)
		if errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%w (%s): it lies in a folder that the sandbox cannot search, so name that folder instead", err, zone.Why)
		}
		return err
	case zone.Path == "/proc":
		// Read-only, as uid 0 could write to /proc/sys without any capability.
		err := unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%w, %w", err, ErrRefused)
		}
		return err
	case zone.Access == layout.ReadOnly, zone.Access == layout.Writable:
		return t.attach(trees[zone.Path], zone.Path)
	}
	attr, mode := readOnly, t.folderMode(zone.Path)
	if zone.Access == layout.Private {
		attr, mode = writable, unix.S_ISVTX|0o777
		if zone.Path == home.Dir {
			mode = 0o700
		}
	}
	if err := unix.Mkdirat(t.Scratch, name, mode); err != nil {
		return err
	}
	tree, err := cloneTree(t.Scratch, name, attr)
	if err != nil {
		return err
	}
	t.backing[zone.Path] = name
	return t.attach(tree, zone.Path)
}

// attach mounts tree at path, which it creates inside a made-up zone.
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
	for _, path := range slices.Sorted(maps.Keys(t.layout.Stubs)) {
		if err := t.create(path, t.layout.Stubs[path]); err != nil {
			return fmt.Errorf("mask %s: %w", path, err)
		}
	}
	return nil
}
