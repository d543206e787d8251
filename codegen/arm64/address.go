package arm64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// The bits of a load or store.
const (
	scaledOffset Enc = 1 << 24
	vectorAccess Enc = 1 << 26
	// These take the place of scaledOffset.
	byRegister = 1<<21 | 3<<13 | 2<<10
)

// sizeShift returns the logarithm of the bytes that a load or store moves.
func sizeShift(e Enc) uint32 {
	if e&(vectorAccess|1<<23) == vectorAccess|1<<23 {
		return 4
	}
	return uint32(e >> 30)
}

// withOffset returns a load or store with an offset, if it has a form for that.
func withOffset(e Enc, offset int32) (Enc, bool) {
	shift := sizeShift(e)
	if uint32(offset)&^(0xfff<<shift) == 0 {
		return e | Enc(offset>>shift)<<10, true
	}
	return e&^scaledOffset | Enc(offset&0x1ff)<<12, fitsSigned(int64(offset), 9)
}

// access emits a load or store of r at any place in memory.
func (m *Masm) access(e Enc, r Reg, at Operand) {
	word, ok := withOffset(e, at.Disp)
	if !ok || at.Index != codegen.NoReg {
		word, at.Reg = e, m.address(at)
	}
	m.touch(word|rd(r)|rn(at.Reg), at)
}

// accessAtBase is access for an instruction that takes only a base register, such as ld1r.
func (m *Masm) accessAtBase(e Enc, r Reg, at Operand) { m.touch(e|rd(r)|rn(m.address(at)), at) }

// touch emits the instruction that accesses at.
func (m *Masm) touch(word Enc, at Operand) {
	if at.Mode == codegen.ModeHeap {
		m.AddSite(abi.TrapMemoryBounds)
	}
	m.put(word)
}

// address returns a register that holds the address of at.
func (m *Masm) address(at Operand) Reg {
	if at.Disp != 0 {
		m.addImm(ADD|X, temp, at.Reg, int64(at.Disp))
		at.Reg = temp
	}
	if at.Index != codegen.NoReg {
		m.inst3(ADD|X, temp, at.Reg, at.Index)
		at.Reg = temp
	}
	return at.Reg
}
