package lower

import (
	"math"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// Address turns the address at a depth in the stack into an index that can be
// added to the first memory's base, and returns the offset that remains.
//
// Every memory is followed by a guard that covers any 32-bit offset from its
// limit, and is unmapped between its size and that limit. So a 32-bit address
// needs no check, and a 64-bit one only a comparison with a constant.
func (l *Lowering) Address(arg wasm.MemArg, depth int) uint32 {
	place := l.Module.Layout.Memory(arg.Memory)
	if l.Module.Memories[arg.Memory].Is64 {
		if arg.Offset > math.MaxUint32 {
			l.addOffset(arg.Offset, depth)
			arg.Offset = 0
		}
		l.bound(place, depth)
	}
	if arg.Memory != 0 {
		l.Pick(depth)
		l.macro(codegen.MacroRebase, 1, wasm.KindI64, place)
		l.Put(depth + 1)
	}
	return uint32(arg.Offset)
}

func (l *Lowering) addOffset(offset uint64, depth int) {
	l.Pick(depth)
	l.Macro(codegen.Macro{Op: codegen.MacroAddOffset, Inputs: 1, Result: wasm.KindI64, N: offset})
	l.Put(depth + 1)
}

func (l *Lowering) bound(memory abi.Place, depth int) {
	l.Pick(depth)
	l.macro(codegen.MacroBound, 1, wasm.KindNone, memory)
}

func (l *Lowering) memory(op wasm.Op) {
	r, memories := l.Reader, l.Module.Memories
	switch op {
	case wasm.MemorySize:
		memory := r.MemorySize()
		l.macro(codegen.MacroMemorySize, 0, memories[memory].AddressType().Kind(), l.Module.Layout.Memory(memory))
	case wasm.MemoryGrow:
		memory := r.MemoryGrow()
		l.builtin(abi.MemoryGrow, memories[memory].AddressType().Kind(), memory)
	case wasm.MemoryFill:
		if memory := r.MemoryFill(); memory != 0 {
			l.builtin(abi.MemoryFillAny, wasm.KindNone, memory)
		} else {
			l.bulk(abi.MemoryFill, 2, 0)
		}
	case wasm.MemoryCopy:
		if to, from := r.MemoryCopy(); to|from != 0 {
			l.builtin(abi.MemoryCopyAny, wasm.KindNone, to, from)
		} else {
			l.bulk(abi.MemoryCopy, 2, 1, 0)
		}
	case wasm.MemoryInit:
		segment, memory := r.MemoryInit()
		l.builtin(abi.MemoryInit, wasm.KindNone, segment, memory)
	case wasm.DataDrop:
		l.builtin(abi.DataDrop, wasm.KindNone, r.DataDrop())
	case wasm.AtomicFence:
		r.AtomicFence()
		l.Macro(codegen.Macro{Op: codegen.MacroFence})
	default:
		l.atomic(op, r.Atomic(op))
	}
}

// bulk calls a builtin for the first memory, whose sizes and addresses lie at the given depths.
func (l *Lowering) bulk(b abi.Builtin, depths ...int) {
	for i := 0; i < len(depths) && l.Module.Memories[0].Is64; i++ {
		l.bound(l.Module.Layout.Memory(0), depths[i])
	}
	l.CallBuiltin(b, wasm.KindNone)
}

func (l *Lowering) atomic(op wasm.Op, arg wasm.MemArg) {
	info := op.Info()
	depth := info.Arity() - 1
	switch op {
	case wasm.MemoryAtomicNotify:
		l.addOffset(arg.Offset, depth)
		l.builtin(abi.Notify, wasm.KindI32, arg.Memory)
	case wasm.MemoryAtomicWait32, wasm.MemoryAtomicWait64:
		l.addOffset(arg.Offset, depth)
		l.builtin(abi.Wait, wasm.KindI32, uint32(info.Size), arg.Memory)
	default:
		offset := l.Address(arg, depth)
		l.Macro(codegen.Macro{Op: codegen.MacroAtomic, Inputs: uint8(depth + 1), Result: info.Out, Wasm: op, N: uint64(offset)})
	}
}
