package amd64

import (
	"encoding/binary"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// What code does for itself when codegen.Checks says so.

func (m *Masm) checkBounds(mac *codegen.Macro, index Reg) {
	if mac.Flags&codegen.SharedMemory != 0 {
		m.inst(MOV|W, ScratchReg, inContext(mac.Place.Offset+abi.MemoryEntryRecord))
		m.inst(MOV|W, ScratchReg, codegen.Mem(ScratchReg, abi.MemorySize))
		m.aluImm(SUB|W, reg(ScratchReg), int32(mac.N))
		m.inst(CMP|W, index, reg(ScratchReg))
	} else {
		m.inst(LEA|W, ScratchReg, codegen.Mem(index, int32(mac.N)))
		m.inst(CMP|W, ScratchReg, inContext(mac.Place.Offset+abi.MemoryEntrySize))
	}
	m.TrapIf(Greater, abi.TrapMemoryBounds)
}

func (m *Masm) charge(mac *codegen.Macro) {
	m.aluImm(SUB|W, reg(CountReg), int32(mac.N))
	if mac.Flags&codegen.TestsCount != 0 {
		m.Bind(m.branchRare(Less, rarePath{kind: rarePoll}))
	}
}

// checkStack sees that SP can move down by size. It returns the end of an
// instruction whose last four bytes are -size, unless size is small.
func (m *Masm) checkStack(size int32) (patch Label) {
	lowest := RSP
	if size > abi.MaxUncountedFrame {
		m.inst(LEA|W, ScratchReg, Outgoing(-size))
		lowest, patch = ScratchReg, m.here()
	}
	m.inst(CMP|W, lowest, inContext(abi.ContextStackLimit))
	m.TrapIf(Below, abi.TrapStackOverflow)
	return patch
}

// patchInt32 sets the last four bytes of the instruction that ends at l.
func (m *Masm) patchInt32(l Label, v int32) {
	binary.LittleEndian.PutUint32(m.Bytes()[m.LabelPC(l)-4:], uint32(v))
}

func (m *Masm) callBuiltin(b abi.Builtin) {
	m.AddReloc(codegen.BuiltinCallee(b))
	m.Put(directCall, directCallSize)
}
