package arm64

import (
	"encoding/binary"

	"github.com/wasmjit/wasmjit/wasm"
)

// Enc is an instruction, or one whose operand fields are still zero.
type Enc uint32

const instSize = 4

// The bits that choose a scalar instruction's width.
const (
	// X makes the general registers 64 bits wide.
	X Enc = 1 << 31
	// D makes the floats doubles.
	D Enc = 1 << 22
)

// The fields that name a register of either class.
func rd(r Reg) Enc { return Enc(r & 31) }
func rn(r Reg) Enc { return Enc(r&31) << 5 }
func ra(r Reg) Enc { return Enc(r&31) << 10 }
func rm(r Reg) Enc { return Enc(r&31) << 16 }

// width returns X for the integer kinds that take 64 bits.
func width(k wasm.Kind) Enc {
	if k == wasm.KindI32 || k == wasm.KindF32 {
		return 0
	}
	return X
}

// bitsIn returns the width of e's general registers.
func bitsIn(e Enc) uint32 { return 32 << (e >> 31) }

// put emits a whole instruction.
func (m *Masm) put(e Enc) { m.Put(uint64(e), instSize) }

// inst2, inst3 and inst4 emit an instruction on that many registers, in the assembler's order.
func (m *Masm) inst2(e Enc, d, n Reg)       { m.put(e | rd(d) | rn(n)) }
func (m *Masm) inst3(e Enc, d, n, r Reg)    { m.put(e | rd(d) | rn(n) | rm(r)) }
func (m *Masm) inst4(e Enc, d, n, r, a Reg) { m.put(e | rd(d) | rn(n) | rm(r) | ra(a)) }

func wordAt(code []byte, pc uint32) Enc { return Enc(binary.LittleEndian.Uint32(code[pc:])) }

func setWord(code []byte, pc uint32, e Enc) { binary.LittleEndian.PutUint32(code[pc:], uint32(e)) }

// fitsSigned reports whether v can be held in a field of n bits.
func fitsSigned(v int64, n uint) bool { return v<<(64-n)>>(64-n) == v }

func setWords(code []byte, pc uint32, words ...Enc) {
	for i, e := range words {
		setWord(code, pc+uint32(i)*instSize, e)
	}
}
