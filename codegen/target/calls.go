package target

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// InCaller returns the place of an argument or result as the caller sees it.
func InCaller(p codegen.Passing) codegen.Operand {
	if p.Reg != codegen.NoReg {
		return codegen.R(p.Reg)
	}
	return Outgoing(p.Offset)
}

// InCallee returns the place of an argument or result as the callee sees it.
func InCallee(p codegen.Passing) codegen.Operand {
	if p.Reg != codegen.NoReg {
		return codegen.R(p.Reg)
	}
	return Frame(abi.FrameIncoming + p.Offset)
}

// CallFunc emits the call of a module's function, imported or not.
func CallFunc(masm *Masm, m *codegen.Module, index uint32) {
	if index < m.ImportedFuncs {
		masm.CallImport(m.Layout.Funcs[index], m.FuncSignature(index))
	} else {
		masm.Call(codegen.FuncCallee(index), m.FuncSignature(index))
	}
}
