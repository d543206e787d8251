package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/wasm"
)

// value is an entry of the operand stack: from its lowest byte up, a source, a
// kind and marks, and in its upper half a number. It is one word so that it is
// pushed with one store, and a local is recognized with one comparison.
type value uint64

// source says where a value comes from. Those below codegen.NumRegs are registers
// that belong to the entry.
type source = uint8

const (
	// constant is the value's number, sign-extended. Other constants go straight to registers.
	constant source = codegen.NumRegs + iota
	// ownSlot belongs to the entry's place in the stack. Here and for a local, the
	// number is an offset in the frame.
	ownSlot
	// farLocal stands for all the locals for which there is no source left. They have no copies.
	farLocal
	firstLocal
	numSources = 256
)

// A mark on an entry speaks for those below it too, so popping needs no bookkeeping.
// Whoever makes it untrue of an entry must pop or unmark all those above.
const (
	// settled entries are constants or in their slots.
	settled value = 1 << (16 + iota)
	// mapped entries have their references listed in Compiler.refs.
	mapped
	marks = settled | mapped
)

func newValue(s source, k wasm.Kind, number int32) value {
	return value(s) | value(k)<<8 | value(number)<<32
}

func inRegister(k wasm.Kind, r codegen.Reg) value { return newValue(source(r), k, 0) }

func (v value) source() source  { return source(v) }
func (v value) kind() wasm.Kind { return wasm.Kind(v >> 8) }
func (v value) number() int32   { return int32(v >> 32) }

// owns returns the register that belongs to v, if any.
func (v value) owns() codegen.RegSet { return codegen.Reg(v.source()).Set() }
