package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/integrate/start"
)

func pruneCommand() *cobra.Command {
	var (
		olderThan, url string
		dryRun         bool
	)
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove old records, transcripts and tasks, and unused caches", Args: usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			age := 90 * 24 * time.Hour
			dirs, err := state.Find(os.Getenv)
			if err == nil && olderThan != "" {
				age, err = parseAge(olderThan)
			}
			if err != nil {
				return err
			}
			p := api.Prune{Before: time.Now().Add(-age), DryRun: dryRun}
			return errors.Join(pruneLocal(cmd.OutOrStdout(), dirs, p), pruneTasks(cmd.Context(), cmd.OutOrStdout(), url, p))
		},
	}
	cmd.Flags().Var(once{&olderThan}, "older-than", "remove what ended more than this `time` ago, such as 30d (default 90d)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and remove nothing")
	registerURL(cmd, &url)
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	if age, err := time.ParseDuration(text); err == nil && age == 0 || text == "0d" {
		return 0, nil
	}
	age, err := approval.ParseLifetime(text)
	if err != nil {
		return 0, fmt.Errorf("--older-than: %w", err)
	}
	return age, nil
}

func removed(p api.Prune) string {
	if p.DryRun {
		return "would remove"
	}
	return "removed"
}

func pruneLocal(w io.Writer, dirs state.Dirs, p api.Prune) error {
	// The caches come first, as only the records tell of the oldest ones.
	unmarkedErr := gate.MarkCaches(dirs)
	caches, cachesErr := gate.SweepCaches(dirs, p.DryRun)
	if !p.DryRun {
		dirs.PruneSessions()
	}
	records, recordsErr := gate.PruneRecords(dirs, p.Before, p.DryRun)
	sessions, sessionsErr := agent.Prune(dirs, p.Before, p.DryRun)
	linef(w, "%s %s, %s and %s", removed(p), counted(records, "record"), counted(sessions, "transcript"), counted(caches, "unused cache"))
	copies, copiesErr := start.Prune(dirs, p.Before, p.DryRun)
	if copies > 0 {
		linef(w, "%s %s of remit start", removed(p), counted(copies, "settings folder"))
	}
	return errors.Join(copiesErr, unmarkedErr, cachesErr, recordsErr, sessionsErr)
}

func pruneTasks(ctx context.Context, w io.Writer, url string, p api.Prune) error {
	c, err := client.Find(os.Getenv, url)
	if errors.Is(err, client.ErrNoDispatcher) {
		linef(w, "no dispatcher is running, so no task was looked at")
		return nil
	} else if err != nil {
		return err
	}
	defer c.Close()
	pruned, err := c.Prune(ctx, p)
	if err != nil {
		return fmt.Errorf("cannot prune the tasks: %w", err)
	}
	linef(w, "%s %s", removed(p), counted(pruned.Removed, "task"))
	if pruned.Kept > 0 {
		linef(w, "kept %s, for a later task in the tree, work that was never exported, an open pull request, or a grant in force", counted(pruned.Kept, "old task"))
	}
	return nil
}
