// Package trial confirms that an agent's commands arrive through remit. It runs
// the installed agent on a copy of the user's settings, against a scripted model,
// in a network namespace that holds only a loopback.
//
// Call [Run]. It starts the current program again with the arguments
// "setup trial ...", and the program must pass those that follow to [Inside].
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
)

// timeout is generous, as the slowest agent needs several seconds of processor time to start.
const timeout = 3 * time.Minute

// A SkippedError says why a trial could not take place. It says nothing of the setup.
type SkippedError struct{ Reason string }

func (e *SkippedError) Error() string { return e.Reason }

// A verdict is what [Inside] prints.
type verdict struct {
	// Problem is empty if the command arrived, and the agent has no shell of its own.
	Problem string `json:"problem"`
}

// Run tries the named agent, whose settings are in configDir. Its error names
// the cause, unless it is a [SkippedError].
func Run(ctx context.Context, agent, configDir string) (err error) {
	program, err := findProgram(agent)
	if err != nil {
		return &SkippedError{agent + " is not on PATH"}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "remit-trial-")
	if err != nil {
		return &SkippedError{err.Error()}
	}
	defer func() { err = errors.Join(err, safefile.RemoveAll(scratch)) }()

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, "setup", "trial", agent, program, configDir, scratch)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = runOffline(cmd)
	var v verdict
	if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &v)
	}
	_, skipped := errors.AsType[*SkippedError](err)
	switch {
	case skipped:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return errors.New("the trial was interrupted")
	case err != nil:
		return fmt.Errorf("the trial itself failed (%w): %s", err, lastLines(stderr.String()))
	case v.Problem != "":
		return errors.New(v.Problem)
	}
	return nil
}

// findProgram also looks where an agent's installer or its editor's extension puts it.
func findProgram(agent string) (string, error) {
	program, err := exec.LookPath(agent)
	home := os.Getenv("HOME")
	if err == nil || !filepath.IsAbs(home) {
		return program, err
	}
	for _, pattern := range append(drivers()[agent].installedAt, ".local/bin/"+agent) {
		names, _ := fs.Glob(os.DirFS(home), pattern) // The patterns are valid.
		if len(names) > 0 {
			return exec.LookPath(filepath.Join(home, names[len(names)-1]))
		}
	}
	return "", err
}

// lastLines returns the end of a program's output, as one short line.
func lastLines(output string) string {
	const most = 400
	text := []rune(strings.Join(strings.Fields(output), " "))
	if len(text) == 0 {
		return "it printed nothing"
	}
	if len(text) > most {
		return "…" + string(text[len(text)-most:])
	}
	return string(text)
}
