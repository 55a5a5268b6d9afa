package store

import (
	"fmt"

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
	return tx.exec(`INSERT INTO projects (id, root, removed, doc) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET removed = $3, doc = $4`,
		p.ID, p.Root, p.Removed, doc{p})
}
