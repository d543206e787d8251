package arm64

import "github.com/wasmjit/wasmjit/wasm"

// vectorOps is ops for the operations on v128.
var vectorOps = [wasm.NumOps]operation{
	wasm.V128Load:  {enc: LDRQ},
	wasm.V128Store: {enc: STRQ},
}

// vectorImmediate loads a constant other than zero without the pool, and reports whether it could.
func (m *Masm) vectorImmediate(dst Reg, low, high uint64) bool {
	if low&high != ^uint64(0) {
		return false
	}
	m.onesVector(dst)
	return true
}
