// Package target binds the machine for which code is generated, with aliases
// and constants, so that the compilers call its macro-assembler directly and yet
// never name it.
//
// The API of this package may change.
package target

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/amd64"
	"github.com/wasmjit/wasmjit/wasm"
)

// Masm is the machine's macro-assembler.
type Masm = amd64.Masm

// The registers that a tier may allocate.
const (
	GeneralRegs = amd64.GeneralRegs
	VectorRegs  = amd64.VectorRegs
	AllRegs     = amd64.AllRegs
)

// Registers with a fixed job. Only IndirectIndexReg is allocatable.
const (
	ContextReg       = amd64.ContextReg
	MemoryReg        = amd64.MemoryReg
	ScratchReg       = amd64.ScratchReg
	IndirectIndexReg = amd64.IndirectIndexReg
)

// ELFMachine is the machine's number in an ELF header.
const ELFMachine = 62

var (
	// Convention lists the registers of arguments and results.
	Convention = amd64.Convention
	// MulHighForm is the form of Masm.MulHigh.
	MulHighForm = amd64.MulHighForm
)

// Form returns the operands that the emitter of op takes. It must not be changed.
func Form(op wasm.Op) *codegen.Form { return amd64.Form(op) }

// Frame returns the memory at an offset from the frame pointer.
func Frame(offset int32) codegen.Operand { return amd64.Frame(offset) }

// Outgoing returns the memory at an offset from the stack pointer.
func Outgoing(offset int32) codegen.Operand { return amd64.Outgoing(offset) }

// RegsOf returns the allocatable registers that can hold a kind of value.
func RegsOf(k wasm.Kind) codegen.RegSet {
	if codegen.UsesVector(k) {
		return VectorRegs
	}
	return GeneralRegs
}

// Usable returns the registers that a tier may allocate under the given checks.
func Usable(c codegen.Checks) codegen.RegSet {
	if c.Counts() {
		return AllRegs &^ amd64.CountReg.Set()
	}
	return AllRegs
}

// RegName returns the name of a register.
func RegName(r codegen.Reg) string { return amd64.RegName(r) }

// BuiltinClobbers returns the allocatable registers that a call of b destroys.
func BuiltinClobbers(b abi.Builtin) codegen.RegSet { return amd64.BuiltinClobbers(b) }

// LinkData points the instruction at code[offset:] to the counter or slot delta bytes from its own address.
func LinkData(code []byte, offset uint32, delta int64) { amd64.LinkData(code, offset, delta) }

// Link makes the call at code[offset:] go straight to the address delta bytes from its own.
func Link(code []byte, offset uint32, delta int64) { amd64.Link(code, offset, delta) }

// What an address can hold without the scratch register.
const (
	MaxHeapDisplacement = 1<<31 - 1
	MaxIndexShift       = 3
)

// Field returns the memory at an offset from an object, or from an address in one.
func Field(base codegen.Reg, offset int32) codegen.Operand { return amd64.Field(base, offset) }

// MacroClobbers returns the allocatable registers that a macro destroys.
func MacroClobbers(m *codegen.Macro) codegen.RegSet { return amd64.MacroClobbers(m) }
