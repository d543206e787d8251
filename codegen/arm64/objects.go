package arm64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

func inContext(offset int32) Operand { return codegen.Mem(ContextReg, offset) }

// At returns the memory of a global or record. That of an import is reached
// through the scratch register, and so lasts only for one Move.
func (m *Masm) At(p abi.Place) Operand {
	if !p.Indirect {
		return inContext(p.Offset)
	}
	m.access(LDRX, ScratchReg, inContext(p.Offset))
	return codegen.Mem(ScratchReg, 0)
}

// TableSize loads the length of a table.
func (m *Masm) TableSize(dst Reg, table abi.Place) {
	length := m.At(table)
	length.Disp += abi.TableLen
	m.access(LDRW, dst, length)
}

// element checks a zero-extended index and returns the memory of its element,
// which is reached through the scratch register.
func (m *Masm) element(table abi.Place, index Reg, outOfBounds abi.Trap) Operand {
	const elems, length = ScratchReg, temp
	m.loadPair(elems, length, m.At(table))
	m.inst3(SUBS|X, ZR, index, length)
	m.TrapIf(AboveEqual, outOfBounds)
	return indexed(elems, index, 3)
}

// TableGet loads an element of a table.
func (m *Masm) TableGet(dst, index Reg, table abi.Place) {
	m.access(LDRX, dst, m.element(table, index, abi.TrapTableBounds))
}

// TableSet stores an element of a table.
func (m *Masm) TableSet(index, value Reg, table abi.Place) {
	m.access(STRX, value, m.element(table, index, abi.TrapTableBounds))
}

// FuncRef loads the address of a function's record.
func (m *Masm) FuncRef(dst Reg, p abi.Place) {
	if p.Indirect {
		m.access(LDRX, dst, inContext(p.Offset))
	} else {
		m.sum(dst, inContext(p.Offset))
	}
}
