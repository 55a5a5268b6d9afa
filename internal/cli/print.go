package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
)

func printJSON(w io.Writer, value any) error {
	data, err := record.JSON(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func printJSONLine(w io.Writer, value any) error {
	data, err := record.JSON(value)
	if err != nil {
		return err
	}
	var line bytes.Buffer
	if err := json.Compact(&line, data); err != nil {
		return err
	}
	_, err = w.Write(append(line.Bytes(), '\n'))
	return err
}

// linef prints one line that may hold others' text.
func linef(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, safetext.Line(fmt.Sprintf(format, args...)))
}

// printQuoted puts others' text behind a bar, so that no line of it can pass for remit's.
func printQuoted(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		linef(w, "  | %s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

// printField prints nothing for an empty value.
func printField(w io.Writer, label, value string) {
	if value != "" {
		linef(w, "%-10s %s", label, value)
	}
}

// printTable prints nothing for no items. Tabs divide the heading.
func printTable[T any](w io.Writer, heading string, items []T, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = safetext.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // Output to a terminal has nobody to report its failure to.
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func dollars(usd float64) string { return fmt.Sprintf("$%.4f", usd) }

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printText reports a failure to write, as on a full disk, which show need not check.
func printText(cmd *cobra.Command, show func(io.Writer)) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	show(out)
	return out.Flush()
}

func mayBeTerminal() bool {
	info, err := os.Stdout.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0
}

// printEscaped keeps the lines and tabs of text, and nothing else that moves the cursor.
func printEscaped(w io.Writer, text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = safetext.Line(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
}

// printFile is exact, unless a terminal could act on the bytes.
func printFile(w io.Writer, data []byte) error {
	if mayBeTerminal() {
		printEscaped(w, string(data))
		return nil
	}
	_, err := w.Write(data)
	return err
}
