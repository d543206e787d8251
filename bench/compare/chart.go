package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

// The chart has a panel for each rival and a line for each program. Sizes are in pixels.
const (
	labelWidth  = 110
	panelWidth  = 170
	valueWidth  = 44 // the part of a panel that is kept for figures
	lineHeight  = 18
	chartTop    = 76
	chartMargin = 12

	winColour  = "#2a6fb0"
	lossColour = "#d9661f"
)

// A scale places ratios logarithmically, so that half and twice the speed are equally far from 1.
type scale struct{ low, high float64 }

func (s scale) x(value float64) float64 {
	return (panelWidth - valueWidth - chartMargin) * math.Log(value/s.low) / math.Log(s.high/s.low)
}

// drawChart draws the first engine's speed against that of each engine that is not wasmjit.
func drawChart(w io.Writer, t table) error {
	var rivals []string
	var panels [][]ratio
	s := scale{low: 0.8, high: 2}
	for i, engine := range t.Engines {
		if all := ratios(t.Rows, t.Engines[0], engine); i > 0 && all != nil && !strings.HasPrefix(engine, "wasmjit") {
			rivals, panels = append(rivals, engine), append(panels, all)
			for _, r := range all {
				s = scale{min(s.low, r.value), max(s.high, r.value)}
			}
		}
	}
	if rivals == nil {
		return errors.New("the results have no execute table that compares wasmjit with a peer")
	}
	var svg bytes.Buffer
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&svg, "<text x='%d' y='%d' %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	lineY := func(line int) int { return chartTop + line*lineHeight }
	meanY := lineY(len(t.Rows)) + lineHeight/2
	width, height := labelWidth+max(len(rivals), 3)*panelWidth, meanY+chartMargin
	fmt.Fprintf(&svg, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %[1]d %[2]d' font-family='sans-serif' font-size='12'>\n", width, height)
	svg.WriteString("<rect width='100%' height='100%' fill='white'/>\n")
	text(chartMargin, 20, "font-size='14' font-weight='bold'", "Speed of "+t.Engines[0]+" against each engine")
	text(chartMargin, 37, "fill='#555'", "Logarithmic scale. Right of the line, in blue, it is faster; left, in orange, slower.")
	for i, r := range t.Rows {
		text(chartMargin, lineY(i), "", r.Program)
	}
	text(chartMargin, meanY, "font-weight='bold'", "Geom. mean")

	for i, all := range panels {
		left := labelWidth + i*panelWidth
		barsLeft, valuesRight := float64(left+valueWidth), left+valueWidth-6
		bar := func(y int, value float64, weight string) {
			colour := winColour
			if value < 1 {
				colour = lossColour
			}
			fmt.Fprintf(&svg, "<rect x='%.1f' y='%d' width='%.1f' height='12' fill='%s'/>\n",
				barsLeft+s.x(min(value, 1)), y-10, math.Abs(s.x(value)-s.x(1)), colour)
			text(valuesRight, y, "text-anchor='end' font-weight='"+weight+"' fill='"+colour+"'", fmt.Sprintf("%.2f", value))
		}
		text(left+chartMargin, lineY(-1), "font-weight='bold'", rivals[i])
		for line, r := range t.Rows {
			if at := slices.IndexFunc(all, func(x ratio) bool { return x.program == r.Program }); at >= 0 {
				bar(lineY(line), all[at].value, "normal")
			} else {
				text(valuesRight, lineY(line), "text-anchor='end'", "-")
			}
		}
		bar(meanY, geometricMean(all), "bold")
		fmt.Fprintf(&svg, "<path d='M%.1f %d V%d' stroke='#333'/>\n", barsLeft+s.x(1), chartTop-13, meanY+5)
	}
	svg.WriteString("</svg>\n")
	_, err := svg.WriteTo(w)
	return err
}
