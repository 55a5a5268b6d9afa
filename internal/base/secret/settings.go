package secret

import (
	"bytes"
	"slices"
	"strings"
)

// Remove returns a tool's settings without their secrets, proxies, comments and
// variables for programs, and reports whether it found a secret. It takes XML,
// and the formats that have a setting on each line: INI, TOML, YAML and properties.
func Remove(data []byte) (kept []byte, removed bool) {
	text := strings.TrimPrefix(string(data), "\ufeff")
	f := filter{out: new(bytes.Buffer)}
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		f.xml(text)
	} else {
		f.lines(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }))
	}
	return append([]byte{}, f.out.Bytes()...), f.removed
}

// Split returns the name and the value of a line of settings, without quotes or a comment.
func Split(line string) (name, value string) {
	line = strings.TrimPrefix(strings.TrimSpace(line), "export ")
	end := strings.IndexAny(line, "= \t")
	if end < 0 && !strings.Contains(line, "//") {
		end = strings.IndexByte(line, ':')
	}
	if end < 0 {
		end = len(line)
	}
	value = strings.TrimLeft(line[end:], "=: \t")
	for _, comment := range []string{" #", " ;"} {
		value, _, _ = strings.Cut(value, comment)
	}
	return strings.Trim(line[:end], `"':`), strings.Trim(strings.TrimSpace(value), `"'`)
}

// nested stands for a value that lies in the lines beneath.
const nested = "..."

type filter struct {
	out     *bytes.Buffer
	removed bool
	// skipping is set in a section that is left out.
	skipping bool
}

// privateSections hold variables for programs, or logins.
var privateSections = []string{"env", "vars", "auth", "credentials", "servers", "proxies", "proxy_servers"}

// digestEndings end the name of a setting whose value looks random, and is public.
var digestEndings = []string{"rev", "ref", "commit", "hash", "checksum", "sha256", "sha512", "sum", "gosumdb"}

func (f *filter) lines(lines []string) {
	for len(lines) > 0 {
		line, n := lines[0], blockLength(lines)
		beneath := lines[1:n]
		lines = lines[n:]
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			f.lines(beneath)
			continue
		}
		if trimmed[0] == '[' {
			section, _, _ := strings.Cut(strings.Trim(trimmed, "[] "), ".")
			f.skipping = slices.Contains(privateSections, section)
		}
		name, value := Split(line)
		if value == "" && len(beneath) > 0 {
			value = nested
		}
		line, ok := f.vet(name, value, line)
		switch {
		case strings.ContainsAny(trimmed[:1], "#;"):
			name, value = Split(strings.TrimLeft(trimmed, "#; "))
			f.removed = f.removed || strings.Contains(trimmed, "=") && Named(name, value)
			f.lines(beneath)
		case trimmed[0] == '[' && !f.skipping && ok:
			f.out.WriteString(line + "\n")
			f.lines(beneath)
		case ok && !f.skipping:
			f.block(line, beneath)
		}
	}
}

// block writes a line with those beneath it. A heading that has lost them all is left out, as YAML would read it as null.
func (f *filter) block(line string, beneath []string) {
	start := f.out.Len()
	f.out.WriteString(line + "\n")
	end := f.out.Len()
	f.lines(beneath)
	if len(beneath) > 0 && f.out.Len() == end && strings.HasSuffix(strings.TrimSpace(line), ":") {
		f.out.Truncate(start)
	}
}

// blockLength returns how many of lines belong to the first: those that it continues into, or that are indented further.
func blockLength(lines []string) int {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	first := lines[0]
	quoted := (strings.Count(first, `"""`)+strings.Count(first, "'''"))%2 == 1 && strings.Contains(first, "=")
	for n := 1; n < len(lines); n++ {
		trimmed := strings.TrimSpace(lines[n])
		switch {
		case quoted:
			quoted = !strings.Contains(trimmed, `"""`) && !strings.Contains(trimmed, "'''")
		case indent(lines[n]) > indent(first), strings.HasSuffix(lines[n-1], `\`):
		case indent(lines[n]) == indent(first) && strings.HasSuffix(first, ":") && strings.HasPrefix(trimmed, "- "):
		case indent(lines[n]) == indent(first) && (trimmed == "]" || trimmed == "}") && strings.ContainsAny(first, "[{"):
			return n + 1
		default:
			return n
		}
	}
	return len(lines)
}

// vet returns text, which sets name to value, with no login in its addresses. It reports whether it may be kept.
func (f *filter) vet(name, value, text string) (string, bool) {
	clean := stripCondaToken(StripUserinfo(text))
	lower := strings.ToLower(name)
	section, _, _ := strings.Cut(lower, ".")
	digest := slices.ContainsFunc(digestEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) })
	// An address with a path, as in //host/:_authToken, is a setting for logging in there.
	login := strings.HasPrefix(name, "//") && strings.Contains(name, ":") && value != nested
	_, address, _ := strings.Cut(clean, "//")
	secret := Named(name, value) || login || Mentioned(clean) || !digest && Random(clean) || InAddress(address)
	f.removed = f.removed || secret || clean != text
	isProxy := strings.Contains(lower, "proxy") && lower != "goproxy"
	// A variable that is withheld would make some tools stop.
	needsVariable := strings.Contains(strings.NewReplacer("${HOME}", "", "${user.home}", "").Replace(value), "${")
	return clean, !secret && !isProxy && !needsVariable && !slices.Contains(privateSections, section)
}

// stripCondaToken takes /t/TOKEN out of a channel's address.
func stripCondaToken(text string) string {
	before, rest, ok := strings.Cut(text, "/t/")
	if !ok || !strings.Contains(before, "://") {
		return text
	}
	_, after, _ := strings.Cut(rest, "/")
	return before + "/" + after
}

// xml goes from tag to tag, and leaves out whole elements.
func (f *filter) xml(text string) {
	for text != "" {
		before, rest, _ := strings.Cut(text, "<")
		f.out.WriteString(before[:len(before)-len(strings.TrimLeft(before, " \t\r\n"))])
		if comment, ok := strings.CutPrefix(rest, "!--"); ok {
			comment, text, _ = strings.Cut(comment, "-->")
			f.removed = f.removed || Mentioned(comment) || Random(comment)
			continue
		}
		tag, after, closed := strings.Cut(rest, ">")
		if !closed {
			return
		}
		name, _, _ := strings.Cut(strings.Join(strings.Fields(tag), " "), " ")
		content, afterElement, _ := strings.Cut(after, "</"+name+">")
		value := strings.TrimSpace(content)
		isLeaf := !strings.Contains(value, "<") || strings.HasPrefix(value, "<![CDATA[")
		switch {
		case strings.ContainsAny(name[:min(1, len(name))], "/?") || strings.HasSuffix(tag, "/"):
			f.out.WriteString("<" + tag + ">")
			text = after
		case slices.Contains(privateSections, name):
			_, _ = f.vet("password", withoutComments(value), "")
			text = afterElement
		case isLeaf:
			if clean, ok := f.vet(name, value, value); ok {
				f.out.WriteString("<" + tag + ">" + clean + "</" + name + ">")
			}
			text = afterElement
		default:
			f.out.WriteString("<" + tag + ">")
			text = after
		}
	}
}

func withoutComments(text string) string {
	for {
		before, rest, ok := strings.Cut(text, "<!--")
		if !ok {
			return strings.TrimSpace(text)
		}
		_, after, _ := strings.Cut(rest, "-->")
		text = before + after
	}
}
