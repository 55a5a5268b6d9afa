// Package pagetext turns a fetched page into text for a model. Call [Read].
package pagetext

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

// maxText bounds the text of a page. Each of its links repeats the page's address, so it can outgrow the HTML.
const maxText = 16 << 20

// Read decodes a body, and turns HTML into a plain kind of Markdown. Relative links start at base.
func Read(body []byte, contentType string, base *url.URL) (string, error) {
	var decoded io.Reader = bytes.NewReader(body)
	if !utf8.Valid(body) { // The library guesses from the start alone, which is often ASCII.
		encoding, _, _ := charset.DetermineEncoding(body, contentType)
		decoded = encoding.NewDecoder().Reader(decoded)
	}
	if !strings.Contains(strings.ToLower(cmp.Or(contentType, http.DetectContentType(body))), "html") {
		text, err := io.ReadAll(decoded)
		return string(text), err
	}
	root, err := html.Parse(decoded)
	if err != nil {
		return "", fmt.Errorf("cannot read the page: %w: download it with a shell command", err)
	}
	w := writer{base: base}
	w.node(root)
	if w.Len() > maxText {
		return "", fmt.Errorf("the page's text is over %d MiB: download it with a shell command", maxText>>20)
	}
	return w.String(), nil
}

type writer struct {
	strings.Builder
	base *url.URL
	// gap and prefix come before the next word, if there is one.
	gap, prefix string
}

// separate asks for a space or line breaks. The widest wins.
func (w *writer) separate(gap string) {
	if strings.Count(gap, "\n") >= strings.Count(w.gap, "\n") {
		w.gap = gap
	}
}

func (w *writer) word(text string) {
	if w.Len() > 0 {
		w.WriteString(w.gap)
	}
	w.WriteString(w.prefix + text)
	w.gap, w.prefix = "", ""
}

func (w *writer) text(text string) {
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		w.separate(" ")
	}
	if words := strings.Fields(text); len(words) > 0 {
		w.word(strings.Join(words, " "))
	}
	if strings.TrimRightFunc(text, unicode.IsSpace) != text {
		w.separate(" ")
	}
}

func (w *writer) children(n *html.Node) {
	for child := range n.ChildNodes() {
		if w.Len() > maxText {
			return
		}
		w.node(child)
	}
}

func (w *writer) block(n *html.Node, gap, prefix string) {
	if w.prefix == "" { // The first paragraph of an item stays on its line.
		w.separate(gap)
		w.prefix = prefix
	}
	w.children(n)
	w.prefix = ""
	w.separate(gap)
}

func (w *writer) node(n *html.Node) {
	if n.Type == html.TextNode {
		w.text(n.Data)
		return
	}
	if n.Type == html.CommentNode || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" }) {
		return
	}
	switch n.Data {
	case "script", "style", "svg", "template", "noscript", "iframe", "select":
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.block(n, "\n\n", strings.Repeat("#", int(n.Data[1]-'0'))+" ")
	case "p", "title", "table", "ul", "ol", "dl", "blockquote":
		w.block(n, "\n\n", "")
	case "li":
		w.block(n, "\n", "- ")
	case "br", "hr", "div", "tr", "dt", "dd", "section", "article", "header", "footer", "nav", "main", "aside", "summary", "figure":
		w.block(n, "\n", "")
	case "td", "th":
		w.separate(" ")
		w.word("|")
		w.separate(" ")
		w.children(n)
	case "pre":
		w.separate("\n\n")
		w.word("```\n" + strings.TrimRight(verbatim(n), "\n") + "\n```")
		w.separate("\n\n")
	case "code":
		w.word("`" + verbatim(n) + "`")
	case "img":
		w.text(attribute(n, "alt"))
	case "a":
		w.link(n)
	default:
		w.children(n)
	}
}

func (w *writer) link(n *html.Node) {
	start := w.Len()
	w.children(n)
	href := attribute(n, "href")
	to, err := w.base.Parse(href)
	if err == nil && w.Len() > start && href != "" && href[0] != '#' && strings.HasPrefix(to.Scheme, "http") {
		w.WriteString(" <" + to.String() + ">")
	}
}

func verbatim(n *html.Node) string {
	var b strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			b.WriteString(inner.Data)
		} else if inner.Data == "br" {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
