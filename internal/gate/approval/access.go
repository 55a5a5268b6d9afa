package approval

import (
	"errors"
	"fmt"
	"os"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
)

// accessKey is the key of all the access grants of a workspace, which so share a folder.
func accessKey(workspace string) string { return "access-" + state.WorkspaceKey(workspace) }

// Allow stores an access grant, whose scope is [Session] or [Workspace].
func (s *Store) Allow(workspace, session string, access action.Access, a Answer) (*Request, error) {
	r := &Request{
		Version: Version, ID: record.NewID(), State: Pending, Session: session, Workspace: workspace, Created: s.now(),
		Key: accessKey(workspace), Access: &access, Scopes: []Scope{Session, Workspace},
	}
	if err := r.Apply(a, s.now()); err != nil {
		return nil, err
	}
	if err := s.makeFolders(folderOf(r.Key), indexFolder); err != nil {
		return nil, fmt.Errorf("cannot keep approvals: %w: set XDG_STATE_HOME to a writable folder", err)
	}
	return r, s.locked(func(f files) error {
		f.prune()
		f.index(r)
		return f.save(r)
	})
}

// makeFolders makes the store and folders in it. They belong to the state's
// owner, since those of an administrator would lock the user out.
func (s *Store) makeFolders(names ...string) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	owner, err := root.Stat(".")
	for _, name := range append([]string{""}, names...) {
		if err == nil && root.Mkdir("approvals/"+name, 0o700) == nil && !ownedBy(owner, os.Geteuid()) {
			err = root.Lchown("approvals/"+name, ownerOf(owner), -1)
		}
	}
	return err
}

// AccessGrants returns the access grants that hold in a workspace and a session.
// One that cannot be read opens nothing, and [Store.List] warns of it.
func (s *Store) AccessGrants(workspace string, session func() string) (grants []*Request) {
	folder := folderOf(accessKey(workspace))
	if _, err := os.Stat(s.folder() + "/" + folder); errors.Is(err, os.ErrNotExist) {
		return nil // Most runs so take no lock.
	}
	_ = s.locked(func(f files) error {
		names, err := f.names(folder)
		for _, name := range names {
			if parseName(name).audience == nobody {
				continue
			}
			r, err := f.load(name)
			if err != nil {
				continue
			}
			_ = f.refile(r) // It may have expired. Under its old name, it is only read again.
			if r.State == Granted && r.Access != nil && r.Workspace == workspace && (r.Scope == Workspace || r.Session == session()) {
				grants = append(grants, r)
			}
		}
		return err
	})
	return grants
}

// ByAdmin reports whether an administrator gave the answer.
func (r *Request) ByAdmin() bool { return r.byAdmin }

// accessLines says what an access grant opens.
func accessLines(a action.Access) []string {
	var lines []string
	add := func(what string, values []string) {
		for _, value := range values {
			lines = append(lines, what+" "+value)
		}
	}
	add("reach", a.Hosts)
	add("write", a.Write)
	add("read", a.Read)
	add("see the variable", a.Env)
	if a.Sign {
		lines = append(lines, "sign commits and tags as you")
	}
	return lines
}
