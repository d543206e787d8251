package jitdump

import (
	"strconv"

	"github.com/wasmjit/wasmjit/perfspew"
)

// page is a function's part of a listing file, with its line table. It reads:
//
//	;; Ion: fib  @0x4f
//	+0x0    prologue  @0x4f
//	+0x8    local.get 0  @0x52
//
// No line starts with hex digits and a colon, or perf annotate would count it as
// an instruction. Each carries its own offsets, as annotate's line numbers drift.
type page struct {
	text  []byte
	lines uint32
	rows  []row
}

type row struct {
	offset uint32 // in the function's code
	line   uint32 // in the page, from 0
}

const (
	textColumn   = 9
	offsetColumn = 40
)

func newPage(symbol string, listing perfspew.Listing, size uint32) page {
	if len(listing) == 0 {
		return page{}
	}
	p := page{text: make([]byte, 0, 64*(len(listing)+1)), rows: make([]row, 0, len(listing)+1)}
	p.text = append(append(p.text, ";; "...), symbol...)
	p.endLine(0, listing[0].WasmOffset)
	for i, l := range listing {
		if l.Offset < size && (i+1 == len(listing) || listing[i+1].Offset > l.Offset) {
			p.rows = append(p.rows, row{l.Offset, p.lines})
		}
		start := len(p.text)
		p.text = strconv.AppendUint(append(p.text, "+0x"...), uint64(l.Offset), 16)
		p.pad(start + textColumn)
		p.text = append(p.text, l.Text...)
		p.endLine(start, l.WasmOffset)
	}
	// Without a row at the end, perf gives the last range no line.
	p.rows = append(p.rows, row{size, p.lines - 1})
	return p
}

// pad adds at least one space.
func (p *page) pad(length int) {
	for p.text = append(p.text, ' '); len(p.text) < length; {
		p.text = append(p.text, ' ')
	}
}

func (p *page) endLine(start int, wasmOffset uint32) {
	p.pad(start + offsetColumn)
	p.text = strconv.AppendUint(append(p.text, "@0x"...), uint64(wasmOffset), 16)
	p.text = append(p.text, '\n')
	p.lines++
}
