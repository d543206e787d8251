package amd64

import (
	"encoding/binary"
	"math/bits"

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

// MemorySize loads the size of the first memory, in pages.
func (m *Masm) MemorySize(dst Reg) {
	const pageSize = 64 << 10
	m.inst(MOV|W, dst, inContext(abi.ContextMemory))
	m.inst(MOV|W, dst, codegen.Mem(dst, abi.MemorySize))
	m.shiftImm(SHR|W, dst, int32(bits.TrailingZeros(pageSize)))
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

// The instructions that are linked, with a displacement of zero.
const (
	directCall, directCallSize = uint64(CALL & 0xff), 5
	// A function is called through its slot, as call [rip+disp], unless Link
	// turns that into a direct call with a prefix that does nothing.
	slotCall, paddedCall, slotCallSize = 0x15ff, 0xe867, 6
	countDown, countDownSize           = 0x0dff, 6 // dec dword [rip+disp]
)

// Call calls a function of the same instance, or a builtin.
func (m *Masm) Call(c codegen.Callee, sig *codegen.Signature) {
	m.AddReloc(c)
	if _, ok := c.Builtin(); ok {
		m.put(directCall, directCallSize)
	} else {
		m.put(slotCall, slotCallSize)
	}
	m.AddSite(abi.NoTrap)
	m.regainParams(sig)
}

// CountDown takes one from a function's counter, and returns the condition under which it is negative.
func (m *Masm) CountDown(index uint32) Cond {
	m.AddReloc(codegen.CounterOf(index))
	m.put(countDown, countDownSize)
	return Sign
}

// Link makes the call at code[offset:] go straight to the address delta bytes from its own.
func Link(code []byte, offset uint32, delta int64) {
	size := uint32(directCallSize)
	if code[offset] != byte(directCall) {
		binary.LittleEndian.PutUint16(code[offset:], paddedCall)
		size = slotCallSize
	}
	displace(code, offset, size, delta)
}

// LinkData points the instruction at code[offset:] to the data delta bytes from
// its own address: a count to its counter, or the call of a function to the slot
// that holds the function's address.
func LinkData(code []byte, offset uint32, delta int64) { displace(code, offset, slotCallSize, delta) }

func displace(code []byte, offset, size uint32, delta int64) {
	disp := delta - int64(size)
	if int64(int32(disp)) != disp {
		panic("amd64: a link is out of range")
	}
	binary.LittleEndian.PutUint32(code[offset+size-4:], uint32(disp))
}

// regainParams takes back the part of the frame that a callee popped.
func (m *Masm) regainParams(sig *codegen.Signature) {
	if sig.ParamBytes != 0 {
		m.aluImm(SUB|W, reg(RSP), sig.ParamBytes)
	}
}

// CallImport calls the function whose record is at p, in its own instance.
func (m *Masm) CallImport(p abi.Place, sig *codegen.Signature) {
	m.FuncRef(ScratchReg, p)
	m.callForeign()
	m.regainParams(sig)
}

// CallIndirect calls the element of a table that IndirectIndexReg selects, if
// its type id is the one at offset typeID in the context.
func (m *Masm) CallIndirect(table abi.Place, typeID int32, sig *codegen.Signature) {
	m.inst(MOV|W, ScratchReg, m.element(table, IndirectIndexReg, abi.TrapUndefinedElement))
	m.inst(MOV, IndirectIndexReg, inContext(typeID))
	m.inst(TEST|W, ScratchReg, reg(ScratchReg))
	m.TrapIf(Equal, abi.TrapNullElement)
	m.inst(CMP, IndirectIndexReg, codegen.Mem(ScratchReg, abi.FuncTypeID))
	m.TrapIf(NotEqual, abi.TrapSignature)
	m.inst(CMP|W, ContextReg, codegen.Mem(ScratchReg, abi.FuncContext))
	resume := m.branchRare(NotEqual, rarePath{kind: rareForeignCall})
	m.callRecord()
	m.Bind(resume)
	m.regainParams(sig)
}

// callRecord calls the function whose record the scratch register points at.
func (m *Masm) callRecord() {
	m.inst(MOV|W, IndirectIndexReg, codegen.Mem(ScratchReg, abi.FuncSlot))
	m.inst1(CALLMEM, codegen.Mem(IndirectIndexReg, 0))
	m.AddSite(abi.NoTrap)
}

// callForeign is callRecord in the callee's own context.
func (m *Masm) callForeign() {
	m.inst(MOVST|W, ContextReg, Frame(abi.FrameContext))
	m.loadContext(codegen.Mem(ScratchReg, abi.FuncContext))
	m.callRecord()
	m.loadContext(Frame(abi.FrameContext))
}

// loadContext sets both pinned registers for the context that from holds.
func (m *Masm) loadContext(from Operand) {
	m.inst(MOV|W, ContextReg, from)
	m.inst(MOV|W, MemoryReg, inContext(abi.ContextMemoryBase))
}
