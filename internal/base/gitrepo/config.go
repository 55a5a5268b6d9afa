package gitrepo

import (
	"fmt"
	"strings"
)

// A setting is one line of a git config file.
type setting struct {
	key   string // as git lists it: section and name in lower case, subsection as written
	value string
	bare  bool // written without "=", which means true
}

func readConfig(path string) ([]setting, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseConfig(path, string(data))
}

// last returns the value in force for key, or "".
func last(settings []setting, key string) (value string) {
	for _, s := range settings {
		if s.key == key {
			value = s.value
		}
	}
	return value
}

// maxSectionSize bounds memory, as every key holds a copy of its section.
const maxSectionSize = 4 << 10

// maxSettings bounds the settings of a file together with those it includes.
const maxSettings = 50000

// parseConfig reads the syntax of git-config(1). Its errors quote no content,
// since an include can name any file.
func parseConfig(file, text string) ([]setting, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	p := parser{text: text}
	var settings []setting
	var prefix string
	for p.pos < len(text) {
		start, problem := p.pos, ""
		c := p.next()
		switch {
		case c == '\n' || isBlank(c):
		case c == '#' || c == ';':
			p.skipLine()
		case c == '[':
			section, ok := p.section()
			prefix = section + "."
			if !ok {
				problem = "malformed section header"
			} else if len(section) > maxSectionSize {
				problem = "section name longer than 4 KiB"
			}
		case isLetter(c):
			p.pos--
			s, ok := p.setting(prefix)
			settings = append(settings, s)
			if !ok {
				problem = "malformed setting"
			} else if len(settings) > maxSettings {
				problem = fmt.Sprintf("more than %d settings", maxSettings)
			}
		default:
			problem = "neither a section nor a setting"
		}
		if problem != "" {
			place := fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:start], "\n"))
			return nil, fmt.Errorf("git config %q: %s; correct that line", place, problem)
		}
	}
	return settings, nil
}

type parser struct {
	text string
	pos  int
}

// next returns the next byte. The end of the text reads as a line end.
func (p *parser) next() byte {
	if p.pos == len(p.text) {
		return '\n'
	}
	p.pos++
	return p.text[p.pos-1]
}

func (p *parser) take(match func(byte) bool) string {
	start := p.pos
	for p.pos < len(p.text) && match(p.text[p.pos]) {
		p.pos++
	}
	return p.text[start:p.pos]
}

func (p *parser) skipLine() { p.take(func(c byte) bool { return c != '\n' }) }

// section reads what follows "[".
func (p *parser) section() (string, bool) {
	name := strings.ToLower(p.take(func(c byte) bool { return isNameByte(c) || c == '.' }))
	if p.take(isBlank) == "" {
		return name, name != "" && p.next() == ']'
	}
	if p.next() != '"' {
		return "", false
	}
	var sub []byte
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		// Git would cut the key short at a NUL, and so read a different one.
		if c == '\n' || c == 0 {
			return "", false
		}
		sub = append(sub, c)
	}
	return name + "." + string(sub), p.next() == ']'
}

func (p *parser) setting(prefix string) (setting, bool) {
	key := prefix + strings.ToLower(p.take(isNameByte))
	p.take(func(c byte) bool { return c == ' ' || c == '\t' })
	switch p.next() {
	case '\n':
		return setting{key: key, bare: true}, true
	case '=':
		value, ok := p.value()
		return setting{key: key, value: value}, ok
	}
	return setting{}, false
}

// value reads what follows "=".
func (p *parser) value() (string, bool) {
	var value []byte
	kept, quoted := 0, false // value[kept:] is blank space that may prove to be trailing
	for {
		c := p.next()
		switch {
		case c == '\n':
			return string(value[:kept]), !quoted
		case c == 0:
			return "", false
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			continue
		case !quoted && isBlank(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			c = p.next()
			if c == '\n' {
				break
			}
			i := strings.IndexByte(escapeLetters, c)
			if i < 0 {
				return "", false
			}
			value = append(value, escapedBytes[i])
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
}

// A backslash and one of escapeLetters stand for the matching byte of escapedBytes.
const escapeLetters, escapedBytes = `ntb"\`, "\n\t\b\"\\"

func isBlank(c byte) bool    { return c == ' ' || c == '\t' || c == '\r' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isNameByte(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }

// formatConfig writes settings as a config file.
func formatConfig(settings []setting) []byte {
	var out []byte
	var open string
	for _, s := range settings {
		dot := strings.LastIndexByte(s.key, '.') + 1
		prefix := s.key[:dot]
		if prefix != open {
			open = prefix
			section, sub, hasSub := strings.Cut(strings.TrimSuffix(prefix, "."), ".")
			out = append(append(out, '['), section...)
			if hasSub {
				out = appendQuoted(append(out, ' '), sub, `"\`)
			}
			out = append(out, "]\n"...)
		}
		out = append(append(out, '\t'), s.key[dot:]...)
		if !s.bare {
			out = appendQuoted(append(out, " = "...), s.value, escapedBytes)
		}
		out = append(out, '\n')
	}
	return out
}

func appendQuoted(out []byte, text, special string) []byte {
	out = append(out, '"')
	for _, c := range []byte(text) {
		if strings.IndexByte(special, c) >= 0 {
			out = append(out, '\\')
			c = escapeLetters[strings.IndexByte(escapedBytes, c)]
		}
		out = append(out, c)
	}
	return append(out, '"')
}
