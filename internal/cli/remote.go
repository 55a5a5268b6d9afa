package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
)

// A remote is one use of a command that calls the dispatcher.
type remote struct {
	*client.Client
	args   []string
	out    io.Writer
	asJSON bool
	// unattended ends a follow as soon as a person is needed.
	unattended bool
}

func dispatcherCommands() []*cobra.Command {
	return []*cobra.Command{taskCommand(), projectCommand(), conductCommand(), agentsCommand(), scheduleCommand(), tokenCommand(), repoCommand(), webhookCommand(), spendCommand(), backupCommand()}
}

func registerURL(cmd *cobra.Command, url *string) {
	cmd.Flags().Var(once{url}, "url", "the dispatcher's `address` (default: $REMIT_URL, else that of your running remitd)")
}

// remoteCommand makes a command that takes one argument for each word that follows its name in use.
func remoteCommand(use, short string, run func(context.Context, remote) error) *cobra.Command {
	var url string
	count := strings.Count(use, " ")
	cmd := &cobra.Command{
		Use: use, Short: short, Args: usage(count, count),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := client.Find(os.Getenv, url)
			if err != nil {
				return err
			}
			defer c.Close()
			c.Lost = warn
			asJSON, _ := cmd.Flags().GetBool("json") // A command without the flag prints no JSON.
			unattended, _ := cmd.Flags().GetBool("unattended")
			return run(cmd.Context(), remote{c, args, cmd.OutOrStdout(), asJSON, unattended})
		},
	}
	registerURL(cmd, &url)
	return cmd
}

func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

// callCommand makes a command that prints one answer of the dispatcher.
func callCommand[T any](use, short string, show func(io.Writer, T), call func(context.Context, remote) (T, error)) *cobra.Command {
	return withJSON(remoteCommand(use, short, func(ctx context.Context, r remote) error {
		answer, err := call(ctx, r)
		if err != nil {
			return err
		}
		return printAs(r, answer, show)
	}))
}

func printAs[T any](r remote, answer T, show func(io.Writer, T)) error {
	if r.asJSON {
		return printJSON(r.out, answer)
	}
	show(r.out, answer)
	return nil
}

func registerLimit(cmd *cobra.Command, limit *int) {
	cmd.Flags().VarP(number{limit}, "limit", "n", "the largest `number` to list (default 50)")
}

// allPages reads from the zero cursor until a page gives that as the next.
func allPages[T any, C comparable](read func(cursor C) (page []T, next C, err error)) ([]T, error) {
	items := []T{}
	var cursor, end C
	for {
		page, next, err := read(cursor)
		items, cursor = append(items, page...), next
		if err != nil || next == end {
			return items, err
		}
	}
}

// newest reads pages up to a limit, and warns if there are more.
func newest[T any](limit int, read func(cursor string, size int) (page []T, next string, err error)) ([]T, error) {
	items, most := []T{}, cmp.Or(limit, api.DefaultPage)
	for cursor := ""; len(items) < most; {
		page, next, err := read(cursor, min(most-len(items), api.MaxPage))
		items, cursor = append(items, page...), next
		if err != nil || next == "" {
			return items, err
		}
	}
	warn(fmt.Errorf("these are the newest %d: a higher --limit lists more", most))
	return items, nil
}

// listed keeps an empty list from becoming null in JSON.
func listed[T any](items []T) []T { return append([]T{}, items...) }
