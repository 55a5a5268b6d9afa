package gitrepo

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
)

// An IndexEntry is a tracked file, with what git saw when it last read it.
type IndexEntry struct {
	// Name is relative to the work tree.
	Name string
	ID   []byte
	// Inode holds the low 32 bits. It and Changed are zero if git has not read the file.
	Inode   uint32
	Changed time.Time
	// staged holds the mode, the ID and the flags.
	staged []byte
}

// Index yields the tracked files in order of name, reading no further than it
// is asked to. It ends early at damage, and leaves out what is only marked to
// be added, or lies in the shared part of a split index.
func (r *Repo) Index() iter.Seq[IndexEntry] { return r.IndexIn(filepath.Join(r.GitDir, "index")) }

// IndexIn is [Repo.Index] for a copy of the index.
func (r *Repo) IndexIn(file string) iter.Seq[IndexEntry] {
	return func(yield func(IndexEntry) bool) {
		f, err := safefile.Open(file)
		if err != nil {
			return
		}
		defer f.Close()
		in, count := newIndexReader(f, r.CommonDir)
		for range count {
			entry, intended, ok := in.next()
			if !ok || !intended && !yield(entry) {
				return
			}
		}
	}
}

// IndexDigest returns a sum of what the index in r, of the git folder gitDir, has staged, or "" if it is none.
// It stays the same when git only refreshes what it knows of the files, as git status does.
func IndexDigest(r io.Reader, gitDir string) string {
	common, _ := readPointer(filepath.Join(gitDir, "commondir")) // Most have none.
	in, count := newIndexReader(r, join(gitDir, common))
	sum := sha256.New()
	for range count {
		entry, _, ok := in.next()
		if !ok {
			return ""
		}
		sum.Write(entry.staged)
		sum.Write([]byte(entry.Name + "\x00"))
	}
	// An extension that git cannot do without, such as that of a split index, has a name in lower case.
	for {
		header, err := in.Peek(8 + in.idSize)
		if err != nil {
			break
		}
		keep := io.Discard
		if header[0] >= 'a' {
			keep = sum
		}
		if _, err := io.CopyN(keep, in, 8+int64(binary.BigEndian.Uint32(header[4:]))); err != nil {
			return ""
		}
	}
	if count == 0 {
		return ""
	}
	return string(sum.Sum(nil))
}

// newIndexReader reads the header, and returns the number of entries. That is 0 for what is no index.
func newIndexReader(r io.Reader, commonDir string) (*indexReader, uint32) {
	in := &indexReader{Reader: bufio.NewReaderSize(r, 16<<10), idSize: 20}
	settings, _ := readConfig(filepath.Join(commonDir, "config"))
	if last(settings, "extensions.objectformat") == "sha256" {
		in.idSize = 32
	}
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return in, 0
	}
	in.compressed = binary.BigEndian.Uint32(header[4:]) == 4
	return in, binary.BigEndian.Uint32(header[8:])
}

// An indexReader reads the entries of gitformat-index(5).
type indexReader struct {
	*bufio.Reader
	idSize     int
	compressed bool
	previous   string
}

func (in *indexReader) next() (entry IndexEntry, intended, ok bool) {
	const statSize, extendedFlag, intentFlag = 40, 0x40, 0x20
	fixed := make([]byte, statSize+in.idSize+2, statSize+in.idSize+4)
	_, err := io.ReadFull(in, fixed)
	if err == nil && fixed[len(fixed)-2]&extendedFlag != 0 {
		fixed = fixed[:cap(fixed)]
		_, err = io.ReadFull(in, fixed[len(fixed)-2:])
		intended = fixed[len(fixed)-2]&intentFlag != 0
	}
	var prefix string
	if err == nil && in.compressed {
		prefix, err = in.sharedPrefix()
	}
	if err != nil {
		return entry, false, false
	}
	name, err := in.ReadSlice(0)
	if err != nil {
		return entry, false, false
	}
	entry = IndexEntry{Name: prefix + string(bytes.TrimSuffix(name, []byte{0})), ID: fixed[statSize:][:in.idSize], Inode: binary.BigEndian.Uint32(fixed[20:])}
	entry.staged = slices.Concat(fixed[24:28], fixed[statSize:])
	seconds := binary.BigEndian.Uint32(fixed)
	if seconds != 0 {
		entry.Changed = time.Unix(int64(seconds), int64(binary.BigEndian.Uint32(fixed[4:])))
	}
	if !in.compressed {
		_, err = in.Discard(-(len(fixed) + len(name)) & 7)
	}
	in.previous = entry.Name
	return entry, intended, err == nil
}

// sharedPrefix reads how much of the previous name is dropped, and returns the rest.
func (in *indexReader) sharedPrefix() (string, error) {
	for drop := 0; ; drop++ {
		b, err := in.ReadByte()
		drop = drop<<7 | int(b&0x7f)
		switch {
		case err != nil:
			return "", err
		case drop > len(in.previous):
			return "", io.ErrUnexpectedEOF
		case b&0x80 == 0:
			return in.previous[:len(in.previous)-drop], nil
		}
	}
}

// ByWorkTree groups absolute paths by the work tree that holds them, and makes them relative to it.
func ByWorkTree(paths []string) map[string][]string {
	groups, roots := map[string][]string{}, map[string]string{}
	for _, path := range paths {
		dir := filepath.Dir(path)
		root, seen := roots[dir]
		if !seen {
			root, _ = WorkTree(dir)
			roots[dir] = root
		}
		if root != "" {
			groups[root] = append(groups[root], strings.TrimPrefix(path[len(root):], "/"))
		}
	}
	return groups
}

// Tracked returns the index's entry for each of the absolute paths that git tracks.
// A path that ends in a slash gets that of the first file beneath it.
func Tracked(paths []string) map[string]IndexEntry {
	tracked := map[string]IndexEntry{}
	for root, names := range ByWorkTree(paths) {
		repo, _ := Open(root)
		if repo == nil {
			continue
		}
		slices.Sort(names)
		for entry := range repo.Index() {
			for ; len(names) > 0 && names[0] <= entry.Name; names = names[1:] {
				name := names[0]
				if name == entry.Name || strings.HasSuffix(name, "/") && strings.HasPrefix(entry.Name, name) {
					tracked[strings.TrimSuffix(root, "/")+"/"+name] = entry
				}
			}
			if len(names) == 0 {
				break
			}
		}
	}
	return tracked
}
