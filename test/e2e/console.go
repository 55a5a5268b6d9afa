//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A Console is a person's terminal, with an interactive bash in it.
type Console struct {
	*Fixture
	Master, Tty *os.File
	// Timeout is how long the terminal may be silent while a text is waited for.
	Timeout time.Duration
	screen  chan string
	unread  string
}

const ConsolePrompt = "prompt> "

func NewConsole(t *testing.T) *Console {
	f := NewFixture(t)
	master, tty, err := pty.Open()
	f.Check(err)
	f.Check(pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 200}))
	shell := exec.CommandContext(t.Context(), "env", "--default-signal", "bash", "--norc", "--noprofile", "+o", "history", "-ib")
	f.Env = append(f.Env, "PS1="+ConsolePrompt)
	shell.Dir, shell.Env = f.Workspace, f.Env
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	f.Check(shell.Start())
	t.Cleanup(func() {
		_ = shell.Wait() // The test's end kills it.
		tty.Close()
		master.Close()
	})
	c := &Console{Fixture: f, Master: master, Tty: tty, Timeout: 15 * time.Second, screen: make(chan string, 4096)}
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := master.Read(buf)
			if err != nil {
				return
			}
			c.screen <- string(buf[:n])
		}
	}()
	c.See(ConsolePrompt)
	return c
}

// See waits for each text in turn.
func (c *Console) See(texts ...string) {
	c.Helper()
	for _, text := range texts {
		c.Until(text)
	}
}

// Until waits for text, and returns what came before it.
func (c *Console) Until(text string) (before string) {
	c.Helper()
	for !strings.Contains(c.unread, text) {
		select {
		case more := <-c.screen:
			c.unread += more
		case <-time.After(c.Timeout):
			c.Fatalf("the terminal shows %q, want %q", c.unread, text)
		}
	}
	before, c.unread, _ = strings.Cut(c.unread, text)
	return before
}

func (c *Console) Press(keys string, thenSee ...string) {
	c.Helper()
	fmt.Fprint(c.Master, keys)
	c.See(thenSee...)
}
