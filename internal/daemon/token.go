package daemon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// admitToken makes sure that an administrator can get in: with the given secret, or else the token file's.
func (d *daemon) admitToken(ctx context.Context, given string) error {
	if given != "" {
		given = strings.TrimSpace(given)
		if given == "" {
			return fmt.Errorf("$%s is blank: set it to a secret, or unset it", tokenVariable)
		}
		if err := d.dispatcher.AdmitToken(ctx, "admin", given); err != nil {
			return fmt.Errorf("cannot use $%s: %w", tokenVariable, err)
		}
		return nil
	}

	// Daemons that share a state folder must agree on one token.
	folder, err := os.Open(d.dirs.DispatcherDir())
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := state.Lock(folder); err != nil {
		return fmt.Errorf("cannot lock %s: %w", folder.Name(), err)
	}

	file, name := d.dirs.TokenFile(), localName(d.dirs)
	kept, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the token: %w; remove the file, or set $%s", err, tokenVariable)
	}
	if secret := strings.TrimSpace(string(kept)); secret != "" {
		err := d.dispatcher.AdmitToken(ctx, name, secret)
		if err == nil {
			d.log.Info("using the generated token", "name", name, "file", file)
			return nil
		} else if api.StatusOf(err) == 0 {
			return err
		}
		d.log.Warn("replacing the generated token", "file", file, "reason", err.Error())
	}
	secret := dispatch.NewSecret()
	if err := state.WriteFile(file, []byte(secret+"\n")); err != nil {
		return err
	}
	d.log.Info("generated a token", "name", name, "file", file)
	return d.dispatcher.AdmitToken(ctx, name, secret)
}

// localName differs between daemons that share a database but not a token file.
func localName(dirs state.Dirs) string {
	host, err := os.Hostname()
	if err != nil {
		host = "unknown"
	}
	return fmt.Sprintf("local@%.40s-%.3x", host, sha256.Sum256([]byte(dirs.State)))
}
