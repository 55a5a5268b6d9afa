package dispatch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// NewSecret returns the secret of a new token.
func NewSecret() string { return "remit_" + strings.ToLower(rand.Text()) }

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Authenticate returns the holder of a token.
func (d *Dispatcher) Authenticate(ctx context.Context, secret string) (Caller, error) {
	return d.holderOf(ctx, digest([]byte(secret)))
}

func (d *Dispatcher) holderOf(ctx context.Context, hash string) (Caller, error) {
	token, err := d.db.Read(ctx).Token(hash)
	if errors.Is(err, store.ErrNotFound) || err == nil && !token.Revoked.IsZero() {
		return Caller{}, api.Problemf(http.StatusUnauthorized, "the token is unknown or revoked: send a valid one as Authorization: Bearer TOKEN, or set REMIT_TOKEN")
	}
	return Caller{Name: token.Name, Role: token.Role, tokenHash: hash}, err
}

// AdmitToken makes secret the administrator's token with the given name, and
// revokes the earlier one. A revoked secret stays revoked.
func (d *Dispatcher) AdmitToken(ctx context.Context, name, secret string) error {
	hash := digest([]byte(secret))
	return d.db.Write(ctx, func(tx *store.Tx) error {
		switch known, err := tx.Token(hash); {
		case err == nil && !known.Revoked.IsZero():
			return api.Problemf(http.StatusUnauthorized, "the token %s was revoked: choose a new one", known.Name)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
		if _, err := revokeToken(tx, name); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return tx.AddToken(api.Token{ID: record.NewID(), Name: name, Role: api.Administrator, Created: now()}, hash)
	})
}

// AddToken makes a token. Its secret is in the result, and nowhere else.
func (d *Dispatcher) AddToken(ctx context.Context, c Caller, n api.NewToken) (api.Token, error) {
	const maxName = 64
	switch err := c.need(api.Administrator); {
	case err != nil:
		return api.Token{}, err
	case !slices.Contains(api.Roles(), n.Role):
		return api.Token{}, invalid("%.40q is no role: use submitter, viewer, operator or administrator", n.Role)
	case n.Name == "" || len(n.Name) > maxName || strings.Trim(strings.ToLower(n.Name), "abcdefghijklmnopqrstuvwxyz0123456789@._-") != "":
		// Agents and schedules sign with a space in their names, so no token can pass for one.
		return api.Token{}, invalid("%.80q cannot name a token: use 1 to %d letters, digits and @._-", n.Name, maxName)
	}
	token := api.Token{ID: record.NewID(), Name: n.Name, Role: n.Role, Created: now(), Secret: NewSecret()}
	return token, d.db.Write(ctx, func(tx *store.Tx) error {
		tokens, err := tx.Tokens()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tokens, func(t api.Token) bool { return t.Name == n.Name && t.Revoked.IsZero() }) {
			return conflict("a token is called %s already: revoke it, or choose another name", n.Name)
		}
		return tx.AddToken(token, digest([]byte(token.Secret)))
	})
}

// Tokens lists the tokens.
func (d *Dispatcher) Tokens(ctx context.Context, c Caller) (list api.Tokens, err error) {
	if err = c.need(api.Administrator); err == nil {
		list.Tokens, err = d.db.Read(ctx).Tokens()
	}
	return list, err
}

// RevokeToken revokes the token with the given ID or name.
func (d *Dispatcher) RevokeToken(ctx context.Context, c Caller, which string) (token api.Token, err error) {
	if err := c.need(api.Administrator); err != nil {
		return token, err
	}
	err = d.db.Write(ctx, func(tx *store.Tx) (err error) {
		token, err = revokeToken(tx, which)
		return missing(err, "token", which, "remit token list")
	})
	return token, err
}

func revokeToken(tx *store.Tx, which string) (api.Token, error) {
	tokens, err := tx.Tokens()
	if err != nil {
		return api.Token{}, err
	}
	for _, token := range slices.Backward(tokens) {
		if token.ID == which || token.Name == which {
			if token.Revoked.IsZero() {
				token.Revoked = now()
			}
			return token, tx.UpdateToken(token)
		}
	}
	return api.Token{}, store.ErrNotFound
}
