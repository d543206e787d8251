package codegen

import (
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
