package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func backupCommand() *cobra.Command {
	return remoteCommand("backup FILE", "Save a consistent copy of the dispatcher's database, while it runs", func(ctx context.Context, r remote) error {
		path := r.args[0]
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists: name a new file", path)
		}
		// A backup that was cut short must never bear the name.
		partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		}
		defer os.Remove(partial.Name())
		defer partial.Close()
		if err := r.Backup(ctx, partial); err != nil {
			return err
		}
		if err := partial.Sync(); err != nil {
			return err
		}
		return os.Rename(partial.Name(), path)
	})
}
