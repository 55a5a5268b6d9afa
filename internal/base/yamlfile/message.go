package yamlfile

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns a user's text in quotes, short enough for a message.
func Quote(s string) string { return strconv.Quote(shorten(s, 80)) }

func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// printable keeps s from breaking a line or steering a terminal.
func printable(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}

// syntaxError gives the parser's error a place and a remedy. The library has no typed errors, so
// this reads its words. If they change, only the hint gets worse.
func syntaxError(name string, data []byte, err error) error {
	problem, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, text, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			problem, line = text, n
			if countsFromZero(problem) {
				line++
			}
		}
	}
	remedy := "check the indentation, quotes and brackets from here on"
	switch {
	case strings.Contains(problem, "UTF-"), strings.Contains(problem, "Unicode character") && !strings.Contains(problem, "escape"),
		strings.Contains(problem, "surrogate"), strings.Contains(problem, "control characters"):
		line, remedy = lineAt(data, bytes.IndexFunc(data, isNotText)), "save the file as UTF-8 text"
	case strings.HasPrefix(problem, "unknown anchor '"):
		anchor, _, _ := strings.Cut(strings.TrimPrefix(problem, "unknown anchor '"), "'")
		line = lineAt(data, bytes.Index(data, []byte("*"+anchor)))
		fallthrough
	case strings.Contains(problem, "alphabetic or numeric"):
		remedy = "put a value that starts with * or & in quotes"
	case strings.Contains(problem, "max depth"):
		problem, remedy = fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth), "flatten it"
	case bytes.HasPrefix(data, []byte("```")):
		remedy = "remove the Markdown fence (```)"
	case bytes.Contains(data, []byte(":\u00a0")):
		line, remedy = lineAt(data, bytes.Index(data, []byte(":\u00a0"))), "replace the no-break space after the colon with a plain one"
	case slashComment(data) > 0:
		line, remedy = slashComment(data), "start a comment with #, not //"
	case strings.Contains(problem, "cannot start any token"), strings.Contains(problem, "tab character"):
		remedy = "indent with spaces, not tabs, and quote a value that starts with @, % or `"
	case strings.Contains(problem, "mapping values"):
		remedy = `check the indentation, and quote a value that contains ": "`
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		remedy = "put a value that contains a backslash in single quotes"
	}
	return fmt.Errorf("%s:%d: invalid YAML: %s; %s", name, line, printable(shorten(problem, 120)), remedy)
}

// countsFromZero reports whether problem comes from the library's grammar
// stage, which numbers lines from 0, unlike its scanner.
func countsFromZero(problem string) bool {
	switch strings.TrimPrefix(problem, "did not find expected ") {
	case "key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>":
		return true
	}
	return false
}

// slashComment returns the number of the first line that starts with //, or 0.
func slashComment(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) {
			return number
		}
	}
	return 0
}

func isNotText(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t'
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:max(offset, 0)], []byte{'\n'})
}

// Suggest returns a remedy: the choice nearest to got, or all if none is near.
func Suggest(got string, choices []string) string {
	got = strings.ToLower(shorten(got, 64))
	nearest, least := "", len(got)/3+2
	for _, choice := range choices {
		d := editDistance(got, strings.ToLower(choice))
		if d < least {
			nearest, least = choice, d
		}
	}
	if nearest == "" {
		return "use one of: " + strings.Join(choices, ", ")
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
