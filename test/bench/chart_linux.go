package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// A panel is one table's part of the chart.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	contender
	ratio float64
}

// chartStyle paints its own background, since a page's theme need not be the system's.
const chartStyle = `svg{--ink:#1f2328;--paper:#fff;--rule:#d1d9e0;--peer:#9198a1;--met:#0969da;--missed:#bc4c00;font:12px sans-serif}
@media(prefers-color-scheme:dark){svg{--ink:#e6edf3;--paper:#0d1117;--rule:#3d444d;--peer:#656c76;--met:#4493f8;--missed:#f0883e}}
text{fill:var(--ink)}.paper{fill:var(--paper)}.rule{fill:var(--rule)}.peer{fill:var(--peer)}.met{fill:var(--met)}.missed{fill:var(--missed)}.goal{fill:var(--ink)}`

// chart draws each ratio as a bar from 1, on a scale of doublings.
func chart(panels []panel) string {
	const width, margin, left, right, row = 640, 12, 160, 470, 17
	lowest, highest := 0.0, 1.0
	for _, p := range panels {
		for _, b := range p.bars {
			lowest, highest = min(lowest, math.Log2(b.ratio)), max(highest, math.Ceil(math.Log2(max(b.ratio, b.goal.atMost))))
		}
	}
	x := func(ratio float64) float64 { return left + (right-left)*(math.Log2(ratio)-lowest)/(highest-lowest) }

	var svg strings.Builder
	rect := func(class string, from, to float64, top, height int) {
		fmt.Fprintf(&svg, `<rect class="%s" x="%.1f" y="%d" width="%.1f" height="%d"/>`+"\n", class, min(from, to), top, max(1, math.Abs(to-from)), height)
	}
	text := func(x float64, top int, attributes, words string) {
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d"%s>%s</text>`+"\n", x, top+row-5, attributes, html.EscapeString(words))
	}
	text(margin, margin, "", "Time as a multiple of the baseline, on a logarithmic scale. Shorter is better. A tick marks remit's goal.")
	y := margin + row
	for _, p := range panels {
		y += row / 2
		text(margin, y, ` font-weight="bold"`, p.title)
		y += row
		for doublings := range int(highest) + 1 {
			at := x(math.Exp2(float64(doublings)))
			rect("rule", at, at, y, row*len(p.bars))
		}
		for _, b := range p.bars {
			class, note := "peer", fmt.Sprintf("%.2f×", b.ratio)
			if b.goal != (goal{}) {
				class = b.goal.result(b.ratio)
				note += fmt.Sprintf(", goal %g× %s", b.goal.atMost, class)
			}
			text(2*margin, y, "", b.name)
			rect(class, x(1), x(b.ratio), y+3, row-6)
			if b.goal != (goal{}) {
				rect("goal", x(b.goal.atMost)-1, x(b.goal.atMost)+1, y, row)
			}
			text(right+margin, y, "", note)
			y += row
		}
	}
	for doublings := range int(highest) + 1 {
		text(x(float64(int(1)<<doublings)), y+2, ` text-anchor="middle"`, fmt.Sprintf("%d×", 1<<doublings))
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>The time that work takes under remit and its peers</title>
<style>%s</style>
<rect class="paper" width="%[1]d" height="%[2]d" rx="6"/>
%[4]s</svg>
`, width, y+row+margin, chartStyle, &svg)
}
