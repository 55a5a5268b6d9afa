package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
)

type runFlags struct {
	gate    gateFlags
	action  actionFlags
	record  string
	publish []string
	asking  askingFlags
	why     string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] (-- PROGRAM ARG... | -c SCRIPT)",
		Short: "Run a command in the sandbox, if the policy permits it",
		Long: `Run a command in the sandbox, if the policy permits it.

Standard input, output and error, signals and the exit status pass through.
remit's own statuses are 124 timed out, 125 bad input or remit's own failure,
126 not permitted and 127 not found.`,
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	f.gate.register(cmd)
	f.action.register(cmd)
	f.gate.registerSession(cmd)
	cmd.Flags().Var(once{&f.record}, "record", "also write the record, as JSON, to `file`")
	cmd.Flags().StringArrayVar(&f.publish, "publish", nil, "show a `PORT` (or HOSTPORT:PORT) of the sandbox on the host's 127.0.0.1")
	cmd.Flags().Var(once{&f.why}, "why", "`text` that tells whoever is asked why the command is needed")
	f.asking.register(cmd)
	f.asking.registerNoPrompt(cmd)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	defer sandbox.StartAhead()()
	a, err := f.action.action(cmd, args)
	if err != nil {
		return err
	}
	asking, err := f.asking.asking()
	if err != nil {
		return err
	}
	asking.Why = f.why
	if len(f.why) > approval.MaxText {
		return fmt.Errorf("--why is over %d bytes: shorten it", approval.MaxText)
	}
	g, err := f.gate.openToDecide()
	if err != nil {
		return err
	}
	copyTo, err := prepareOutput(f.record, g.Workspace)
	if err != nil {
		return err
	}
	defer copyTo.close()
	streams := gate.Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Asking: asking}
	for _, spec := range f.publish {
		published, err := egress.Publish(spec)
		if err != nil {
			return err
		}
		defer published.Close()
		streams.Publish = append(streams.Publish, published)
	}
	streams.Signals = sandbox.ForwardedSignals()

	rec, err := g.Run(cmd.Context(), a, streams)
	if rec == nil {
		return err
	}
	// The command is over, and a reader that has gone must not cost it its exit status.
	signal.Ignore(syscall.SIGPIPE)
	if copyTo != nil {
		data, marshalErr := record.Marshal(rec)
		err = errors.Join(err, marshalErr, copyTo.write(data))
	}
	if err == nil || rec.Outcome != record.Error {
		record.Summary(os.Stderr, rec)
	}
	if err != nil {
		// The status is now remit's own, so the one line says how the command ended.
		return fmt.Errorf("%s; %w", record.Headline(rec), err)
	}
	return exitStatus(rec.ExitCode)
}
