package arm64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// These are the commonest forms of Move, Load, Store, Binary and Compare, for a caller that knows its operands' modes.

// MoveReg copies a register.
func (m *Masm) MoveReg(k wasm.Kind, dst, src Reg) { m.Move(k, reg(dst), reg(src)) }

// ZeroExtend sets dst to the lower half of src.
func (m *Masm) ZeroExtend(dst, src Reg) { m.inst3(ORR, dst, ZR, src) }

// LoadFrame loads from Frame(offset).
func (m *Masm) LoadFrame(k wasm.Kind, dst Reg, offset int32) {
	m.access(kindMoves[k&7].load, dst, Frame(offset))
}

// StoreFrame stores to Frame(offset).
func (m *Masm) StoreFrame(k wasm.Kind, offset int32, src Reg) {
	m.access(kindMoves[k&7].store, src, Frame(offset))
}

// LoadGlobal loads from At(p).
func (m *Masm) LoadGlobal(k wasm.Kind, dst Reg, p abi.Place) {
	m.access(kindMoves[k&7].load, dst, m.At(p))
}

// StoreGlobal stores to At(p).
func (m *Masm) StoreGlobal(k wasm.Kind, p abi.Place, src Reg) {
	m.access(kindMoves[k&7].store, src, m.At(p))
}

func inHeap(index Reg, offset int32) Operand {
	return Operand{Mode: codegen.ModeHeap, Reg: MemoryReg, Index: index, Disp: offset}
}

// LoadHeap is Load from Heap(index, offset).
func (m *Masm) LoadHeap(op wasm.Op, dst, index Reg, offset int32) {
	m.Load(op, dst, inHeap(index, offset))
}

// StoreHeap is Store of a register to Heap(index, offset).
func (m *Masm) StoreHeap(op wasm.Op, index Reg, offset int32, value Reg) {
	m.access(rowOf(op).enc, value, inHeap(index, offset))
}

// SetHeap is StoreHeap of an immediate.
func (m *Masm) SetHeap(op wasm.Op, index Reg, offset, imm int32) {
	m.Store(op, inHeap(index, offset), codegen.Imm(imm))
}

// SetFrame is StoreFrame of an immediate.
func (m *Masm) SetFrame(k wasm.Kind, offset, imm int32) {
	m.Move(k, Frame(offset), codegen.Imm(imm))
}

// BinaryReg is Binary on two registers.
func (m *Masm) BinaryReg(op wasm.Op, dst, a, b Reg) {
	m.Binary(op, dst, a, reg(b))
}

// BinaryImm is Binary on a register and an immediate.
func (m *Masm) BinaryImm(op wasm.Op, dst, a Reg, imm int32) {
	m.Binary(op, dst, a, codegen.Imm(imm))
}

// CompareReg is Compare of a register with a register or an immediate.
func (m *Masm) CompareReg(op wasm.Op, a Reg, b Operand) Cond { return m.compare(&ops[op], a, b) }

// TestZero is CompareZero of a register.
func (m *Masm) TestZero(k wasm.Kind, a Reg) Cond { return m.compareImm(width(k), Equal, a, 0) }
