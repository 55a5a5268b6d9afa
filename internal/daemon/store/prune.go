package store

import "time"

// Roots returns at most limit IDs of top tasks that were made before a time, oldest first, after a cursor.
func (v View) Roots(before time.Time, after string, limit int) ([]string, error) {
	return values[string](v, `SELECT id FROM tasks WHERE parent = '' AND id > $1 AND id < $2 ORDER BY id LIMIT $3`, after, firstID(before), limit)
}

// Tree returns a top task and all below it.
func (v View) Tree(root string) ([]*Task, error) {
	return docs[*Task](v, `SELECT doc FROM tasks WHERE root = $1 ORDER BY id`, root)
}

// DeleteTree removes a top task and all below it, with all that is theirs but their projects and their spend.
func (tx *Tx) DeleteTree(root string) error {
	for _, table := range []string{"attachments", "runs", "requests", "folders"} {
		if err := tx.exec(`DELETE FROM `+table+` WHERE task IN (SELECT id FROM tasks WHERE root = $1)`, root); err != nil {
			return err
		}
	}
	if err := tx.exec(`DELETE FROM tasks WHERE root = $1`, root); err != nil {
		return err
	}
	// The newest event leaves an empty row, or its ID would be given again, and a follower would miss what got it.
	const newest = `(SELECT max(id) FROM events)`
	if err := tx.exec(`UPDATE events SET task = '', root = '', type = '', doc = '{}' WHERE root = $1 AND id = `+newest, root); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM events WHERE (root = $1 OR root = '') AND id < `+newest, root)
}
