package main

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The size of a cell and of the margin, in pixels.
const cellWidth, cellHeight, margin = 8, 17, 16

const foreground = "#e4e4e4"

// A piece of a line is a change of style, a word, or spaces.
var pieces = regexp.MustCompile(`\x1b\[([\d;]*)m|[^\x1b ]+| +`)

// draw places each word in its own cells, so that the columns hold in any font.
func draw(screen string) string {
	screen = strings.ReplaceAll(screen, "⎿", "└") // Few fonts have the first.
	lines := strings.Split(strings.TrimSpace(screen), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13.3">`,
		columns*cellWidth+2*margin, len(lines)*cellHeight+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#1c1c1c"/>` + "\n")
	fill := foreground
	for row, line := range lines {
		x := margin
		for _, piece := range pieces.FindAllStringSubmatch(line, -1) {
			if piece[0][0] == '\x1b' {
				fill = colour(piece[1], fill)
				continue
			}
			if piece[0][0] != ' ' {
				fmt.Fprintf(&svg, `<text x="%d" y="%d" fill="%s">%s</text>`, x, margin+row*cellHeight+13, fill, html.EscapeString(piece[0]))
			}
			x += utf8.RuneCountInString(piece[0]) * cellWidth
		}
		svg.WriteString("\n")
	}
	return svg.String() + "</svg>\n"
}

// colour returns the text's colour after a change of style. It knows xterm's colour cube and greys.
func colour(style, before string) string {
	index, isColour := strings.CutPrefix(style, "38;5;")
	n, _ := strconv.Atoi(index)
	levels := []int{0, 95, 135, 175, 215, 255}
	switch {
	case isColour && n >= 232:
		return fmt.Sprintf("#%02x%02[1]x%02[1]x", 8+10*(n-232))
	case isColour && n >= 16:
		return fmt.Sprintf("#%02x%02x%02x", levels[(n-16)/36], levels[(n-16)/6%6], levels[(n-16)%6])
	case style == "0" || style == "39":
		return foreground
	}
	return before
}
