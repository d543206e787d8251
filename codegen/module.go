package codegen

import (
	"errors"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// Module is what the compilers and the runtime work out once for all of a
// module's functions. It is never changed afterwards.
type Module struct {
	*wasm.Module
	Layout *abi.Layout
	// Signatures is indexed by type; only function types have one.
	Signatures []Signature
	Builtins   [abi.NumBuiltins]Signature
}

// NewModule prepares m for a machine's calling convention.
func NewModule(m *wasm.Module, c *Convention) *Module {
	mod := &Module{Module: m, Layout: abi.NewLayout(m), Signatures: make([]Signature, len(m.Types))}
	for i := range mod.Signatures {
		if t := m.Signature(uint32(i)); t != nil {
			mod.Signatures[i] = c.Signature(t)
		}
	}
	for b := range abi.NumBuiltins {
		t := b.Type()
		mod.Builtins[b] = c.Signature(&t)
	}
	return mod
}

// FuncSignature returns the signature of a function.
func (m *Module) FuncSignature(index uint32) *Signature { return &m.Signatures[m.Funcs[index].Type] }

// MaxFuncSize limits the machine code of one function.
const MaxFuncSize = 256 << 20

// ErrFuncTooLarge is the error for a function beyond MaxFuncSize.
var ErrFuncTooLarge = errors.New("machine code exceeds the limit of 256 MiB for a function")

// Emittable says why the valid function that r has read cannot be finished, if
// it cannot, once size bytes have been emitted for it.
func Emittable(r *wasm.Reader, size int) error {
	if r.Features != 0 {
		return &wasm.UnsupportedError{Features: r.Features}
	}
	if size > MaxFuncSize {
		return ErrFuncTooLarge
	}
	return nil
}
