package yamlfile

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseSimple returns the tree that the library would, several times sooner, for
// a file that holds only mappings, lists, comments and values of one line.
// A policy is read before every command, and most are of that kind.
//
// It refuses nothing: for any other text, valid or not, it returns nil, and the
// library decides. FuzzSimple holds the two to the same trees.
func parseSimple(text string) *yaml.Node {
	if !isSimpleText(text) {
		return nil
	}
	s := simple{text: text, line: 1}
	if s.skipBlanks(); s.column() == 1 && strings.HasPrefix(text[s.pos:], "---") {
		s.pos += len("---")
		s.endLine()
	}
	root := s.block()
	if s.unsure || s.pos < len(text) || root.Kind == yaml.ScalarNode {
		return nil
	}
	return root
}

// isSimpleText leaves tabs, rare line breaks and whatever cannot be seen to the library.
func isSimpleText(text string) bool {
	for i, r := range text {
		switch {
		case ' ' <= r && r <= '~', r == '\n':
		case r == '\r' && strings.HasPrefix(text[i+1:], "\n"):
		case r == utf8.RuneError, !unicode.IsPrint(r):
			return false
		}
	}
	return true
}

// maxSimpleKey is well within the 1024 characters that YAML allows a key.
const maxSimpleKey = 256

type simple struct {
	text string
	// margin is pos less the characters, not bytes, before it on its line.
	pos, line, margin int
	unsure            bool

	depth int
	spare []yaml.Node  // allocated ahead, in one piece
	open  []*yaml.Node // the children so far of the unfinished mappings and lists
}

// expect gives up unless ok. Skipping to the end stops every loop.
func (s *simple) expect(ok bool) {
	if !ok {
		s.unsure, s.pos = true, len(s.text)
	}
}

// peek reads the end of the text as the end of a line.
func (s *simple) peek(ahead int) byte {
	if s.pos+ahead < len(s.text) {
		return s.text[s.pos+ahead]
	}
	return '\n'
}

// column counts from 1, and is 0 at the end of the text.
func (s *simple) column() int {
	if s.pos == len(s.text) {
		return 0
	}
	return s.pos - s.margin + 1
}

func isBlank(c byte) bool { return c <= ' ' }

func (s *simple) accept(c byte) bool {
	if s.peek(0) != c {
		return false
	}
	s.pos++
	return true
}

// atMark reports whether the next character is c, and stands alone.
func (s *simple) atMark(c byte) bool { return s.peek(0) == c && isBlank(s.peek(1)) }

// skipBlanks passes comments too, and reports whether a line or the text ended.
func (s *simple) skipBlanks() (ended bool) {
	for ; s.pos < len(s.text); s.pos++ {
		switch c := s.text[s.pos]; {
		case c == '\n':
			s.line, s.margin, ended = s.line+1, s.pos+1, true
		case c == '#' && (s.pos == 0 || isBlank(s.text[s.pos-1])):
			s.pos = lineEnd(s.text, s.pos) - 1
		case !isBlank(c):
			return ended
		}
	}
	return true
}

func (s *simple) endLine() { s.expect(s.skipBlanks()) }

func (s *simple) node(kind yaml.Kind, tag string, style yaml.Style) *yaml.Node {
	if len(s.spare) == 0 {
		s.spare = make([]yaml.Node, min(1+(len(s.text)-s.pos)/8, 200))
	}
	n := &s.spare[0]
	s.spare = s.spare[1:]
	n.Kind, n.Tag, n.Style, n.Line, n.Column = kind, tag, style, s.line, s.column()
	return n
}

// fill gives n the children that read adds.
func (s *simple) fill(n *yaml.Node, read func()) *yaml.Node {
	start := len(s.open)
	s.depth++
	if s.expect(s.depth <= MaxDepth); !s.unsure {
		read()
	}
	s.depth--
	n.Content, s.open = slices.Clone(s.open[start:]), s.open[:start]
	return n
}

func (s *simple) add(n *yaml.Node) { s.open = append(s.open, n) }

// block reads a value, and stops at the next line that is no part of it.
func (s *simple) block() *yaml.Node {
	if s.atMark('-') {
		return s.blockList()
	}
	n := s.inline(false)
	if s.atMark(':') {
		return s.blockMapping(n)
	}
	s.endLine()
	return n
}

func (s *simple) blockList() *yaml.Node {
	n := s.node(yaml.SequenceNode, "!!seq", 0)
	return s.fill(n, func() {
		for s.column() == n.Column && s.atMark('-') {
			s.pos++
			s.expect(!s.skipBlanks())
			s.add(s.block())
		}
		s.expect(s.column() <= n.Column)
	})
}

func (s *simple) blockMapping(key *yaml.Node) *yaml.Node {
	n := s.node(yaml.MappingNode, "!!map", 0)
	n.Line, n.Column = key.Line, key.Column
	return s.fill(n, func() {
		for {
			s.expect(s.atMark(':'))
			s.addKey(key)
			if s.skipBlanks() {
				s.expect(s.column() > n.Column || s.column() == n.Column && s.atMark('-'))
				s.add(s.block())
			} else {
				s.add(s.inline(false))
				s.endLine()
			}
			if s.column() != n.Column || s.unsure {
				break
			}
			key = s.inline(false)
		}
		s.expect(s.column() < n.Column)
	})
}

// addKey adds the key that was just read, and passes its colon.
func (s *simple) addKey(key *yaml.Node) {
	s.expect(key.Kind == yaml.ScalarNode && s.column()-key.Column < maxSimpleKey && s.accept(':'))
	s.add(key)
}

func (s *simple) inline(inFlow bool) *yaml.Node {
	switch s.peek(0) {
	case '[':
		return s.flow(s.node(yaml.SequenceNode, "!!seq", yaml.FlowStyle), ']')
	case '{':
		return s.flow(s.node(yaml.MappingNode, "!!map", yaml.FlowStyle), '}')
	case '"':
		return s.quoted(s.node(yaml.ScalarNode, "!!str", yaml.DoubleQuotedStyle))
	case '\'':
		return s.quoted(s.node(yaml.ScalarNode, "!!str", yaml.SingleQuotedStyle))
	}
	return s.unquoted(inFlow)
}

func (s *simple) flow(n *yaml.Node, closing byte) *yaml.Node {
	s.pos++
	return s.fill(n, func() {
		for s.skipBlanks(); !s.unsure && !s.accept(closing); s.skipBlanks() {
			if n.Kind == yaml.MappingNode {
				s.addKey(s.inline(true))
				s.skipBlanks()
			}
			s.add(s.inline(true))
			s.skipBlanks()
			s.expect(s.accept(',') || s.peek(0) == closing)
		}
	})
}

// quoted knows two escapes, \\ and \", which remit's own rules hold.
func (s *simple) quoted(n *yaml.Node) *yaml.Node {
	quote, start := s.peek(0), s.pos+1
	var unescaped []byte
	for s.pos++; s.peek(0) != quote; s.pos++ {
		if s.peek(0) == '\\' && quote == '"' {
			unescaped, start = append(unescaped, s.text[start:s.pos]...), s.pos+1
			s.pos++
			s.expect(s.peek(0) == '\\' || s.peek(0) == '"')
		}
		if s.expect(s.peek(0) >= ' '); s.unsure {
			return n
		}
	}
	n.Value = string(unescaped) + s.text[start:s.pos]
	s.margin += len(n.Value) - utf8.RuneCountInString(n.Value)
	s.pos++
	return n
}

func (s *simple) unquoted(inFlow bool) *yaml.Node {
	n, start := s.node(yaml.ScalarNode, "", 0), s.pos
	if s.expect(strings.IndexByte("-?:,[]{}#&*!|>%@` \r\n", s.peek(0)) < 0 && !strings.HasPrefix(s.text[start:], "...")); s.unsure {
		return n
	}
	for !s.endsUnquoted(inFlow) {
		s.pos++
	}
	n.Value = strings.TrimRight(s.text[start:s.pos], " ")
	s.margin += len(n.Value) - utf8.RuneCountInString(n.Value)
	// Of the words that start with a letter, only true, false and null are not text.
	if first := s.text[start] | 0x20; first < 'a' || first > 'z' || first == 't' || first == 'f' || first == 'n' {
		n.Tag = n.ShortTag()
	} else {
		n.Tag = "!!str"
	}
	return n
}

func (s *simple) endsUnquoted(inFlow bool) bool {
	switch s.peek(0) {
	case '\n', '\r':
		return true
	case '#':
		return isBlank(s.text[s.pos-1])
	case ':':
		s.expect(!inFlow || strings.IndexByte(",?[]{}", s.peek(1)) < 0)
		return isBlank(s.peek(1))
	case ',', '?', '[', ']', '{', '}':
		return inFlow
	}
	return false
}
