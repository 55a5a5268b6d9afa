package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
)

// maxCommand stays below the kernel's limit on one argument.
const maxCommand = 100 << 10

type bashInput struct {
	Command    string  `json:"command"`
	Timeout    number  `json:"timeout"`
	Background boolean `json:"run_in_background"`
	accessInput
}

func (s *Set) bash(ctx context.Context, input json.RawMessage) (reply, error) {
	var in bashInput
	if err := decode(input, &in); err != nil {
		return reply{}, err
	}
	a, err := script(in.Command)
	if err != nil {
		return reply{}, err
	}
	most := maxTimeout
	if in.Background {
		most = maxJobTimeout
	}
	timeout, err := timeLimit(in.Timeout, most)
	if err != nil {
		return reply{}, err
	}
	a.Cwd, err = s.currentDir()
	if err != nil {
		return reply{}, err
	}
	a.Needs, err = in.needs(a.Cwd)
	if err != nil {
		return reply{}, err
	}
	streams := s.streams(in.Why, nil)
	// A job has no time limit of its own unless it asks for one.
	if !in.Background || in.Timeout != 0 {
		streams.Setup.Timeout = timeout
	}
	if in.Background {
		return s.startJob(ctx, a, streams)
	}
	out := s.newOutput()
	rec, err := s.execute(ctx, a, streams, nil, out)
	r := out.conclude(rec, err)
	if rec != nil && rec.EndDir != "" && rec.EndDir != a.Cwd {
		if err := s.moveTo(rec.EndDir); err != nil {
			r.remark("%v", err)
		}
	}
	return r, nil
}

func script(command string) (action.Action, error) {
	switch {
	case strings.TrimSpace(command) == "":
		return action.Action{}, errors.New("command is missing: give a bash command")
	case len(command) > maxCommand || strings.ContainsRune(command, 0):
		return action.Action{}, fmt.Errorf("command is over %d KiB or holds a NUL: write it to a file, and run that", maxCommand>>10)
	}
	return action.FromScript(command), nil
}

// currentDir fails once if the directory is gone, rather than run a call in a
// place that the model does not expect.
func (s *Set) currentDir() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.enter(s.dir); err != nil {
		return "", fmt.Errorf("%w; nothing ran: repeat the call if it is right there", err)
	}
	return s.dir, nil
}

// Dir returns the shell's current directory.
func (s *Set) Dir() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dir
}

func (s *Set) moveTo(dir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.enter(dir)
}

// enter goes to dir, or else back to the workspace.
func (s *Set) enter(dir string) error {
	workspace := s.config.Gate.Workspace
	resolved, err := fspath.Resolve(dir)
	problem := "is gone"
	if err == nil && !fspath.Within(resolved, workspace) {
		problem = "is outside the workspace"
	} else if info, err := os.Stat(resolved); err == nil && info.IsDir() {
		s.dir = resolved
		return nil
	}
	s.dir = workspace
	return fmt.Errorf("the directory %.300q %s, so the shell is back in %s", dir, problem, workspace)
}
