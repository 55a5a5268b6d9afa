package approval

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

// Describe shows all that a person needs to answer a request. Others' text is
// plain ASCII, and is wrapped here behind a bar, so that neither a look-alike
// letter nor a line break can pass for something else.
func Describe(w io.Writer, r *Request) {
	var stale []string
	if r.State == Pending {
		stale = r.Stale()
	}
	fmt.Fprint(w, r.render(r.fields(stale)))
}

// DescribeAfar is [Describe] for a machine that does not have the request's
// files, and so cannot warn that they have changed.
func DescribeAfar(w io.Writer, r *Request) { fmt.Fprint(w, r.render(r.Fields())) }

// A Field is one labelled part of a description. Its lines are printable ASCII.
type Field struct {
	Label string   `json:"label"`
	Lines []string `json:"lines"`
}

// HeldLabel is that of the field which holds a held change's diff.
const HeldLabel = "has changed"

// Fields returns what [DescribeAfar] shows beneath its heading. It reads no file.
func (r *Request) Fields() []Field { return r.fields(nil) }

func (r *Request) fields(stale []string) []Field {
	var s sheet
	if r.Access != nil {
		s.field("access grant", "every command may:")
		s.field("", accessLines(*r.Access)...)
		s.field("workspace", r.Workspace)
		s.field("session", r.Session)
		return s
	}
	// What is long scrolls away, so the asker's words come first and remit's own last.
	s.field("asker says", quoted(r.Why))
	command := r.Action.String()
	s.field("command", strings.Split(command, "\n")...)
	s.field("input", record.Untabbed(strings.Split(r.Input, "\n"))...)
	s.field("directory", r.Action.Cwd)
	s.field("session", r.Session)
	s.field("asked by", askers(r.Decision)...)
	needs := r.Decision.Needs
	s.field("extra hosts", needs.Hosts...)
	s.field("extra writes", needs.Write...)
	s.field("extra reads", needs.Read...)
	if r.Held != nil {
		s.field(HeldLabel, record.Untabbed(r.Held.Diff)...)
	} else if needs.IsZero() {
		s.field("extra access", "none: it runs in the usual sandbox")
	}
	s.field("writes", r.Writes...)
	s.field("note", r.Notes...)
	s.field("bound to", boundFiles(r.Bound))
	s.field("changed", r.Changed...)
	if strings.ContainsFunc(command+r.Action.Cwd, func(c rune) bool { return c > '~' || c < ' ' && c != '\n' && c != '\t' }) {
		s.field("warning", "the command or its directory holds characters that are not plain ASCII; they are shown as escapes")
	}
	s.field("answer", r.Note)
	if r.Scope == Always {
		s.field("rule", r.Rules...)
	}
	if r.State == Pending {
		if len(stale) > 0 {
			s.field("warning", "what you would read now is not what was asked about: "+strings.Join(stale, ", ")+" changed since")
		}
		for _, scope := range r.Scopes {
			s.field(string(scope), r.meaning(scope)...)
		}
		if r.Wider != "" {
			s.field("wider", "or give that access to every command of the session:", r.Wider)
		}
		if r.AdminOnly {
			s.field("reserved", "only an administrator can approve this")
		}
	}
	return s
}

// Line tells a request in one line.
func (r *Request) Line() string {
	const longest = 100
	command := plain(r.Action.String())
	if len(command) > longest {
		command = command[:longest] + "..."
	}
	where := "in " + r.Action.Cwd
	if r.Access != nil {
		command, where = plain("access grant: every command may "+strings.Join(accessLines(*r.Access), ", ")), "in "+r.Workspace
	}
	if r.Held != nil {
		command = "the changes to protected paths by " + command
	}
	if r.Scope != Workspace && r.Scope != Always {
		where += ", session " + r.Session
	}
	if needs := r.Decision.Needs; !needs.IsZero() {
		where += ", with access to " + strings.Join(slices.Concat(needs.Hosts, needs.Write, needs.Read), ", ")
	}
	return fmt.Sprintf("%s  %s: %s  (%s)", plain(r.ID), r.status(), command, plain(where))
}

func (r *Request) status() string {
	if r.Held != nil && r.State == Used {
		return plain("applied, by " + r.By)
	}
	status := string(r.State)
	// By names who answered, not who ended it.
	if !r.Live() && r.Scope != "" {
		status += ", was granted"
	} else if !r.Live() && r.By != "" {
		status += ", was refused"
	}
	if r.Scope != "" {
		status += ", scope " + string(r.Scope)
	}
	if r.By != "" {
		status += ", by " + r.By
	}
	if (r.State == Granted || r.State == Refused) && !r.Expires.IsZero() {
		status += ", until " + r.Expires.Local().Format(time.DateTime)
	}
	return plain(status)
}

// meaning says what a grant of scope would permit. The lines are not escaped.
func (r *Request) meaning(scope Scope) []string {
	if r.Held != nil && r.Held.Whole {
		return []string{"apply exactly this diff. Without it git would be half-way, so until then the whole run is put back"}
	} else if r.Held != nil {
		return []string{"apply exactly this diff. The command does not run again"}
	}
	switch scope {
	case Once:
		return []string{"one run of exactly this, within an hour"}
	case Session:
		return []string{"exactly this, in session " + r.Session + ", for up to a day"}
	case Workspace:
		return []string{"exactly this, in any session, until revoked"}
	}
	return append([]string{"this command in every workspace, whatever its files hold, by adding to your policy:"}, r.Rules...)
}

func quoted(why string) string {
	if why == "" {
		return ""
	}
	return "(the asker's own words, unchecked) " + strconv.QuoteToASCII(why)
}

// askers names the deciding rule, and every other part that asks.
func askers(d record.Decision) []string {
	lines := []string{strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", d.Rule, d.Source, d.Reason), ": ")}
	for _, part := range d.Parts {
		if part.Effect == record.Ask && len(d.Parts) > 1 {
			lines = append(lines, fmt.Sprintf("for %.60s: %s (%s)", part.Text, part.Rule, part.Source))
		}
	}
	return lines
}

func boundFiles(facts []action.Fact) string {
	var names []string
	for _, fact := range facts {
		// Access has lines of its own, and a folder's name would suggest that its contents count.
		if (fact.Kind == action.File || fact.Kind == action.Program) && fact.Sum != action.Absent && !strings.HasSuffix(fact.Name, "/") {
			names = append(names, fact.Label())
		}
	}
	return strings.Join(names, ", ")
}

// A sheet is the fields that have something to say.
type sheet []Field

func (s *sheet) field(label string, lines ...string) {
	field := Field{Label: plain(label)}
	for _, line := range lines {
		if line != "" {
			field.Lines = append(field.Lines, plain(line))
		}
	}
	if field.Lines != nil {
		*s = append(*s, field)
	}
}

// render fits the fields into 80 columns.
func (r *Request) render(fields []Field) string {
	const width = 62
	var b strings.Builder
	fmt.Fprintf(&b, "remit: request %s is %s\n", plain(r.ID), r.status())
	for _, field := range fields {
		label := field.Label
		for _, line := range field.Lines {
			// A line that only continues the one above is marked with a plus.
			for bar := "|"; line != ""; label, bar = "", "+" {
				end := min(len(line), width)
				if space := strings.LastIndexByte(line[:end], ' '); end < len(line) && space > width/2 {
					end = space + 1
				}
				fmt.Fprintf(&b, "  %-12s %s %s\n", label, bar, line[:end])
				line = line[end:]
			}
		}
	}
	return b.String()
}

// plain escapes all but printable ASCII, and counts a run of blanks that could push text out of sight.
func plain(text string) string {
	const longestGap = 16
	var b strings.Builder
	for text != "" {
		if gap := len(text) - len(strings.TrimLeft(text, " \t")); gap > longestGap {
			fmt.Fprintf(&b, " [%d blanks] ", gap)
			text = text[gap:]
			continue
		}
		c, size := utf8.DecodeRuneInString(text)
		if c <= unicode.MaxASCII && unicode.IsPrint(c) {
			b.WriteRune(c)
		} else {
			escaped := strconv.QuoteToASCII(text[:size])
			b.WriteString(escaped[1 : len(escaped)-1])
		}
		text = text[size:]
	}
	return b.String()
}
