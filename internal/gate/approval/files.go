package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

// files is the store on disk, while its lock is held: a file for each request,
// named by [fileOf]. It is opened as a root because an administrator works in a
// folder that the user controls.
type files struct {
	*Store
	root *os.Root
	// foreign is set in another user's store.
	foreign bool
}

var errNoStore = errors.New("the folder of requests is gone")

func (s *Store) folder() string { return filepath.Join(s.dir, "approvals") }

func noSuchRequest(id string) error {
	return fmt.Errorf("%w %.40q: remit approvals lists them", ErrNoRequest, id)
}

func (s *Store) locked(work func(files) error) error {
	root, err := os.OpenRoot(s.folder())
	if errors.Is(err, fs.ErrNotExist) {
		return errNoStore
	} else if err != nil {
		return fmt.Errorf("cannot keep approvals: %w: set XDG_STATE_HOME to a writable folder", err)
	}
	defer root.Close()
	lock, err := root.Open(".")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := state.Lock(lock); err != nil {
		return err
	}
	info, err := lock.Stat()
	if err != nil {
		return err
	}
	return work(files{s, root, !ownedBy(info, os.Geteuid())})
}

// names lists the requests in one folder, oldest first, or with "" in all.
func (f files) names(folder string) (names []string, err error) {
	folders := []string{folder}
	if folder == "" {
		if folders, err = f.list("."); err != nil {
			return nil, err
		}
	}
	for _, folder := range folders {
		entries, err := f.list(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if parseName(entry).id != "" {
				names = append(names, folder+"/"+entry)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

// list reads names alone: a root's ReadDir makes a system call for each entry.
func (f files) list(folder string) ([]string, error) {
	var entries []string
	dir, err := f.root.Open(folder + "/.") // Only a folder opens, and never a pipe.
	if err == nil {
		defer dir.Close()
		entries, err = dir.Readdirnames(0)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("cannot list the requests in %s (%w): make it readable, or remove it", filepath.Join(f.root.Name(), folder), err)
	}
	return entries, nil
}

// bearingOn returns the requests that [Settle] needs for asked: those that may
// stand for it, and the workspace's last grant. It fails on a damaged file among
// the former, which may have held a refusal.
func (f files) bearingOn(asked *Request) ([]*Request, error) {
	names, err := f.names(folderOf(asked.Key))
	if err != nil {
		return nil, err
	}
	mayStand := []string{audience(asked, asked.Session), audience(asked, "")}
	var requests []*Request
	hasGrant := false
	for _, name := range slices.Backward(names) {
		marks := parseName(name)
		stands := slices.Contains(mayStand, marks.audience) || len(marks.audience) == releasedLength
		if !stands && (hasGrant || !marks.granted) {
			continue
		}
		r, err := f.load(name)
		if err != nil && stands {
			return nil, err
		} else if err == nil {
			requests, hasGrant = append(requests, r), hasGrant || r.Scope != "" && r.Workspace == asked.Workspace
		}
	}
	slices.Reverse(requests)
	return requests, nil
}

// index notes the folder of a request. Without the note, [files.withID] is only slower.
func (f files) index(r *Request) {
	_ = f.root.Mkdir(indexFolder, 0o700)
	_ = f.root.Symlink("../"+folderOf(r.Key), path.Join(indexFolder, r.ID))
}

// withID looks in one folder for an ID that is in the index, and in all for any other.
func (f files) withID(id string) (*Request, error) {
	var names []string
	if id != "" && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == "" {
		link, _ := f.root.Readlink(path.Join(indexFolder, id))
		all, err := f.names(strings.TrimPrefix(link, "../"))
		if err != nil {
			return nil, err
		}
		for _, name := range all {
			if full := parseName(name).id; strings.HasPrefix(full, id) || strings.HasSuffix(full, id) {
				names = append(names, name)
			}
		}
	}
	switch len(names) {
	case 0:
		return nil, noSuchRequest(id)
	case 1:
		return f.load(names[0])
	}
	return nil, fmt.Errorf("%q fits %d requests: give more of the ID", id, len(names))
}

func (f files) load(name string) (*Request, error) {
	r := new(Request)
	err := f.read(name, r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("%s has version %d, and this remit reads %d: upgrade remit", filepath.Join(f.root.Name(), name), r.Version, Version)
	case err == nil && (folderOf(r.Key) != path.Dir(name) || r.ID != parseName(name).id):
		err = errors.New("it is not the request that its name says")
		fallthrough
	case err != nil:
		return nil, fmt.Errorf("cannot read %s (%w): remove it, and remit asks again", filepath.Join(f.root.Name(), name), err)
	}
	r.Age(f.now())
	return r, nil
}

func (f files) read(name string, r *Request) error {
	file, err := safefile.OpenIn(f.root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, err := io.ReadAll(file)
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	r.file, r.byAdmin = name, ownedBy(info, 0) || f.vouched[r.ID]
	return err
}

// save replaces a request's file in one step. It syncs, so that not even a
// power cut brings a spent grant back.
func (f files) save(r *Request) error {
	if err := f.write(r); err != nil {
		return fmt.Errorf("cannot save request %s: %w: free some space, or make %s writable", r.ID, err, f.root.Name())
	}
	return nil
}

func (f files) write(r *Request) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := f.root.MkdirAll(folderOf(r.Key), 0o700); err != nil {
		return err
	}
	// The contents change before the name, so a kill never leaves two files for one request.
	r.file = cmp.Or(r.file, fileOf(r))
	// The user must be able to read what root wrote. The folder keeps others out.
	if err := safefile.Replace(f.root, r.file, data, safefile.Options{Mode: 0o644, IgnoreUmask: true, Sync: true}); err != nil {
		return err
	}
	return f.refile(r)
}

// refile brings the name of a request's file up to date. It syncs, as claims find a request by its name.
func (f files) refile(r *Request) error {
	name := fileOf(r)
	if name == r.file {
		return nil
	}
	if err := f.root.Rename(r.file, name); err != nil {
		return err
	}
	r.file = name
	folder, err := f.root.Open(folderOf(r.Key))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// prune removes long-ended requests, at most once a day. What it misses waits for the next time.
func (f files) prune() {
	if !state.Due(filepath.Join(f.root.Name(), "pruned")) {
		return
	}
	safefile.RemoveLeftovers(f.root, "*", f.now().Add(-keptFor))
	names, _ := f.names("")
	for _, name := range names {
		r, err := f.load(name)
		if err == nil && r.State != Granted && f.now().Sub(r.Created) > keptFor {
			_ = f.root.Remove(name)
			_ = f.root.Remove(path.Join(indexFolder, r.ID))
			_ = f.root.Remove(path.Dir(name)) // It stays while it holds others.
		}
	}
}
