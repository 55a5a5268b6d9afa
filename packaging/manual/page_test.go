package main

import (
	"slices"
	"strings"
	"testing"
)

func TestPage(t *testing.T) {
	const help = `Do it
.and 'more' \ too

Usage:
  remit task [flags]

Available Commands:
  create Make one
  help   Help about any command

Flags:
  -c, --command script   a script

Last words.
Use "remit task [command] --help" for more information about a command.
`
	const want = `.TH REMIT\-TASK 1 "" "remit 1.2.3"
.nh
.ad l
.SH NAME
remit\-task \- Tasks
.SH SYNOPSIS
.nf
remit task [flags]
.fi
.SH DESCRIPTION
.PP
Do it
\&.and \(aqmore\(aq \e too
.PP
Last words.
.SH COMMANDS
.TP
\fBremit\-task\-create\fP(1)
Make one
.SH OPTIONS
.TP
\fB\-c, \-\-command script\fP
a script
.SH SEE ALSO
\fBremit\fP(1)
`
	if got := parseHelp(strings.Fields("remit task"), "Tasks", help).roff("remit 1.2.3"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// FuzzHelp holds that no text of a help becomes a request to the formatter.
func FuzzHelp(f *testing.F) {
	f.Add(".so a\n\nUsage:\n  .so b\n\nExamples:\n  'so c\n\nFlags:\n  .so  .so d\n\nCommands:\n  .so .so\n")
	f.Fuzz(func(t *testing.T, help string) {
		for line := range strings.Lines(parseHelp([]string{"remit"}, "", help).roff("remit 1")) {
			request, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			if (line[0] == '.' || line[0] == '\'') && !slices.Contains([]string{".TH", ".nh", ".ad", ".SH", ".nf", ".fi", ".PP", ".TP"}, request) {
				t.Errorf("%q gives the line %q", help, line)
			}
		}
	})
}
