package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/client"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

func openApprovals() (*approval.Store, error) {
	// What keeps a sandbox out is that it cannot see the store. This only says so.
	if os.Getenv("REMIT_SANDBOX") != "" {
		return nil, errors.New("nothing inside a sandbox can see or give grants: a person must run this outside")
	}
	dirs, err := state.Find(os.Getenv)
	if err != nil {
		return nil, err
	}
	return gate.OpenApprovals(dirs, os.Getenv("HOME")), nil
}

func approvalsCommand() *cobra.Command {
	var (
		all, asJSON bool
		url         string
	)
	cmd := &cobra.Command{
		Use:   "approvals [ID]",
		Short: "List the requests that wait, and the grants and refusals in force",
		Args:  usage(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			requests, err := listRequests(cmd.Context(), url, args, all)
			switch {
			case err != nil:
				return err
			case asJSON && len(args) == 1:
				return printJSON(cmd.OutOrStdout(), requests[0])
			case asJSON:
				return printJSON(cmd.OutOrStdout(), requests)
			case len(requests) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "no request waits, and no grant is in force")
			}
			for _, req := range requests {
				switch {
				case req.State != approval.Pending && len(args) == 0:
					fmt.Fprintln(cmd.OutOrStdout(), req.Line())
				case req.Task != "":
					approval.DescribeAfar(cmd.OutOrStdout(), req.Request)
					linef(cmd.OutOrStdout(), "  %-12s | %s", "task", req.Task)
				default:
					approval.Describe(cmd.OutOrStdout(), req.Request)
				}
			}
			return nil
		},
	}
	registerURL(cmd, &url)
	cmd.Flags().BoolVar(&all, "all", false, "also list what is used, revoked or expired")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listRequests(ctx context.Context, url string, ids []string, all bool) ([]request, error) {
	if len(ids) > 0 {
		req, err := orDispatcher(ctx, url, ids[0], (*approval.Store).Get,
			func(ctx context.Context, c *client.Client, id string) (api.Request, error) { return c.Request(ctx, id) })
		return []request{req}, err
	}
	store, err := openApprovals()
	if err != nil {
		return nil, err
	}
	local, warnings, err := store.List()
	for _, warning := range warnings {
		warn(warning)
	}
	if err != nil {
		return nil, err
	}
	requests := []request{}
	for _, req := range local {
		if all || req.Live() {
			requests = append(requests, request{Request: req})
		}
	}
	ofTasks, err := dispatcherRequests(ctx, url, all)
	if err != nil {
		warn(fmt.Errorf("the requests of tasks are not listed: %w", err))
	}
	return append(requests, ofTasks...), nil
}

// changeCommand makes a command that changes one request and prints where it then stands.
func changeCommand(use, short string, change func(store *approval.Store, id string) (*approval.Request, error), call requestCall) *cobra.Command {
	var (
		asJSON bool
		url    string
	)
	cmd := &cobra.Command{
		Use: use, Short: short, Args: usage(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := orDispatcher(cmd.Context(), url, args[0], change, call)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), req)
			}
			fmt.Fprintln(cmd.OutOrStdout(), req.Line())
			if req.Scope == approval.Always {
				verb := "removed from"
				if req.State == approval.Granted {
					verb = "added to"
				}
				for _, rule := range req.Rules {
					linef(cmd.OutOrStdout(), "%s your policy: %s", verb, rule)
				}
			}
			return nil
		},
	}
	registerURL(cmd, &url)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func approveCommand() *cobra.Command {
	var scope, lifetime, note string
	cmd := changeCommand("approve ID", "Grant a request", func(store *approval.Store, id string) (_ *approval.Request, err error) {
		answer := approval.Answer{Scope: approval.Once, Note: note}
		if scope != "" {
			answer.Scope, err = approval.ParseScope(scope)
		}
		if err == nil && lifetime != "" {
			answer.For, err = approval.ParseLifetime(lifetime)
		}
		if err != nil {
			return nil, err
		}
		req, err := store.Get(id)
		if err != nil {
			return nil, err
		}
		if stale := req.Stale(); len(stale) > 0 && req.Live() && req.State != approval.Granted {
			return nil, fmt.Errorf("%s changed since request %s was made, so what you can read is not what it would run: run the command again, and answer the new request",
				strings.Join(stale, ", "), req.ID)
		}
		answer.By, answer.Admin = approval.Person("remit approve")
		return store.Answer(id, answer)
	}, func(ctx context.Context, c *client.Client, id string) (api.Request, error) {
		return c.Approve(ctx, id, api.Answer{Scope: scope, For: lifetime, Note: note})
	})
	cmd.Flags().Var(once{&scope}, "scope", "the grant's `scope`: once (the default), session, workspace or always")
	cmd.Flags().Var(once{&lifetime}, "for", "end the grant after this `time`, such as 30m or 7d")
	cmd.Flags().Var(once{&note}, "note", "`text` for the record")
	return cmd
}

func refuseCommand() *cobra.Command {
	var answer approval.Answer
	cmd := changeCommand("refuse ID", "Refuse a request, for the rest of its session", func(store *approval.Store, id string) (*approval.Request, error) {
		answer.By, _ = approval.Person("remit refuse")
		return store.Answer(id, answer)
	}, func(ctx context.Context, c *client.Client, id string) (api.Request, error) {
		return c.Refuse(ctx, id, api.Answer{Note: answer.Note})
	})
	cmd.Flags().Var(once{&answer.Note}, "note", "`text` for the asker, such as what to do instead")
	return cmd
}

func revokeCommand() *cobra.Command {
	return changeCommand("revoke ID", "End a grant, forget a refusal, or withdraw a request", (*approval.Store).Revoke,
		func(ctx context.Context, c *client.Client, id string) (api.Request, error) { return c.Revoke(ctx, id) })
}
