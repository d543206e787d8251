package jitdump

import (
	"fmt"

	"github.com/wasmjit/wasmjit/perfspew"
)

// appendMarker adds the line that puts a batch's compilation on samply's
// timeline: its start, its end and a label.
func appendMarker(b []byte, batch []perfspew.Image) []byte {
	first := batch[0]
	began, ended := first.Compiled()
	if began == ended {
		return b
	}
	b = fmt.Appendf(b, "%d %d Compile %s", began, ended, first.Symbol())
	if len(batch) > 1 {
		b = fmt.Appendf(b, " and %d more", len(batch)-1)
	}
	return append(b, '\n')
}
