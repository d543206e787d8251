package ir

import (
	"math"

	"github.com/wasmjit/wasmjit/wasm"
)

// An i32.add wraps and an offset does not, so a sum can become an offset only if
// it is known to stay below 2^32. Two things show that: the possible bits of its
// operand, and an access further from that operand that has not trapped.

// accessed says that the bytes from an address up to end more lie in the first memory.
type accessed struct {
	address Value
	block   BlockID
	end     uint64
}

// foldAddress moves what it can from the address of an access to its offset.
func (b *Builder) foldAddress(in *Inst) {
	if b.inst(in.X()).Type != wasm.KindI32 {
		return
	}
	if base, c, ok := b.withConst(in.X(), wasm.I32Add); ok && c+uint64(in.C) <= maxFoldedOffset &&
		(c < b.accessedEnd(base) || b.f.PossibleBits(base)+c <= math.MaxUint32) {
		in.A, in.C = uint32(base), in.C+uint32(c)
	}
	if end := uint64(in.C) + uint64(in.Op.Info().Size); end > b.accessedEnd(in.X()) {
		b.accessed[int(in.A)%len(b.accessed)] = accessed{in.X(), b.block, end}
	}
}

const maxFoldedOffset = 1 << 30

func (b *Builder) accessedEnd(address Value) uint64 {
	if a := &b.accessed[int(address)%len(b.accessed)]; a.address == address && b.open[a.block] {
		return a.end
	}
	return 0
}
