// Package target binds the machine for which code is generated, with aliases
// and constants, so that the compilers call its macro-assembler directly and yet
// never name it. That is arm64 on arm64, and otherwise amd64. The build tag
// wasmjit_arm64 chooses arm64 on any host, where its code can be read but not run.
//
// The API of this package may change.
package target

import (
	"github.com/wasmjit/wasmjit/codegen"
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

// Usable returns the registers that a tier may allocate under the given checks.
func Usable(c codegen.Checks) codegen.RegSet {
	if c.Counts() {
		return AllRegs &^ countReg.Set()
	}
	return AllRegs
}
