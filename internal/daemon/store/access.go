package store

import "github.com/remit/remit/internal/daemon/api"

// Token returns the token whose secret has the given hash.
func (v View) Token(hash string) (api.Token, error) {
	return first(docs[api.Token](v, `SELECT doc FROM tokens WHERE hash = $1`, hash))
}

// Tokens returns every token, oldest first.
func (v View) Tokens() ([]api.Token, error) {
	return docs[api.Token](v, `SELECT doc FROM tokens ORDER BY id`)
}

// AddToken keeps a token, without its secret.
func (tx *Tx) AddToken(t api.Token, hash string) error {
	t.Secret = ""
	return tx.exec(`INSERT INTO tokens (id, hash, doc) VALUES ($1, $2, $3)`, t.ID, hash, doc{t})
}

// UpdateToken replaces a token that [View.Tokens] returned.
func (tx *Tx) UpdateToken(t api.Token) error {
	return tx.exec(`UPDATE tokens SET doc = $2 WHERE id = $1`, t.ID, doc{t})
}

// A Receipt is what a request with an idempotency key made.
type Receipt struct {
	// Request is a hash of what was asked for, and ID names what was made.
	Request string `json:"request"`
	ID      string `json:"id"`
}

// Receipt returns what a caller's key made.
func (v View) Receipt(caller, key string) (Receipt, error) {
	return first(docs[Receipt](v, `SELECT doc FROM receipts WHERE caller = $1 AND name = $2`, caller, key))
}

// AddReceipt keeps a receipt, in place of any under that key.
func (tx *Tx) AddReceipt(caller, key string, r Receipt) error {
	return tx.exec(`INSERT INTO receipts (caller, name, doc) VALUES ($1, $2, $3) ON CONFLICT (caller, name) DO UPDATE SET doc = $3`, caller, key, doc{r})
}
