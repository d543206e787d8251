// Package target binds the machine for which code is generated, with aliases
// and constants, so that the compilers call its macro-assembler directly and yet
// never name it. That is arm64 on arm64, and otherwise amd64. The build tag
// wasmjit_arm64 chooses arm64 on any host, where its code can be read but not run.
//
// The API of this package may change.
package target

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// AllRegs is the registers that a tier may allocate.
const AllRegs = GeneralRegs | VectorRegs

// RegsOf returns the allocatable registers that can hold a kind of value.
func RegsOf(k wasm.Kind) codegen.RegSet {
	if codegen.UsesVector(k) {
		return VectorRegs
	}
	return GeneralRegs
}

// Usable returns the registers that a tier may allocate in a module.
func Usable(m *codegen.Module) codegen.RegSet {
	regs := AllRegs
	if m.Checks.Counts() {
		regs &^= countReg.Set()
	}
	if m.Layout.PinsGlobal {
		regs &^= globalReg.Set()
	}
	return regs
}

// GetGlobal reads the global at p.
func GetGlobal(m *Masm, k wasm.Kind, dst codegen.Reg, p abi.Place) {
	if p.IsPinned() {
		m.MoveReg(k, dst, globalReg)
	} else {
		m.LoadGlobal(k, dst, p)
	}
}

// SetGlobal writes a register or an immediate to the global at p.
func SetGlobal(m *Masm, k wasm.Kind, p abi.Place, value codegen.Operand) {
	src := value.Reg
	switch {
	case p.IsPinned() && value.IsReg():
		m.MoveReg(k, globalReg, src)
		src = globalReg
	case p.IsPinned():
		m.LoadConst(k, globalReg, uint64(value.Disp))
		src = globalReg
	case !value.IsReg():
		m.Move(k, m.At(p), value)
		return
	}
	m.StoreGlobal(k, p, src)
}
