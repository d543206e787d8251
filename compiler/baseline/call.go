package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

func (c *Compiler) call(index uint32) {
	sig := c.module.FuncSignature(index)
	c.passArguments(sig, target.AllRegs)
	target.CallFunc(c.masm, c.module, index)
	c.pushResults(sig)
}

func (c *Compiler) callIndirect(typeIndex, table uint32) {
	sig := &c.module.Signatures[typeIndex]
	c.popInto(codegen.R(target.IndirectIndexReg))
	c.passArguments(sig, target.AllRegs)
	c.masm.CallIndirect(c.module.Layout.Tables[table], c.module.Layout.TypeID(typeIndex), sig)
	c.pushResults(sig)
}

func (c *Compiler) callBuiltin(call abi.BuiltinCall) {
	for _, imm := range call.Immediates[:call.Count] {
		c.pushConst(wasm.KindI32, int64(imm))
	}
	sig := &c.module.Builtins[call.Builtin]
	c.passArguments(sig, target.BuiltinClobbers(call.Builtin))
	c.masm.Call(codegen.BuiltinCallee(call.Builtin), sig)
	c.pushResults(sig)
}

// popInto pops the top entry as part of a parallel move.
func (c *Compiler) popInto(dst codegen.Operand) {
	v := c.pop()
	c.masm.AddMove(v.kind, dst, c.operand(v, len(c.stack)))
}

func (c *Compiler) passArguments(sig *codegen.Signature, clobbers codegen.RegSet) {
	c.outgoingBytes = max(c.outgoingBytes, sig.StackBytes)
	for i := len(sig.Params) - 1; i >= 0; i-- {
		c.popInto(target.InCaller(sig.Params[i]))
	}
	c.clobber(clobbers)
	c.masm.EmitMoves()
}

func (c *Compiler) pushResults(sig *codegen.Signature) {
	for _, p := range sig.Results {
		if p.Reg != codegen.NoReg {
			c.pushReg(p.Kind, p.Reg)
			continue
		}
		c.masm.Move(p.Kind, c.slot(len(c.stack)), target.InCaller(p))
		c.stack = append(c.stack, value{where: inSlot, kind: p.Kind})
	}
}

func (c *Compiler) ret() {
	for i := len(c.sig.Results) - 1; i >= 0; i-- {
		c.popInto(target.InCallee(c.sig.Results[i]))
	}
	c.masm.EmitMoves()
	c.masm.Return(c.sig.ParamBytes)
}
