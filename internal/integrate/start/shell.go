package start

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	sh "mvdan.cc/sh/v3/shell"
)

// ShellCommand is the command of remit's that calls [Shell].
const ShellCommand = "start-shell"

// A message is one line of JSON between the agent's shell and its session. The
// shell sends a Call and then Input. It gets Output and Errors, and at last an End.
type message struct {
	Call   *call  `json:"call,omitempty"`
	Input  []byte `json:"input,omitempty"`
	Closed bool   `json:"closed,omitempty"`
	Output []byte `json:"output,omitempty"`
	Errors []byte `json:"errors,omitempty"`
	End    *end   `json:"end,omitempty"`
}

type call struct {
	Script, Dir string
	// HasInput says that Input follows, and Merged that one stream takes output and errors.
	HasInput, Merged bool
}

type end struct {
	Status int
	Dir    string
}

const maxMessage = 2 << 20

func readMessages(conn io.Reader) func() (message, bool) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessage)
	return func() (m message, ok bool) {
		ok = lines.Scan() && json.Unmarshal(lines.Bytes(), &m) == nil
		return m, ok
	}
}

// A sender writes each of its writes as one message.
type sender func([]byte) error

func (send sender) Write(p []byte) (int, error) { return len(p), send(p) }

func send(conn io.Writer, m message) error { return json.NewEncoder(conn).Encode(m) }

// Shell is what an agent gets for the shell of that name, inside its sandbox. It
// submits the script of a -c to the session, and otherwise becomes the real shell.
func Shell(ctx context.Context, agentName, name string, args []string) (status int, err error) {
	a, err := findAgent(agentName)
	if err != nil {
		return 0, err
	}
	script, ok := scriptIn(args)
	if !ok || a.shell.isOwn != nil && a.shell.isOwn(name, script, os.Getenv) {
		return 0, becomeShell(name, args)
	}
	c := call{Merged: sameFile(os.Stdout, os.Stderr), HasInput: a.shell.givesInput && !isNull(os.Stdin)}
	var cwdFile string
	c.Script, cwdFile = a.shell.unwrap(script)
	if c.Dir, err = os.Getwd(); err != nil {
		return 0, err
	}
	ended, err := submit(ctx, c)
	if err == nil && cwdFile != "" && ended.Status == 0 {
		err = os.WriteFile(cwdFile, []byte(ended.Dir+"\n"), 0o600)
	}
	return ended.Status, err
}

// scriptIn returns the script of arguments such as -c SCRIPT, -lc SCRIPT or -c -l SCRIPT.
func scriptIn(args []string) (script string, ok bool) {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") || ok && i == len(args)-1 {
			// One with arguments of its own is no tool's call.
			return arg, ok && i == len(args)-1
		}
		ok = ok || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	}
	return "", false
}

// unwrap returns the model's own command. A script in an unknown wrapper is judged whole.
func (s shell) unwrap(script string) (command, cwdFile string) {
	if s.wrapper == "" {
		return script, ""
	}
	wrapper := regexp.MustCompile(s.wrapper)
	match := wrapper.FindStringSubmatch(script)
	group := func(name string) string {
		if i := wrapper.SubexpIndex(name); i >= 0 && match != nil {
			return match[i]
		}
		return ""
	}
	if plain := group("plain"); plain != "" {
		return plain, ""
	}
	words, err := sh.Fields(group("quoted")+" "+group("cwd"), nil)
	if err != nil || len(words) < 2 {
		return script, ""
	}
	return strings.Join(words[:len(words)-1], " "), words[len(words)-1]
}

func becomeShell(name string, args []string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":/usr/bin:/bin") {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && dir != shellDir {
			return syscall.Exec(program, append([]string{name}, args...), os.Environ())
		}
	}
	return fmt.Errorf("%s is not on PATH", name)
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func isNull(f *os.File) bool {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return false
	}
	defer null.Close()
	return sameFile(f, null)
}

// submit returns when the command is over. If this process is killed, the session ends the command.
func submit(ctx context.Context, c call) (end, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(shellPort))
	if err != nil {
		return end{}, fmt.Errorf("%s works only for an agent that remit start runs: %w", ShellCommand, err)
	}
	defer conn.Close()
	if err := send(conn, message{Call: &c}); err != nil {
		return end{}, err
	}
	if c.HasInput {
		go func() {
			_, _ = io.Copy(sender(func(p []byte) error { return send(conn, message{Input: p}) }), os.Stdin)
			_ = send(conn, message{Closed: true}) // The command may be over.
		}()
	}
	for next := readMessages(conn); ; {
		m, ok := next()
		switch {
		case !ok:
			return end{}, errors.New("the session ended before the command did")
		case m.End != nil:
			return *m.End, nil
		case m.Errors != nil:
			_, err = os.Stderr.Write(m.Errors)
		default:
			_, err = os.Stdout.Write(m.Output)
		}
		if err != nil {
			return end{}, err
		}
	}
}
