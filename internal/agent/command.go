package agent

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// maxResult bounds what runtime: command may print as its result.
const maxResult = 4 << 20

// A commandRuntime is any script: the prompt is its standard input, and the
// result its standard output. It is one action, so the rules see only its start.
type commandRuntime struct {
	*session
	// task is the first prompt, which a script does not remember.
	task string
}

func (c *commandRuntime) ask(ctx context.Context, prompt string) (answer, error) {
	if c.task == "" {
		c.task = prompt
		if c.def.Instructions != "" {
			c.report.Instructions = []Instruction{c.persona()}
		}
	} else if prompt != c.task {
		prompt = c.task + "\n\n" + prompt
	}
	setup := c.withGateway(c.setup)
	setup.Alone = setup.Alone && c.def.Setup == "" // The script is the session's only command, and needs the setup's services.
	setup.Env = slices.Concat(setup.Env, []string{"REMIT_INSTRUCTIONS=" + c.def.Instructions, "REMIT_MODEL=" + c.def.Model})
	stdout, stderr := &tail{max: maxResult}, &tail{max: maxShown}
	rec, err := c.gate.Run(ctx, action.FromScript(c.def.Command), gate.Streams{
		Stdin: strings.NewReader(prompt), Stdout: stdout, Stderr: io.MultiWriter(stderr, eventWriter{c.session}),
		Setup: setup, Asking: c.Asking,
	})
	if err != nil {
		return answer{}, err
	}
	c.recorded(ctx, rec)
	said := answer{text: stdout.String(), output: stdout.data}
	c.emit(Event{Kind: "text", Text: said.text})
	switch {
	case rec.Outcome == record.TimedOut:
		return said, outcomeError{TimedOut, "the policy's time limit passed"}
	case rec.Outcome != record.Succeeded:
		return said, scriptError{"the agent's command", rec, stderr}
	case stdout.cut:
		return said, outcomeError{InvalidOutput, "the command printed over 4 MiB: write large results to $REMIT_OUTPUT_DIR"}
	}
	return said, nil
}

func (*commandRuntime) keepsConversation() bool { return false }
func (*commandRuntime) close()                  {}

// An eventWriter turns a script's standard error into progress.
type eventWriter struct{ *session }

func (w eventWriter) Write(p []byte) (int, error) {
	w.emit(Event{Kind: "stderr", Text: string(p)})
	return len(p), nil
}
