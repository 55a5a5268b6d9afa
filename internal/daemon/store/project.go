package store

import (
	"fmt"
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

// A Project is a project as it is kept. Its commits are attachments of its task.
type Project struct {
	api.Project
	Root string `json:"root"`
	// Exports holds the commit of each branch that it has made.
	Exports map[string]string `json:"exports,omitempty"`
	// Copied holds the commits of which an export made a clean copy.
	Copied []string `json:"copied,omitempty"`
	// Removed tells every machine to remove its clone.
	Removed bool `json:"removed,omitempty"`

	// UpdateBase is set if its next attempt first takes in the source's changes, and Conflicts holds the paths in which those then conflict.
	UpdateBase bool     `json:"update_base,omitempty"`
	Conflicts  []string `json:"conflicts,omitempty"`
	// FirstBase is the base of its seed and its bundle, if Base has moved on. Pushed is the last commit that others pushed to its branch.
	FirstBase string `json:"first_base,omitempty"`
	Pushed    string `json:"pushed,omitempty"`
	// LFS holds, by its ID in LFS, the blob in the bundle with the contents of each new file.
	LFS map[string]string `json:"lfs,omitempty"`

	// Thread is the issue or the pull request in which work on it was last asked for.
	Thread int `json:"thread,omitempty"`

	Sync Sync `json:"sync,omitzero"`
	// Announced is set once the webhooks were told of its pull request.
	Announced bool `json:"announced,omitempty"`
}

// Sync says when a project's pull request is next brought up to date.
type Sync struct {
	// At is zero for never. Until HeldUntil, a daemon is at it.
	At        time.Time `json:"at,omitzero"`
	HeldUntil time.Time `json:"held_until,omitzero"`
	// Failures counts the tries in a row that failed.
	Failures int `json:"failures,omitempty"`
}

func (p *Project) due() int64 {
	if p.Removed || p.Sync.At.IsZero() {
		return 0
	}
	return max(p.Sync.At.UnixMilli(), p.Sync.HeldUntil.UnixMilli())
}

// IsDue reports whether a daemon should see to its pull request.
func (p *Project) IsDue(at time.Time) bool { return p.due() > 0 && p.due() <= at.UnixMilli() }

// DueProjects returns the IDs of the projects that have been due for longest.
func (v View) DueProjects(at time.Time, limit int) ([]string, error) {
	return values[string](v, `SELECT id FROM projects WHERE due > 0 AND due <= $1 ORDER BY due LIMIT $2`, at.UnixMilli(), limit)
}

// Project returns the project with the given ID, even a removed one.
func (v View) Project(id string) (*Project, error) {
	return first(docs[*Project](v, `SELECT doc FROM projects WHERE id = $1`, id))
}

// Projects returns at most f.Limit projects, newest first: of all trees, or those with the root or submitter.
func (v View) Projects(root, submitter string, f api.ProjectFilter) ([]*Project, error) {
	var where filter
	where.add("root =", root)
	where.add("(SELECT submitter FROM tasks WHERE tasks.id = projects.root) =", submitter)
	where.add("id <", f.Cursor)
	return docs[*Project](v, fmt.Sprintf(`SELECT doc FROM projects WHERE NOT removed %s ORDER BY id DESC LIMIT %d`, where.clause, f.Limit), where.args...)
}

// SaveProject inserts or replaces a project.
func (tx *Tx) SaveProject(p *Project) error {
	return tx.exec(`INSERT INTO projects (id, root, removed, doc, due) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET removed = $3, doc = $4, due = $5`,
		p.ID, p.Root, p.Removed, doc{p}, p.due())
}
