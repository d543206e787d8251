package amd64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

func inContext(offset int32) Operand { return codegen.Mem(ContextReg, offset) }

// field returns the memory at an offset into a record.
func field(record Operand, offset int32) Operand {
	record.Disp += offset
	return record
}

// At returns the memory of a global or record. That of an import is reached
// through the scratch register, and so lasts only for one Move.
func (m *Masm) At(p abi.Place) Operand {
	if !p.Indirect {
		return inContext(p.Offset)
	}
	m.inst(MOV|W, ScratchReg, inContext(p.Offset))
	return codegen.Mem(ScratchReg, 0)
}

// TableSize loads the length of a table.
func (m *Masm) TableSize(dst Reg, table abi.Place) {
	m.inst(MOV, dst, field(m.At(table), abi.TableLen))
}

// element checks a zero-extended index and returns the memory of its element,
// which is reached through the scratch register.
func (m *Masm) element(table abi.Place, index Reg, outOfBounds abi.Trap) Operand {
	record := m.At(table)
	m.inst(CMP|W, index, field(record, abi.TableLen))
	m.TrapIf(AboveEqual, outOfBounds)
	m.inst(MOV|W, ScratchReg, field(record, abi.TableElems))
	return indexed(ScratchReg, index, 3, 0)
}

// TableGet loads an element of a table.
func (m *Masm) TableGet(dst, index Reg, table abi.Place) {
	m.inst(MOV|W, dst, m.element(table, index, abi.TrapTableBounds))
}

// TableSet stores an element of a table.
func (m *Masm) TableSet(index, value Reg, table abi.Place) {
	m.inst(MOVST|W, value, m.element(table, index, abi.TrapTableBounds))
}

// FuncRef loads the address of a function's record.
func (m *Masm) FuncRef(dst Reg, p abi.Place) {
	e := LEA
	if p.Indirect {
		e = MOV
	}
	m.inst(e|W, dst, inContext(p.Offset))
}
