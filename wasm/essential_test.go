package wasm_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

func TestEssential(t *testing.T) {
	custom := func(name string, size int) []byte {
		body := append(binary.AppendUvarint(nil, uint64(len(name))), name...)
		body = append(body, make([]byte, size-len(body))...)
		return append(binary.AppendUvarint([]byte{0}, uint64(size)), body...)
	}
	preamble, dwarf := []byte(wasm.Magic+"\x01\x00\x00\x00"), custom(".debug_info", 10000)
	for name, c := range map[string]struct {
		sections [][]byte
		skipped  [][2]int64
	}{
		"empty":         {},
		"last":          {[][]byte{dwarf}, [][2]int64{{72, 10011}}},
		"two":           {[][]byte{dwarf, custom("name", 97), dwarf, custom("x", 5)}, [][2]int64{{72, 10011}, {10174, 20113}}},
		"small":         {sections: [][]byte{custom(".debug_info", 4000), custom("name", 10000)}},
		"another":       {sections: [][]byte{custom("metadata.code.branch_hint", 10000), custom(".debug", 10000)}},
		"long name":     {sections: [][]byte{custom(".debug_"+string(make([]byte, 100)), 10000)}},
		"not custom":    {sections: [][]byte{{11}, dwarf[1:]}},
		"cut short":     {sections: [][]byte{dwarf[:9000]}},
		"endless size":  {sections: [][]byte{{0}, bytes.Repeat([]byte{0xff}, 9), dwarf}},
		"many sections": {sections: [][]byte{bytes.Repeat(custom("x", 2), 1000), dwarf}},
	} {
		module := append(preamble[:8:8], slices.Concat(c.sections...)...)
		want := []wasm.Span{{End: int64(len(module))}}
		for _, s := range c.skipped {
			want[len(want)-1].End = s[0]
			want = append(want, wasm.Span{Start: s[1], End: int64(len(module))})
		}
		if got := wasm.Essential(bytes.NewReader(module), int64(len(module))); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	text := append([]byte("(module)"), dwarf...)
	if got := wasm.Essential(bytes.NewReader(text), int64(len(text))); len(got) != 1 {
		t.Errorf("text: got %v", got)
	}
}
