//go:build linux

package sandbox

import (
	"fmt"
	"os"
	"os/signal"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/remit/remit/test/e2e"
)

func init() {
	// sizes TEXT prints the text, and then the terminal's size whenever it changes.
	e2e.Probes["sizes"] = func(args []string) error {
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

func TestTerminalIsPrivate(t *testing.T) {
	c := e2e.NewConsole(t)
	var st unix.Stat_t
	c.Check(unix.Fstat(int(c.Tty.Fd()), &st))
	c.Press(fmt.Sprintf("remit run -c 'test -t 0 -a -t 1 -a -t 2 -a $(stat -Lc %%d /dev/stdin) != %d; echo private=$? >/dev/tty'\r", st.Dev),
		"private=0\r\n", e2e.ConsolePrompt)
	c.WantLast("succeeded 0")
}

func TestTerminalKeysAndSize(t *testing.T) {
	c := e2e.NewConsole(t)
	c.Press("before=$(stty -g)\r", e2e.ConsolePrompt)
	c.Press(`remit run -c 'stty size; read a; stty -echo; exec probe sizes got-$a'`+"\r", "24 200\r\n")
	c.Press("ax\x7fb\r", "got-ab\r\n")
	c.Check(pty.Setsize(c.Master, &pty.Winsize{Rows: 30, Cols: 100}))
	c.See("30 100\r\n")
	c.Press("\x03", e2e.ConsolePrompt)
	c.Press(`echo status=$?; test $before = $(stty -g); echo restored=$?`+"\r", "status=130", "restored=0")
	c.WantLast("interrupted 130")
}

func TestTerminalSuspend(t *testing.T) {
	for name, line := range map[string]string{
		"all":    "remit run -c 'echo up-$?; cat gate; echo down-$?'",
		"stdin":  "remit run -c 'echo up-$?; cat gate; echo down-$?' 2>&1 | cat",
		"stdout": "remit run -c 'echo up-$?; cat gate; echo down-$?' </dev/null",
		"none":   "remit run -c 'echo up-$?; cat gate; echo down-$?' </dev/null 2>&1 | cat",
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.NewConsole(t)
			c.Check(unix.Mkfifo(c.Workspace+"/gate", 0o600))
			c.Press(line+"\r", "up-0\r\n")
			gate, err := os.OpenFile(c.Workspace+"/gate", os.O_WRONLY, 0)
			c.Check(err)
			for i := range 2 {
				c.Press("\x1a", "Stopped", e2e.ConsolePrompt)
				c.Press("fg\r", "remit run")
				fmt.Fprintf(gate, "resumed-%d\n", i)
				c.See(fmt.Sprintf("resumed-%d\r\n", i))
			}
			c.Check(gate.Close())
			c.See("down-0\r\n", e2e.ConsolePrompt)
			c.WantLast("succeeded 0")
		})
	}
}

func TestTerminalOnOneSide(t *testing.T) {
	c := e2e.NewConsole(t)
	c.Press("echo piped | remit run -c 'test -t 1 -a ! -t 0 && tr a-z A-Z'\r", "PIPED\r\n", e2e.ConsolePrompt)
	c.Press("remit run -c 'echo up-$?; test -t 0 -a ! -t 1 && tr a-z A-Z' 2>&1 | cat\r", "up-0\r\n")
	c.Press("typed\r\x04", "TYPED\r\n", e2e.ConsolePrompt)
}

func TestTerminalBackgroundJob(t *testing.T) {
	c := e2e.NewConsole(t)
	// The sleep lets the shell's line editor change the terminal's modes first.
	c.Press("(sleep 0.2; exec remit run -c 'echo up-$?; until stty -a | grep -q [^-]icanon; do sleep 0.05; done; echo cooked-$?; read a; echo got-$a') &\r", "up-0")
	c.Press("echo shell-$?\r", "shell-0", e2e.ConsolePrompt)
	c.Press("fg\r", "cooked-0")
	c.Press("ax\x7fb\r", "got-ab\r\n", e2e.ConsolePrompt)
	c.WantLast("succeeded 0")
}
