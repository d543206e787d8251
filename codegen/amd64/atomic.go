package amd64

import (
	"math/bits"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

const lockPrefix = 0xf0

// atomicFamily is the distance between the opcodes of two atomic operations of one width.
const atomicFamily = wasm.I32AtomicRmwSub - wasm.I32AtomicRmwAdd

// sized gives, by the logarithm of an access's size, the load that extends it
// and what turns an instruction that writes 32 bits into one for it.
var sized = [...]struct{ load, flip Enc }{{MOVZX8, 1 | byteReg | byteRM}, {MOVZX16, p66}, {MOV, 0}, {MOV | W, W}}

// atomic emits an atomic access other than a wait or notify. Under x86's ordering
// a plain load is sequentially consistent, given that every write is locked.
func (m *Masm) atomic(op wasm.Op, dst Reg, in [3]Reg, offset uint64) {
	size := op.Info().Size
	s := sized[bits.TrailingZeros8(size)]
	at, faulting := codegen.Mem(ScratchReg, 0), codegen.Field(ScratchReg, 0)
	heap := m.Heap(reg(in[0]), offset)
	heap.Mode = codegen.ModeMem
	m.inst(LEA|W, ScratchReg, heap)
	if size > 1 {
		m.inst1Imm(TEST8I, reg(ScratchReg), int32(size-1))
		m.TrapIf(NotEqual, abi.TrapUnaligned)
	}
	locked := func(e Enc, r Reg) {
		m.AddSite(abi.TrapMemoryBounds)
		m.Put(lockPrefix, 1)
		m.inst(e^s.flip, r, at)
	}
	switch family := op - (op-wasm.I32AtomicLoad)%atomicFamily; family {
	case wasm.I32AtomicLoad:
		m.inst(s.load, dst, faulting)
		return
	case wasm.I32AtomicStore, wasm.I32AtomicRmwXchg:
		m.moveGeneral(W, RAX, in[1])
		m.inst(XCHG^s.flip, RAX, faulting)
	case wasm.I32AtomicRmwAdd, wasm.I32AtomicRmwSub:
		if m.moveGeneral(W, RAX, in[1]); family == wasm.I32AtomicRmwSub {
			m.inst1(NEG|W, reg(RAX))
		}
		locked(XADD, RAX)
	case wasm.I32AtomicRmwCmpxchg:
		m.inst(VMOVD|W, vtemp, reg(in[2]))
		m.moveGeneral(W, RAX, in[1])
		m.inst(VMOVDST|W, vtemp, reg(RCX))
		locked(CMPXCHG, RCX)
	default:
		m.moveGeneral(W, RCX, in[1])
		m.inst(s.load, RAX, faulting)
		retry := m.here()
		m.moveGeneral(W, RDX, RAX)
		m.inst([...]Enc{AND, OR, XOR}[(family-wasm.I32AtomicRmwAnd)/atomicFamily]|W, RDX, reg(RCX))
		locked(CMPXCHG, RDX)
		m.Branch(NotEqual, retry)
	}
	if dst != codegen.NoReg {
		m.inst(s.load, dst, reg(RAX))
	}
}
