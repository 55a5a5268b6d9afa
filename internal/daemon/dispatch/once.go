package dispatch

import (
	"encoding/json"
	"errors"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// once returns the ID that create gave for key, and calls it only the first time. Without a key, each time is the first.
func once(tx *store.Tx, c Caller, kind, key string, request any, create func() (string, error)) (string, error) {
	if key == "" {
		return create()
	}
	if err := checkLine("Idempotency-Key", key, api.MaxKey); err != nil {
		return "", err
	}
	asked, err := json.Marshal(request)
	if err != nil {
		return "", invalid("%v", err)
	}
	if c.run != nil {
		kind += " by " + c.run.task.ID
	} else if c.Role == api.Submitter {
		kind += " by the submitter " + c.Name
	}
	switch receipt, err := tx.Receipt(kind, key); {
	case err == nil && receipt.Request != digest(asked):
		return "", invalid("the Idempotency-Key %.40q was used for another request: give this one a new key", key)
	case !errors.Is(err, store.ErrNotFound):
		return receipt.ID, err
	}
	id, err := create()
	if err != nil {
		return "", err
	}
	return id, tx.AddReceipt(kind, key, store.Receipt{Request: digest(asked), ID: id})
}

// changeOnce is [once] for a change that makes nothing new.
func changeOnce(tx *store.Tx, c Caller, kind, key string, request any, change func() error) error {
	_, err := once(tx, c, kind, key, request, func() (string, error) { return "", change() })
	return err
}
