package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

// wordsOf splits a command whose arguments are on lines of their own.
func wordsOf(lines string) (argv []shell.Word) {
	for arg := range strings.SplitSeq(lines, "\n") {
		argv = append(argv, shell.Word{Text: arg})
	}
	return argv
}

// asRegexp returns the expression for p, over arguments that each end a line.
func asRegexp(p pattern) (*regexp.Regexp, error) {
	var expression string
	for _, w := range p {
		pieces := slices.Clone(w)
		for i := range pieces {
			pieces[i] = regexp.QuoteMeta(pieces[i])
		}
		if w == nil {
			expression += `(.*\n)*`
		} else {
			expression += strings.Join(pieces, ".*") + `\n`
		}
	}
	return regexp.Compile("^" + expression + "$")
}

// FuzzPattern compares matching with regular expressions, and covering with matching.
func FuzzPattern(f *testing.F) {
	f.Add("git *", "git push *", "git\npush\n-f")
	f.Add(`* a*b* "c d" *`, `x a\*b 'c d'`, "x\na*b\nc d")
	f.Add("ab*ba", "aba", "aba")
	f.Fuzz(func(t *testing.T, wideText, narrowText, lines string) {
		wide, errWide := parsePattern(wideText)
		narrow, errNarrow := parsePattern(narrowText)
		if all := wideText + narrowText; errWide != nil || errNarrow != nil || strings.ContainsAny(all, "\n\x00") ||
			!utf8.ValidString(wideText+" "+narrowText+" "+lines) || len(all) > 500 {
			return // No file holds these.
		}
		argv := wordsOf(lines)
		reference, err := asRegexp(wide)
		check(t, err)
		matches := wide.matches(argv)
		if matches != reference.MatchString(lines+"\n") || matches != wide.mayMatch(argv) {
			t.Errorf("%q on %q: got %t", wideText, lines, matches)
		}
		if wide.covers(narrow) && narrow.matches(argv) && !matches {
			t.Errorf("%q is said to cover %q, but misses %q", wideText, narrowText, lines)
		}
	})
}

// FuzzExactRule wants the rule of an approval to cover its command, and no other.
func FuzzExactRule(f *testing.F) {
	f.Add("rm\n*\n\n&&", "rm\nx\n\n&&")
	f.Add("a\nb c\n'\\\"é\\", "a\nb\nc\n'\\\"é\\")
	f.Fuzz(func(t *testing.T, approved, other string) {
		rule := allowRule(Run, exactPattern(wordsOf(approved)), action.Needs{})
		p, err := Parse([]byte("rules: "+rule), "p.yaml", Options{Workspace: "/w"})
		if err != nil || !utf8.ValidString(approved) {
			return // AlwaysRules then offers none.
		}
		if words := p.Layers[0].Rules[0].words; !words.matches(wordsOf(approved)) || other != approved && words.matches(wordsOf(other)) {
			t.Errorf("%s is not exactly %q; the other command is %q", rule, approved, other)
		}
	})
}

// FuzzHTTP wants an entry that loads to keep its limit, and to make one sound
// header for one host. An error must not quote a pasted secret.
func FuzzHTTP(f *testing.F) {
	f.Add("registry.example.test", "get /a/**", "x-token", "none")
	f.Add("[::1]:80", "* /%2f", "Authorization", "Bearer")
	f.Add("a.test", "GET /a", "Authorization: Bearer hunter2", "a")
	f.Add("a.test", "GET /a", "\x7fhunter2", "a")
	f.Add("*.a.test", "GET /a?b", "host", "Bearer hunter2")
	f.Fuzz(func(t *testing.T, host, allow, header, scheme string) {
		text := fmt.Sprintf("sandbox: {http: {host: %q, allow: %q, secret: {env: T, header: %q, scheme: %q}}}", host, allow, header, scheme)
		p, err := Parse([]byte(text), "p.yaml", Options{Workspace: "/w"})
		if err != nil {
			if strings.Contains(err.Error(), "hunter2") && !strings.Contains(host+allow, "hunter2") {
				t.Errorf("the secret is in %q", err)
			}
			return
		}
		e := p.Sandbox.HTTP[0]
		if _, _, single := e.Host.Single(); !single || len(e.Allow) != 1 {
			t.Fatalf("%s gives %+v", text, e)
		}
		if again, err := requests.Parse(e.Allow[0].String()); err != nil || again != e.Allow[0] {
			t.Errorf("%q is shown as %q, which reads as %+v, %v", allow, e.Allow[0], again, err)
		}
		if s := e.Secret; !httpguts.ValidHeaderFieldName(s.Header) || strings.EqualFold(s.Header, "host") || !httpguts.ValidHeaderFieldValue(s.Scheme) {
			t.Errorf("%s gives %+v", text, *s)
		}
	})
}
