package journal

import (
	"io/fs"

	"github.com/remit/remit/internal/base/record"
)

// A FileID tells one file from all others. Born tells it from a later one with the same inode number.
type FileID struct {
	Device, Inode uint64
	Born          int64
}

// A State is what a path holds at one moment. Its zero value is absence.
type State struct {
	_      struct{} `cbor:",toarray"`
	Exists bool
	Mode   fs.FileMode
	FileID
	Size int64
	// Used is the space on disk, which is less than Size for a sparse file.
	Used int64
	// Mtime and Ctime are in Unix nanoseconds.
	Mtime, Ctime int64
	// Names counts a file's hard links.
	Names uint32
	// Link is the target of a symbolic link.
	Link string
	// Attrs holds the ACLs and user attributes, where they were read.
	Attrs Attrs
	// Slot names the file in the run's folder that has these contents while no
	// path does. Two states with the same slot are one file, unchanged.
	Slot string
	// Sum is the SHA-256 of the contents, where it is known.
	Sum string
	// Staged is set for git's index. Two with the same one differ only in what any git status rewrites.
	Staged string
}

// IsFile reports whether s is a regular file.
func (s State) IsFile() bool { return s.Exists && s.Mode.IsRegular() }

// IsLink reports whether s is a symbolic link.
func (s State) IsLink() bool { return s.Mode&fs.ModeSymlink != 0 }

// Untouched reports whether s and other look like one file that nobody wrote to in between.
func (s State) Untouched(other State) bool {
	return s.IsFile() && other.IsFile() && s.Inode == other.Inode && s.Size == other.Size && s.Mtime == other.Mtime
}

// A Delta is a path whose state a run changed. Its fields and those of a State are stored in their order.
type Delta struct {
	_ struct{} `cbor:",toarray"`
	// Path is absolute.
	Path          string
	Before, After State
	// At is when the run first changed it, in Unix nanoseconds.
	At int64
	// Lost is set if the earlier contents could not be saved.
	Lost bool
	// Shared is set if something else changed the path too, after At.
	Shared bool
	// Unknown is set if what the run left there is not known, and After is a guess.
	Unknown bool
	// Held is set for a change to a protected path, which is not made until a person approves it.
	Held bool
}

// Kind says what became of the path.
func (d Delta) Kind() record.ChangeKind {
	switch {
	case !d.Before.Exists:
		return record.Created
	case !d.After.Exists:
		return record.Deleted
	}
	return record.Modified
}

// OnlyFolder reports whether the path held nothing but a folder, before and after.
func (d Delta) OnlyFolder() bool {
	return (!d.Before.Exists || d.Before.Mode.IsDir()) && (!d.After.Exists || d.After.Mode.IsDir())
}

// The most that is copied to save earlier contents. A file that is only opened
// for writing mostly stays as it is, and every command would pay for its copy.
const (
	MaxCopiedFile = 64 << 20
	MaxCopiedRun  = 1 << 30
)

// The most that is hashed, so that a file is known again after its time has changed.
const (
	MaxHashedFile = 64 << 20
	maxHashedRun  = 256 << 20
)
