package arm64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// What code does for itself when codegen.Checks says so.

func (m *Masm) checkBounds(mac *codegen.Macro, index Reg) {
	const end = ScratchReg
	m.sum(end, codegen.Mem(index, int32(mac.N)))
	if mac.Flags&codegen.SharedMemory != 0 {
		m.access(LDRX, temp, inContext(mac.Place.Offset+abi.MemoryEntryRecord))
		m.compareWith(wasm.KindI64, end, codegen.Mem(temp, abi.MemorySize))
	} else {
		m.inst3(SUBS|X, ZR, end, m.contextWord(mac.Place.Offset+abi.MemoryEntrySize))
	}
	m.TrapIf(Greater, abi.TrapMemoryBounds)
}

func (m *Masm) charge(mac *codegen.Macro) {
	m.addImm(SUBS|X, CountReg, CountReg, int64(int32(mac.N)))
	if mac.Flags&codegen.TestsCount != 0 {
		m.Bind(m.branchRare(Less, rarePath{kind: rarePoll}))
	}
}

// checkStack sees that SP can move down by size.
func (m *Masm) checkStack(size int32) {
	lowest := SP
	if size > abi.MaxUncountedFrame {
		lowest = temp2
		m.sum(lowest, Outgoing(-size))
	}
	m.access(LDRX, temp, inContext(abi.ContextStackLimit))
	m.inst3(SUBS|X|uxtx, ZR, lowest, temp)
	m.TrapIf(Below, abi.TrapStackOverflow)
}
