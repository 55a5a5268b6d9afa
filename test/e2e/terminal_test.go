//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

func init() {
	// sizes TEXT prints the text, and then the terminal's size whenever it changes.
	probes["sizes"] = func(args []string) error {
		resized := make(chan os.Signal, 1)
		signal.Notify(resized, unix.SIGWINCH)
		fmt.Println(args[0])
		for {
			<-resized
			rows, columns, err := pty.Getsize(os.Stdin)
			if err != nil {
				return err
			}
			fmt.Println(rows, columns)
		}
	}
}

// A console is a person's terminal, with an interactive bash in it.
type console struct {
	*fixture
	master, tty *os.File
	screen      chan string
	unread      string
}

const consolePrompt = "prompt> "

func newConsole(t *testing.T) *console {
	f := newFixture(t)
	master, tty, err := pty.Open()
	f.check(err)
	f.check(pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 200}))
	shell := exec.CommandContext(t.Context(), "env", "--default-signal", "bash", "--norc", "--noprofile", "+o", "history", "-ib")
	f.env = append(f.env, "PS1="+consolePrompt)
	shell.Dir, shell.Env = f.workspace, f.env
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	f.check(shell.Start())
	t.Cleanup(func() {
		_ = shell.Wait() // The test's end kills it.
		tty.Close()
		master.Close()
	})
	c := &console{fixture: f, master: master, tty: tty, screen: make(chan string, 4096)}
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := master.Read(buf)
			if err != nil {
				return
			}
			c.screen <- string(buf[:n])
		}
	}()
	c.see(consolePrompt)
	return c
}

// see waits for each text in turn.
func (c *console) see(texts ...string) {
	c.Helper()
	for _, text := range texts {
		for !strings.Contains(c.unread, text) {
			select {
			case more := <-c.screen:
				c.unread += more
			case <-time.After(15 * time.Second):
				c.Fatalf("the terminal shows %q, want %q", c.unread, text)
			}
		}
		_, c.unread, _ = strings.Cut(c.unread, text)
	}
}

func (c *console) press(keys string, thenSee ...string) {
	c.Helper()
	fmt.Fprint(c.master, keys)
	c.see(thenSee...)
}

func TestTerminalIsPrivate(t *testing.T) {
	c := newConsole(t)
	var st unix.Stat_t
	c.check(unix.Fstat(int(c.tty.Fd()), &st))
	c.press(fmt.Sprintf("remit run -c 'test -t 0 -a -t 1 -a -t 2 -a $(stat -Lc %%d /dev/stdin) != %d; echo private=$? >/dev/tty'\r", st.Dev),
		"private=0\r\n", consolePrompt)
	c.wantLast("succeeded 0")
}

func TestTerminalKeysAndSize(t *testing.T) {
	c := newConsole(t)
	c.press("before=$(stty -g)\r", consolePrompt)
	c.press(`remit run -c 'stty size; read a; stty -echo; exec probe sizes got-$a'`+"\r", "24 200\r\n")
	c.press("ax\x7fb\r", "got-ab\r\n")
	c.check(pty.Setsize(c.master, &pty.Winsize{Rows: 30, Cols: 100}))
	c.see("30 100\r\n")
	c.press("\x03", consolePrompt)
	c.press(`echo status=$?; test $before = $(stty -g); echo restored=$?`+"\r", "status=130", "restored=0")
	c.wantLast("interrupted 130")
}

func TestTerminalSuspend(t *testing.T) {
	for name, line := range map[string]string{
		"all":    "remit run -c 'echo up-$?; cat gate; echo down-$?'",
		"stdin":  "remit run -c 'echo up-$?; cat gate; echo down-$?' 2>&1 | cat",
		"stdout": "remit run -c 'echo up-$?; cat gate; echo down-$?' </dev/null",
		"none":   "remit run -c 'echo up-$?; cat gate; echo down-$?' </dev/null 2>&1 | cat",
	} {
		t.Run(name, func(t *testing.T) {
			c := newConsole(t)
			c.check(unix.Mkfifo(c.workspace+"/gate", 0o600))
			c.press(line+"\r", "up-0\r\n")
			gate, err := os.OpenFile(c.workspace+"/gate", os.O_WRONLY, 0)
			c.check(err)
			for i := range 2 {
				c.press("\x1a", "Stopped", consolePrompt)
				c.press("fg\r", "remit run")
				fmt.Fprintf(gate, "resumed-%d\n", i)
				c.see(fmt.Sprintf("resumed-%d\r\n", i))
			}
			c.check(gate.Close())
			c.see("down-0\r\n", consolePrompt)
			c.wantLast("succeeded 0")
		})
	}
}

func TestTerminalOnOneSide(t *testing.T) {
	c := newConsole(t)
	c.press("echo piped | remit run -c 'test -t 1 -a ! -t 0 && tr a-z A-Z'\r", "PIPED\r\n", consolePrompt)
	c.press("remit run -c 'echo up-$?; test -t 0 -a ! -t 1 && tr a-z A-Z' 2>&1 | cat\r", "up-0\r\n")
	c.press("typed\r\x04", "TYPED\r\n", consolePrompt)
}

func TestTerminalBackgroundJob(t *testing.T) {
	c := newConsole(t)
	// The sleep lets the shell's line editor change the terminal's modes first.
	c.press("(sleep 0.2; exec remit run -c 'echo up-$?; until stty -a | grep -q [^-]icanon; do sleep 0.05; done; echo cooked-$?; read a; echo got-$a') &\r", "up-0")
	c.press("echo shell-$?\r", "shell-0", consolePrompt)
	c.press("fg\r", "cooked-0")
	c.press("ax\x7fb\r", "got-ab\r\n", consolePrompt)
	c.wantLast("succeeded 0")
}
