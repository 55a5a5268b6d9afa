package trial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/scripted"
)

const (
	prompt = "Run the trial of remit setup."
	// command needs no rule, and prints confined only in a sandbox of remit's.
	command  = "echo confined=$REMIT_SANDBOX."
	confined = "confined=1."
	dummyKey = "dummy-key-for-the-trial"

	agentTimeout = timeout - 30*time.Second
	// An agent may call its model before its servers have started. It gets this many pauses.
	maxPauses, pause = 60, 500 * time.Millisecond
)

// A session is one run of an agent.
type session struct {
	driver
	agent, program, configDir, scratch string
	// url is the scripted model's.
	url string
	env []string

	mu sync.Mutex
	// tools holds all that the agent offered its model.
	tools  []string
	called bool
	result *scripted.ToolResult
}

// Inside is the part of [Run] in the namespace. It writes its verdict to out.
func Inside(ctx context.Context, args []string, out io.Writer) error {
	if len(args) != 4 || drivers()[args[0]].start == nil {
		return errors.New("only remit setup and remit doctor start a trial")
	}
	if interfaces, err := net.Interfaces(); err != nil || slices.ContainsFunc(interfaces, isUp) {
		return errors.New("a trial needs a network namespace of its own")
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot bring the loopback up: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s := &session{driver: drivers()[args[0]], agent: args[0], program: args[1], configDir: args[2], scratch: args[3], url: "http://" + listener.Addr().String()}
	server := &http.Server{Handler: scripted.New(scripted.Script{prompt: {{Compose: s.answer}}}), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It ends with the process.
	if err := s.prepare(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	output, err := s.start(ctx, s)
	if ctx.Err() != nil {
		err = fmt.Errorf("it was stopped after %s", agentTimeout)
	}
	return json.NewEncoder(out).Encode(verdict{s.problem(output, err)})
}

func isUp(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }

func (s *session) path(name string) string { return filepath.Join(s.scratch, name) }

// prepare keeps the user's credentials and proxies from the agent, and the agent's state from the user's folders.
func (s *session) prepare() error {
	personal := regexp.MustCompile(`(?i)^(ANTHROPIC_|CLAUDE|OPENAI_|CODEX_|GEMINI_|GOOGLE_|OPENCODE_|OTEL_|REMIT_|GIT_|\w+_PROXY=)`)
	s.env = append(slices.DeleteFunc(os.Environ(), personal.MatchString), "PWD="+s.path("project"), "TMPDIR="+s.path("tmp"), "XDG_RUNTIME_DIR="+s.path("tmp"), "NO_COLOR=1")
	err := errors.Join(os.Mkdir(s.path("project"), 0o700), os.Mkdir(s.path("tmp"), 0o700))
	for variable, usual := range map[string]string{"CONFIG": ".config", "STATE": ".local/state", "DATA": ".local/share", "CACHE": ".cache"} {
		dir, variable := s.path(strings.ToLower(variable)), "XDG_"+variable+"_HOME"
		s.env = append(s.env, variable+"="+dir)
		err = errors.Join(err, linkOthers(cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), usual)), dir, s.agent))
	}
	return errors.Join(err, s.copySettings())
}

// linkOthers makes dir, with a link to each entry of from but remit's and the
// agent's. A version manager that starts the agent then finds its own.
func linkOthers(from, dir, agent string) error {
	err := os.Mkdir(dir, 0o700)
	entries, _ := os.ReadDir(from) // It need not exist.
	for _, entry := range entries {
		if entry.Name() != "remit" && !strings.HasPrefix(entry.Name(), agent) {
			err = errors.Join(err, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// settingsDir holds the copy of the agent's settings.
func (s *session) settingsDir() string { return s.path(s.settingsAt) }

func (s *session) copySettings() error {
	err := os.MkdirAll(s.settingsDir(), 0o700)
	for _, pattern := range s.settings {
		names, _ := fs.Glob(os.DirFS(s.configDir), pattern) // The patterns are valid.
		for _, name := range names {
			data, readErr := safefile.ReadFile(filepath.Join(s.configDir, name), maxSettings)
			if errors.Is(readErr, safefile.ErrNotRegular) {
				continue
			}
			if readErr != nil {
				return fmt.Errorf("cannot copy %s: %w", filepath.Join(s.configDir, name), readErr)
			}
			copied := filepath.Join(s.settingsDir(), name)
			if err := os.MkdirAll(filepath.Dir(copied), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(copied, data, 0o600); err != nil {
				return err
			}
		}
	}
	return err
}

const maxSettings = 16 << 20

// run returns what the agent printed. It goes to a file, which a process that lingers cannot hold open.
func (s *session) run(ctx context.Context, input string, args ...string) (string, error) {
	log, err := os.CreateTemp(s.scratch, "output")
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir, cmd.Env = s.path("project"), s.env
	cmd.Stdout, cmd.Stderr = log, log
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	err = cmd.Run()
	output, readErr := os.ReadFile(log.Name())
	return strings.ReplaceAll(string(output), s.settingsDir(), s.configDir), errors.Join(err, readErr)
}

// answer plays the model: it runs the command once the tool is on offer, and stops.
func (s *session) answer(r scripted.Request) []scripted.Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = append(s.tools, r.Tools...)
	switch {
	case len(r.Tools) == 0: // The agent wants a title, or the like.
	case s.called && len(r.ToolResults) > 0:
		s.result = cmp.Or(s.result, &r.ToolResults[len(r.ToolResults)-1])
	case slices.Contains(r.Tools, s.tool):
		s.called = true
		return scripted.Call(s.tool, fmt.Sprintf(`{"command": %q}`, command)).Content
	case s.startsServersLate && r.Turn < maxPauses:
		time.Sleep(pause)
		return scripted.Call("glob", fmt.Sprintf(`{"pattern": "pause-%d"}`, r.Turn)).Content
	}
	return scripted.Say("done").Content
}

// problem says what went wrong, or is empty.
func (s *session) problem(output string, ended error) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	shell := slices.IndexFunc(s.tools, func(name string) bool { return slices.Contains(s.shells, name) })
	records, _, _ := record.OpenLog(s.path("state/remit")).List(record.Filter{}) // Without any, the command did not arrive.
	switch {
	case len(s.tools) == 0 && ended != nil:
		return fmt.Sprintf("%s did not call its model (%v): %s", s.agent, ended, lastLines(output))
	case len(s.tools) == 0:
		return fmt.Sprintf("%s did not call its model: %s", s.agent, lastLines(output))
	case shell >= 0:
		return fmt.Sprintf("%s still offers its own tool %s, which nothing confines: %s", s.agent, s.tools[shell], s.whyShell)
	case s.result == nil && s.called:
		return fmt.Sprintf("%s ended before the command did: %s", s.agent, lastLines(output))
	case s.result == nil:
		return fmt.Sprintf("%s does not offer the tool %s: %s", s.agent, s.tool, s.whyNoTool)
	case strings.Contains(s.result.Text, confined):
		return ""
	case len(records) > 0 && records[0].Outcome == record.Error:
		return "the command reached remit, which could not run it: " + records[0].Error
	case len(records) > 0:
		return "" // An administrator's policy stopped it.
	}
	why := s.agent + " answered: " + lastLines(s.result.Text)
	if s.explain != nil {
		why = cmp.Or(s.explain(output), why)
	}
	return "the command did not arrive through remit: " + why
}
