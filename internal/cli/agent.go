package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/sandbox"
)

// exitUnverified is the status of an agent that ran, but did not complete or pass its check.
const exitUnverified = 1

type agentRunFlags struct {
	agent           agentFlags
	asking          askingFlags
	session, resume string
	report, outputs string
	asJSON          bool
	tracing         agent.Tracing
}

// RunAgent is remit agent with a way to export traces. It returns the exit status.
func RunAgent(args []string, tracing agent.Tracing) int { return execute(agentCommand(tracing), args) }

func agentCommand(tracing agent.Tracing) *cobra.Command {
	// An unattended agent must not stall at a prompt.
	f := agentRunFlags{asking: askingFlags{noPrompt: true}, tracing: tracing}
	cmd := &cobra.Command{
		Use:   "agent [flags] PROMPT",
		Short: "Run a coding agent unattended, and report what it changed and what was verified",
		Long: `Run a coding agent unattended, and report what it changed and what was verified.

A PROMPT of - is read from standard input. The agent's answer goes to standard
output, and progress and the summary to standard error. The status is 0 if the
agent completed and no check failed or was blocked, 125 if it could not start,
and otherwise 1.`,
		Example: `  remit agent --max-budget-usd 2 --verify 'npm test' 'Fix the preview cache'
  remit agent --resume ID 'The request is approved. Go on.'`,
		DisableFlagsInUseLine: true,
		Args:                  usage(1, 1),
		RunE:                  f.run,
	}
	f.agent.register(cmd)
	f.asking.register(cmd)
	cmd.Flags().Var(once{&f.session}, "session", "the session's `name` (default: $REMIT_SESSION, else the workspace's)")
	cmd.Flags().Var(once{&f.resume}, "resume", "go on with the conversation of this `ID`, which an earlier run printed first")
	cmd.Flags().Var(once{&f.report}, "report", "write the report, as JSON, to `file`")
	cmd.Flags().Var(once{&f.outputs}, "outputs", "copy the files in $REMIT_OUTPUT_DIR into `folder`")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print progress, and then the report, as JSON lines")
	return cmd
}

func (f *agentRunFlags) run(cmd *cobra.Command, args []string) error {
	if f.tracing == nil && sandbox.ErrUnsupported == nil && agent.TracesWanted(os.Getenv) {
		return execRemitd("remit agent with traces")
	}
	opts, err := f.options(args[0])
	if err != nil {
		return err
	}
	copyTo, err := prepareOutput(f.report, opts.Gate.Workspace)
	if err != nil {
		return err
	}
	defer copyTo.close()
	outputs, err := prepareOutputs(f.outputs, opts.Gate.Workspace)
	if err != nil {
		return err
	}
	ctx, stop := untilEnded(cmd.Context())
	defer stop()
	defer sandbox.KeepWarm(1)()
	report, err := agent.Run(ctx, opts)
	if err != nil {
		return err
	}
	data, err := report.Marshal()
	if err == nil && copyTo != nil {
		err = copyTo.write(data)
	}
	if outputs != "" {
		leftOut, copyErr := report.CopyOutputs(outputs)
		if len(leftOut) > 0 {
			warn(fmt.Errorf("--outputs left out %d hidden files or links, such as %q: they are in %s", len(leftOut), leftOut[0], report.OutputDir()))
		}
		err = errors.Join(err, copyErr)
	}
	if f.asJSON && data != nil {
		printReportLine(data)
	}
	if report.NeverStarted() {
		return errors.Join(errors.New(report.Error), err)
	}
	if !f.asJSON {
		printAnswer(report)
		report.Summary(os.Stderr)
	}
	if err != nil || report.OK() {
		return err
	}
	return exitStatus(exitUnverified)
}

func (f *agentRunFlags) options(prompt string) (opts agent.Options, err error) {
	opts = agent.Options{Prompt: prompt, Resume: f.resume, Getenv: os.Getenv, Warn: warn, Progress: showProgress, Tracing: f.tracing}
	if f.asJSON {
		opts.Progress = printEventLine
	}
	if sandbox.ErrUnsupported != nil {
		return opts, sandbox.ErrUnsupported
	}
	opts.Agent, err = f.agent.definition()
	if err != nil {
		return opts, err
	}
	opts.Asking, err = f.asking.asking()
	if err != nil {
		return opts, err
	}
	if prompt == "-" {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, agent.MaxPrompt+1))
		if err != nil {
			return opts, fmt.Errorf("cannot read the prompt: %w", err)
		}
		opts.Prompt = string(data)
	}
	var where gateFlags
	where.Workspace, where.PolicyFile, where.Session = opts.Agent.Workspace, opts.Agent.Policy, f.session
	opts.Gate, err = where.openToDecide()
	return opts, err
}
