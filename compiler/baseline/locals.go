package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

type local struct {
	home   int32 // from the frame pointer
	pushed int32 // stack entries that stand for it
	kind   wasm.Kind
	reg    codegen.Reg // holds a copy, or NoReg
}

// placeLocals gives every local its home and its first value.
func (c *Compiler) placeLocals() {
	homes := c.sig.Homes()
	c.locals = c.locals[:0]
	for i, p := range c.sig.Params {
		c.locals = append(c.locals, local{home: homes.Next(p.Kind), kind: p.Kind, reg: codegen.NoReg})
		if p.Reg != codegen.NoReg {
			c.masm.Move(p.Kind, target.Frame(c.locals[i].home), codegen.R(p.Reg))
			c.remember(uint16(i), p.Reg)
		}
	}
	paramBytes := homes.Bytes
	for _, t := range c.reader.Locals[len(c.sig.Params):] {
		c.locals = append(c.locals, local{home: homes.Next(t.Kind()), kind: t.Kind(), reg: codegen.NoReg})
	}
	for i := range c.locals {
		if l := &c.locals[i]; l.kind == wasm.KindRef {
			c.localRefs = c.masm.GrowRefs(l.home, c.localRefs)
		}
	}
	c.localBytes = homes.Bytes
	c.masm.ZeroFrame(-homes.Bytes, homes.Bytes-paramBytes)
}

func (c *Compiler) setLocal(index uint32) {
	l := &c.locals[index]
	src := c.popRegOrImm()
	if l.pushed > 0 {
		c.detach(index)
	}
	if l.reg != codegen.NoReg {
		c.copied &^= l.reg.Set()
		l.reg = codegen.NoReg
	}
	c.masm.Move(l.kind, target.Frame(l.home), src)
	if src.IsReg() {
		// The newer local is the likelier to be read next.
		c.forget(src.Reg.Set())
		c.remember(uint16(index), src.Reg)
	} else if index == c.dispatch.selector && c.reader.Peek() == wasm.Br {
		c.dispatch.selected, c.dispatch.known = uint32(src.Disp), true
	}
}

// maxSearch bounds the search for the entries that stand for a local.
const maxSearch = 16

// detach gives the stack's entries for a local their own copies of its value.
func (c *Compiler) detach(index uint32) {
	if len(c.stack)-c.settled > maxSearch {
		c.settle(0)
		return
	}
	l := &c.locals[index]
	for i := len(c.stack) - 1; l.pushed > 0; i-- {
		v := &c.stack[i]
		if v.where != isLocal || v.n != int64(index) {
			continue
		}
		r := l.reg
		if r == codegen.NoReg || c.locked.Has(r) {
			c.spill(i)
			continue
		}
		c.forget(r.Set())
		c.busy |= r.Set()
		c.entry[r] = uint32(i)
		v.where, v.reg = inReg, r
		l.pushed--
	}
}

func (c *Compiler) globalGet(index uint32) {
	k := c.module.Globals[index].Type.Kind()
	dst := c.pushResult(k)
	c.masm.Move(k, codegen.R(dst), c.masm.At(c.module.Layout.Globals[index]))
}

func (c *Compiler) globalSet(index uint32) {
	src := c.popRegOrImm()
	c.masm.Move(c.module.Globals[index].Type.Kind(), c.masm.At(c.module.Layout.Globals[index]), src)
}
