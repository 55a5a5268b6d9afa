package store

import (
	"encoding/json"
	"errors"
)

// Attachment returns what a task keeps under name.
func (v View) Attachment(task, name string) ([]byte, error) {
	return first(values[[]byte](v, `SELECT data FROM attachments WHERE task = $1 AND name = $2`, task, name))
}

// Attach keeps data under name, in place of what was there.
func (tx *Tx) Attach(task, name string, data []byte) error {
	return tx.exec(`INSERT INTO attachments (task, name, data) VALUES ($1, $2, $3) ON CONFLICT (task, name) DO UPDATE SET data = $3`,
		task, name, append([]byte{}, data...))
}

// LoadJSON decodes an attachment into value, which stays as it is if there is none.
func (v View) LoadJSON(task, name string, value any) error {
	data, err := v.AttachmentOrNil(task, name)
	if data == nil {
		return err
	}
	return malformed(json.Unmarshal(data, value))
}

// AttachJSON is [Tx.Attach] for a value.
func (tx *Tx) AttachJSON(task, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return malformed(err)
	}
	return tx.Attach(task, name, data)
}

// AttachmentOrNil is [View.Attachment] for one that need not be there.
func (v View) AttachmentOrNil(task, name string) ([]byte, error) {
	data, err := v.Attachment(task, name)
	if errors.Is(err, ErrNotFound) || err == nil && len(data) == 0 {
		return nil, nil
	}
	return data, err
}

// Detach removes attachments.
func (tx *Tx) Detach(task string, names ...string) error {
	for _, name := range names {
		if err := tx.exec(`DELETE FROM attachments WHERE task = $1 AND name = $2`, task, name); err != nil {
			return err
		}
	}
	return nil
}
