package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// timeCalls compares a call to a running remit, whose next sandbox is made ahead, with a start of bubblewrap.
func timeCalls(l *lab) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	ctx := context.Background()
	bwrap := l.lineUp(dir, nil)[1]
	names := []string{bwrap.name}
	runs := []func() error{func() error {
		_, err := output(l.command(dir, bwrap.with("bash", "-c", "true").argv...))
		return err
	}}
	for i, c := range l.remitRuns("remit mcp", 0) {
		transport := &mcp.CommandTransport{Command: l.command(dir, l.remits[i], "mcp")}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil)
		if err != nil {
			return err
		}
		defer session.Close()
		names, runs = append(names, c.name), append(runs, func() error {
			result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "run", Arguments: map[string]string{"command": "true"}})
			if err == nil && result.IsError {
				return errors.New(c.name + " did not run true")
			}
			return err
		})
	}
	all, err := interleave(l.runs, true, runs, func(run func() error) (time.Duration, error) {
		time.Sleep(50 * time.Millisecond) // A model takes far longer between two calls.
		start := time.Now()
		err := run()
		return time.Since(start), err
	})
	if err != nil {
		return err
	}
	fmt.Printf("| `bash -c true`, %d runs each | median, ms | fastest | median ÷ bubblewrap | goal |\n|---|--:|--:|--:|---|\n", l.runs)
	for i, took := range all {
		ratio, g := took.median()/all[0].median(), goal{atMost: float64(min(i, 1))}
		fmt.Printf("| %s | %.1f | %.1f | %.2f | %s |\n", names[i], took.median(), took.percentile(0), ratio, g.verdict(ratio))
	}
	return nil
}
