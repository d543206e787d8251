package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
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
	if !c.module.Types[typeIndex].Final {
		c.lower.CallRef(c.lower.Callee(typeIndex, table))
		return
	}
	sig := c.passThroughReference(typeIndex)
	c.masm.CallIndirect(c.module.Layout.Tables[table], c.module.Layout.TypeID(typeIndex), sig)
	c.pushResults(sig)
}

// passThroughReference passes the arguments of a call whose callee is on top of them.
func (c *Compiler) passThroughReference(typeIndex uint32) *codegen.Signature {
	sig := &c.module.Signatures[typeIndex]
	c.popInto(codegen.R(target.IndirectIndexReg))
	c.passArguments(sig, target.AllRegs)
	return sig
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
	if clobbers == target.AllRegs {
		c.masm.DescribeCall(c.liveRefs(), c.handler)
	}
	c.masm.EmitMoves()
}

// stackMap is the references in the frame, kept up as the stack changes.
type stackMap struct {
	localRefs codegen.RefList
	// For each i below mapped, refs[i] adds those of the stack up to index i.
	mapped int
	refs   []codegen.RefList
}

// liveRefs puts the stack's references in their slots, and lists all of the frame's.
func (c *Compiler) liveRefs() codegen.RefList {
	list := c.localRefs
	if c.refs = c.refs[:c.mapped]; c.mapped > 0 {
		list = c.refs[c.mapped-1]
	}
	for ; c.mapped < len(c.stack); c.mapped++ {
		// A constant points to no object, and spilling it would fill its slot on this path only.
		if v := c.stack[c.mapped]; v.kind == wasm.KindRef && v.where != isConst {
			c.spill(c.mapped)
			list = c.masm.AddRef(c.slot(c.mapped).Disp, list)
		}
		c.refs = append(c.refs, list)
	}
	return list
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
