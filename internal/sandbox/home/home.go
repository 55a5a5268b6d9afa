// Package home describes a command's private home and its environment.
//
// [Real] finds the homes to mask. A [Plan] says what the command gets in their
// place: package toolchain makes it, and package mounts carries it out.
package home

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/sandbox/layout"
)

// Dir holds the [Mount]s and remit's own files. It is HOME only for a user who has no home.
const Dir = layout.OwnDir

// DefaultPath is the PATH of a command whose user has none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A Plan lists what the command sees of the host's home, and what its own holds.
type Plan struct {
	// Home is HOME inside the sandbox.
	Home string
	// Readable lists existing paths in masked places to show read-only. They
	// are as the user spells them, so they may lead through symbolic links.
	Readable []string
	// Masked lists what lies among those, or in a cache, and is not shown. One of Files may take its place.
	Masked []string
	Env    []string
	// Folders names the variables of Env that say where a tool keeps things.
	Folders []string
	Files   []File
	Caches  []layout.Cache
	Mounts  []Mount
	// NpmCAFile is the file of certificates that the user's npm trusts, if it has one.
	NpmCAFile string
}

// A Mount shows the host's folder Host, which is free of symbolic links, at Path.
// That is relative to Dir, or lies in the private home, or names a file of the host's to cover with one.
type Mount struct {
	Host, Path string
	ReadOnly   bool
}

// Place returns the mount's absolute path.
func (m Mount) Place() string {
	if filepath.IsAbs(m.Path) {
		return m.Path
	}
	return filepath.Join(Dir, m.Path)
}

// A File is written at Path, which is relative to the home, or absolute.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	// Copy marks a copy of the user's settings. Where the original is shown, that is used.
	Copy bool
}

// Locate returns the absolute path of one of the plan's files.
func (p Plan) Locate(file File) string {
	if filepath.IsAbs(file.Path) {
		return file.Path
	}
	return filepath.Join(p.Home, file.Path)
}

// Layout returns what the layout needs to know of the plan.
func (p Plan) Layout() layout.Home {
	h := layout.Home{Path: p.Home, Caches: p.Caches, Masked: p.Masked}
	for _, file := range p.Files {
		h.Files = append(h.Files, p.Locate(file))
	}
	return h
}

// Real returns the user's existing homes, free of symbolic links: $HOME, then
// the account's home if that differs and the user owns it. A system folder,
// which service accounts have as their home, never counts.
func Real(getenv func(string) string) []string {
	var homes []string
	add := func(path string, accept func(os.FileInfo) bool) {
		if !filepath.IsAbs(path) || slices.Contains(homes, path) {
			return
		}
		dir, err := filepath.EvalSymlinks(path)
		if err != nil || slices.Contains(systemFolders, dir) || slices.Contains(homes, dir) {
			return
		}
		if info, err := os.Stat(dir); err == nil && info.IsDir() && accept(info) {
			homes = append(homes, dir)
		}
	}
	add(getenv("HOME"), func(os.FileInfo) bool { return true })
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		add(account.HomeDir, ownedByUser)
	}
	return homes
}

// Path returns HOME inside the sandbox: the first of homes, as the user spells it.
func Path(getenv func(string) string, homes []string) string {
	if len(homes) == 0 {
		return Dir
	}
	spelt := filepath.Clean(getenv("HOME"))
	if spelt == homes[0] {
		return spelt
	}
	if dir, _ := filepath.EvalSymlinks(spelt); dir == homes[0] {
		return spelt
	}
	return homes[0]
}

// systemFolders are never a home to mask, nor a toolchain to show whole.
var systemFolders = []string{
	"/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/media", "/mnt", "/opt", "/proc",
	"/run", "/sbin", "/srv", "/sys", "/tmp", "/usr", "/usr/bin", "/usr/games", "/usr/lib", "/usr/lib64",
	"/usr/local", "/usr/local/bin", "/usr/sbin", "/usr/share", "/var", "/var/lib", "/var/run", "/var/tmp",
}

// IsSystemFolder reports whether all programs or users share dir.
func IsSystemFolder(dir string) bool { return slices.Contains(systemFolders, dir) }

// SetVariable gives the command a variable, in place of any of that name.
func (p *Plan) SetVariable(name, value string) {
	p.Env = slices.DeleteFunc(p.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	p.Env = append(p.Env, name+"="+value)
}

// Withheld reports whether a variable, given as NAME=value, is one of remitd's
// secrets. No sandbox gets those, whatever the policy says: a command could
// approve its own requests with them.
func Withheld(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return name == "REMIT_TOKEN" || name == "REMIT_DATABASE"
}
