package wasm

import (
	"bytes"
	"encoding/binary"
	"io"
)

// Span is the bytes of a module from Start up to End.
type Span struct{ Start, End int64 }

// Essential returns, in order, the parts of a binary module on which its validity and its
// code depend: all but the contents of large DWARF sections, which can be nearly all of
// it. It reads only the headings of sections. Whatever it cannot read is essential.
func Essential(module io.ReaderAt, size int64) []Span {
	const preamble, mostSections, leastSkipped = 8, 256, 4 << 10
	spans := []Span{{0, size}}
	var buffer [64]byte
	if module.ReadAt(buffer[:preamble], 0); string(buffer[:len(Magic)]) != Magic {
		return spans
	}
	for at, left := int64(preamble), mostSections; at+leastSkipped < size && left > 0; left-- {
		if _, err := module.ReadAt(buffer[:], at); err != nil {
			break
		}
		length, n := binary.Uvarint(buffer[1:][:binary.MaxVarintLen32])
		end := at + 1 + int64(n) + int64(length)
		if n <= 0 || end > size {
			break
		}
		if buffer[0] == 0 && length >= leastSkipped && namesDWARF(buffer[1+n:]) {
			spans[len(spans)-1].End = at + int64(len(buffer))
			spans = append(spans, Span{end, size})
		}
		at = end
	}
	return spans
}

// namesDWARF reports whether b starts with the whole name of a DWARF section.
func namesDWARF(b []byte) bool {
	return int(b[0]) < len(b) && bytes.HasPrefix(b[1:1+b[0]], []byte(".debug_"))
}
