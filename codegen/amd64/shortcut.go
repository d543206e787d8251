package amd64

import (
	"math/bits"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// Most instructions have a one-byte opcode and no prefix but a REX. The encoders
// here build those in one word, with functions that all inline, and leave the
// rest, and a full buffer, to encode.

func (e Enc) isPlain() bool { return e&(mapOf|prefixOf|byteReg|byteRM) == 0 }

// plainHead returns three bytes: a REX, the opcode, and a ModRM that lacks mod and rm.
func plainHead(e Enc, r Reg) uint64 {
	fixed := bits.RotateLeft32(uint32(e), 8) & (rexW | 0xff<<8 | 7<<19)
	return uint64(fixed | rex | uint32(r)*(1<<20+1)>>1&(rexR|7<<19))
}

// regsWord returns the three bytes of a plain instruction on two registers.
func regsWord(e Enc, r, rm Reg) uint64 {
	return plainHead(e, r) | modReg<<16 | uint64(uint32(rm)*(1<<19+1)>>3&(rexB|7<<16))
}

// displaced turns the result of regsWord into an instruction on the memory at
// rm+disp. The base is neither RSP nor R12.
func displaced(word uint64, disp int32) (uint64, uint32) {
	word |= uint64(disp) << 24
	mod, n := uint64((modReg^modDisp32)<<16), uint32(7)
	if fitsInt8(disp) {
		mod, n = (modReg^modDisp8)<<16, 4
	}
	return word ^ mod, n
}

// trimREX drops the first byte of an instruction if it is a REX that says nothing.
func trimREX(word uint64, n uint32) (uint64, uint32) {
	if word&15 == 0 {
		word, n = word>>8, n-1
	}
	return word, n
}

// inst emits an instruction whose ModRM byte names r and rm.
func (m *Masm) inst(e Enc, r Reg, rm Operand) {
	if e.isPlain() {
		word, n := regsWord(e, r, rm.Reg), uint32(3)
		if rm.Mode == codegen.ModeMem && rm.Index == codegen.NoReg && rm.Reg&7 != rmSIB && rm.Disp != 0 {
			word, n = displaced(word, rm.Disp)
		}
		if (rm.IsReg() || n > 3) && m.TryPut(trimREX(word, n)) {
			return
		}
	}
	m.encode(e, r, 0, rm, 0)
}

// access is inst for an address that is usually in the heap.
func (m *Masm) access(e Enc, r Reg, at Operand) {
	if e&(mapOf|prefixOf) == 0 && at.Mode == codegen.ModeHeap && at.Reg == MemoryReg && at.Index <= R15 {
		// The base needs a REX, so a byte register needs no further care.
		const fixed = rexB | rmSIB<<16 | uint64(MemoryReg&7)<<24
		mod, dispLen := displacement(MemoryReg, at.Disp)
		word := plainHead(e, r) | fixed | mod<<16 | uint64(at.Index)*(1<<29+1)>>2&(rexX|7<<27) | uint64(at.Disp)<<32
		if pc := m.PC(); m.TryPut(word, 4+dispLen) {
			m.AddSiteAt(pc, abi.TrapMemoryBounds)
			return
		}
	}
	m.encode(e, r, 0, at, 0)
}

// aluImm emits one of ADD, OR, AND, SUB, XOR and CMP with an immediate, in its shortest form.
func (m *Masm) aluImm(e Enc, rm Operand, imm int32) {
	operation, width := e&0x38, e&(W|prefixOf)
	e = 0x81 | imm32 | operation<<8 | width
	if fitsInt8(imm) {
		e ^= 0x81 ^ 0x83 ^ imm32 ^ imm8
	}
	switch {
	case rm == reg(RAX) && !fitsInt8(imm):
		m.instShort(0x05|imm32|operation|width, 0, imm)
	case rm.IsReg() && e.isPlain() && m.TryPut(trimREX(regsWord(e, 0, rm.Reg)|uint64(imm)<<24, 3+e.immSize())):
	default:
		m.inst1Imm(e, rm, imm)
	}
}

// shiftImm emits one of SHL, SHR and SAR, in its shortest form.
func (m *Masm) shiftImm(e Enc, r Reg, count int32) {
	if count == 1 {
		e ^= 0xc1 ^ 0xd1 ^ imm8
	}
	if !m.TryPut(trimREX(regsWord(e, 0, r)|uint64(count)<<24, 3+e.immSize())) {
		m.inst1Imm(e, reg(r), count)
	}
}

// moveGeneral copies a general register, unless it is already in place.
func (m *Masm) moveGeneral(w Enc, dst, src Reg) {
	if dst != src && !m.TryPut(trimREX(regsWord(MOV|w, dst, src), 3)) {
		m.inst(MOV|w, dst, reg(src))
	}
}

// movImm loads a constant with the shortest move. It leaves the flags alone.
func (m *Masm) movImm(dst Reg, v uint64) {
	switch {
	case v>>32 == 0:
		if !m.TryPut(trimREX(rex|uint64(dst>>3)|(MOVRI.opcode()+uint64(dst&7))<<8|v<<16, 6)) {
			m.instShort(MOVRI, dst, int32(v))
		}
	case int64(int32(v)) == int64(v):
		m.inst1Imm(MOVI|W, reg(dst), int32(v))
	default:
		m.instShort(MOVRI|W, dst, int32(v))
		m.put(v>>32, 4)
	}
}
