package arm64

import (
	"math"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/wasm"
)

// Heap returns the place in the first memory at a zero-extended index, which is
// a register or an immediate, plus offset. An address that takes more than a
// displacement is built in the scratch register. The flags are left alone.
func (m *Masm) Heap(index Operand, offset uint64) Operand {
	at := Operand{Mode: codegen.ModeHeap, Reg: MemoryReg, Index: index.Reg}
	if index.IsImm() {
		at.Index, offset = codegen.NoReg, offset+uint64(uint32(index.Disp))
	}
	if offset <= math.MaxInt32 {
		at.Disp = int32(offset)
		return at
	}
	m.movImm(ScratchReg, offset)
	if index.IsReg() {
		m.inst3(ADD|X, ScratchReg, ScratchReg, index.Reg)
	}
	at.Index = ScratchReg
	return at
}

// Load emits an operation of wasm.ClassLoad.
func (m *Masm) Load(op wasm.Op, dst Reg, at Operand) {
	if o := rowOf(op); o.emit != nil {
		o.emit(m, o, dst, 0, at)
	} else {
		m.access(o.enc, dst, at)
	}
}

// Store emits an operation of wasm.ClassStore. The value is a register, or an
// immediate if it is an integer.
func (m *Masm) Store(op wasm.Op, at, value Operand) {
	m.access(rowOf(op).enc, m.source(op.Info().In[1], value), at)
}

// Update applies an operation on integers to the memory at at, which is not
// reached through the scratch register; b is a register or an immediate.
func (m *Masm) Update(op wasm.Op, at, b Operand) {
	k := op.Info().Out
	m.Move(k, reg(ScratchReg), at)
	m.Binary(op, ScratchReg, ScratchReg, b)
	m.Move(k, at, reg(ScratchReg))
}
