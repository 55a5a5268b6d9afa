package claude

import (
	"strings"
	"testing"
	"testing/synctest"
)

// FuzzOutput checks that whatever the CLI writes, Ask returns, errors stay on
// one line, and the host runs no more calls than it permitted.
func FuzzOutput(f *testing.F) {
	f.Add(strings.Join([]string{
		uses("a", "Bash"), asks("a", "mcp__remit__bash", `{}`), calls("a", "remit", "bash", `{}`), gets("a", "ok", false), finished,
	}, "\n"))
	f.Add(calls("a", "remit", "bash", `{}`))
	f.Add(asks("a", "Read", `"ponder"`) + "\n" + `{"type":"control_cancel_request","request_id":"ask-a"}`)
	f.Add(strings.Repeat(initialized+"\n", 3))
	f.Fuzz(func(t *testing.T, output string) {
		withPrompt(t, testOptions(), func(cli *fakeCLI) {
			permits := 0
			for line := range strings.SplitSeq(output, "\n") {
				for cli.say(line); len(cli.heard) > 0; {
					answer := <-cli.heard
					permits += strings.Count(answer, `"response":{"behavior":"allow"}`)
					permits -= strings.Count(answer, `"text":"ran `)
				}
				if permits < 0 {
					cli.Fatal("a call ran without permission")
				}
			}
			cli.stdout.Close()
			synctest.Wait()
			if cli.result.End == "" {
				cli.wantEnd("Claude Code")
			}
		})
	})
}
