// Package safetext makes untrusted text fit to print on a terminal. Call [Line]
// for a path or a message, and [Command] for a command line.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s with a visible escape in place of every character that could
// move the cursor, reorder text or go unseen, and of every invalid byte.
// Backslashes stay as they are, so applying Line twice changes nothing more.
func Line(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size, ok := decode(s)
		switch {
		case ok:
			b.WriteString(s[:size])
		case size == 1:
			writeByteEscape(&b, s[0])
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
		s = s[size:]
	}
	return b.String()
}

// Command returns a line that bash splits into exactly argv, and that [Line]
// leaves unchanged.
func Command(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		switch {
		case isBare(arg) && (i > 0 || !isSyntax(arg)):
			words[i] = arg
		case Line(arg) == arg:
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		default:
			words[i] = dollarQuote(arg)
		}
	}
	return strings.Join(words, " ")
}

// decode returns the first character of s, and whether it is safe to print.
func decode(s string) (r rune, size int, ok bool) {
	r, size = utf8.DecodeRuneInString(s)
	if size == 1 {
		return r, size, r >= ' ' && r <= '~'
	}
	// These count as printable, yet show nothing.
	const brailleBlank = 0x2800
	blank := r == brailleBlank || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return r, size, unicode.IsPrint(r) && !blank
}

func writeByteEscape(b *strings.Builder, c byte) {
	switch c {
	case '\n':
		b.WriteString(`\n`)
	case '\r':
		b.WriteString(`\r`)
	case '\t':
		b.WriteString(`\t`)
	default:
		fmt.Fprintf(b, `\x%02x`, c)
	}
}

func isBare(arg string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=@%:,./"
	return arg != "" && strings.Trim(arg, plain) == ""
}

// isSyntax reports whether bash would not take a bare first word for a program.
func isSyntax(word string) bool {
	switch word {
	case "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
		"function", "if", "in", "select", "then", "time", "until", "while":
		return true
	}
	return strings.Contains(word, "=")
}

// dollarQuote spells bytes rather than code points, as bash's \u depends on the
// locale. It spells ' and ! too, which would confuse history expansion.
func dollarQuote(s string) string {
	var b strings.Builder
	b.WriteString("$'")
	for len(s) > 0 {
		r, size, ok := decode(s)
		switch {
		case r == '\\':
			b.WriteString(`\\`)
		case ok && r != '\'' && r != '!':
			b.WriteString(s[:size])
		default:
			for i := range size {
				writeByteEscape(&b, s[i])
			}
		}
		s = s[size:]
	}
	return b.String() + "'"
}
