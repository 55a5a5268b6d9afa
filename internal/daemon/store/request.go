package store

import (
	"fmt"

	"github.com/remit/remit/internal/daemon/api"
)

// A Request is an approval request with the authority of its answer.
type Request struct {
	api.Request
	Admin bool `json:"answered_by_admin,omitempty"`
	// Machine is where the files that it is bound to are.
	Machine string `json:"machine"`
}

// Request returns the request with the given ID.
func (v View) Request(id string) (*Request, error) {
	return first(docs[*Request](v, `SELECT doc FROM requests WHERE id = $1`, id))
}

// RequestsFor returns the requests with the given key, oldest first.
func (v View) RequestsFor(key string) ([]*Request, error) {
	return docs[*Request](v, `SELECT doc FROM requests WHERE action = $1 ORDER BY id`, key)
}

// PendingRequests returns those of a task's requests that wait, oldest first.
func (v View) PendingRequests(task string) ([]*Request, error) {
	return docs[*Request](v, `SELECT doc FROM requests WHERE task = $1 AND state = 'pending' ORDER BY id`, task)
}

// LiveRequests returns those of a task's requests that wait or were answered, oldest first.
func (v View) LiveRequests(task string) ([]*Request, error) {
	return docs[*Request](v, `SELECT doc FROM requests WHERE task = $1 AND state IN ('pending', 'granted', 'refused') ORDER BY id`, task)
}

// Requests returns at most f.Limit requests, newest first. Some may have expired since they were saved.
func (v View) Requests(f api.RequestFilter) ([]*Request, error) {
	var where filter
	if !f.All {
		where.clause = ` AND state IN ('pending', 'granted', 'refused')`
	}
	where.add("id <", f.Cursor)
	return docs[*Request](v, fmt.Sprintf(`SELECT doc FROM requests WHERE TRUE %s ORDER BY id DESC LIMIT %d`, where.clause, f.Limit), where.args...)
}

// SaveRequest inserts or replaces a request.
func (tx *Tx) SaveRequest(r *Request) error {
	return tx.exec(`INSERT INTO requests (id, task, action, state, doc) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET state = $4, doc = $5`,
		r.ID, r.Task, r.Key, string(r.State), doc{r})
}
