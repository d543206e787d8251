package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// primitives is the compiler as a lower.Tier.
type primitives struct{ c *Compiler }

// step starts a primitive, whose inputs are its own.
func (p primitives) step() *Compiler {
	p.c.locked = 0
	return p.c
}

func (p primitives) Pick(depth int) {
	c := p.step()
	i := len(c.stack) - 1 - depth
	switch v := c.stack[i]; v.where {
	case isConst:
		c.pushConst(v.kind, v.n)
	case isLocal:
		c.pushLocal(uint32(v.n))
	default:
		dst := c.pushResult(v.kind) // which may spill the original
		c.masm.Move(v.kind, codegen.R(dst), c.operand(c.stack[i], i))
	}
}

func (p primitives) Put(depth int) {
	c := p.step()
	i := len(c.stack) - 1 - depth
	top := c.pop()
	r := c.toReg(top)
	c.forget(r.Set())
	c.release(c.stack[i])
	c.stack[i] = value{where: inReg, kind: top.kind, reg: r}
	c.busy |= r.Set()
	c.entry[r], c.settled, c.mapped = uint32(i), min(c.settled, i), min(c.mapped, i)
}

func (p primitives) Drop() { p.step().pop() }

func (p primitives) Const(k wasm.Kind, bits uint64) {
	if k == wasm.KindI32 {
		bits = uint64(int32(bits))
	}
	p.c.pushConst(k, int64(bits))
}

func (p primitives) Apply(op wasm.Op) {
	switch c := p.step(); op.Class() {
	case wasm.ClassUnary:
		c.unary(op, op.Info().Out)
	case wasm.ClassBinary:
		c.binary(op, op.Info().Out)
	case wasm.ClassCompare:
		c.pushCondition(c.comparison(op))
	case wasm.ClassRefEq:
		c.pushCondition(c.comparison(wasm.I64Eq))
	default:
		c.pushCondition(c.isZero())
	}
}

func (p primitives) Macro(m codegen.Macro) {
	c, in, dst := p.step(), [3]codegen.Reg{}, codegen.NoReg
	for i := int(m.Inputs) - 1; i >= 0; i-- {
		in[i] = c.popReg()
	}
	c.clobber(target.MacroClobbers(&m))
	if m.Result != wasm.KindNone {
		dst = c.pushResult(m.Result)
	}
	c.masm.Macro(&m, dst, in)
}

func (p primitives) LoadField(op wasm.Op, result wasm.Kind, offset int32) {
	c := p.step()
	base := c.popReg()
	c.masm.Load(op, c.pushResult(result), codegen.Field(base, offset))
}

func (p primitives) StoreField(op wasm.Op, offset int32) {
	c := p.step()
	value := c.popRegOrImm()
	c.masm.Store(op, codegen.Field(c.popReg(), offset), value)
}

func (p primitives) CallBuiltin(b abi.Builtin, result wasm.Kind) {
	c := p.step()
	sig := &c.module.Builtins[b]
	c.passArguments(sig, target.BuiltinClobbers(b))
	c.masm.Call(codegen.BuiltinCallee(b), sig)
	if result != wasm.KindNone {
		c.pushReg(result, sig.Results[0].Reg)
	}
}

func (p primitives) CallRef(typeIndex uint32) {
	c := p.step()
	sig := c.passThroughReference(typeIndex)
	c.masm.CallRef(sig, nil)
	c.pushResults(sig)
}

func (p primitives) TailCall(index uint32) {
	c := p.step()
	sig := c.module.FuncSignature(index)
	c.passArguments(sig, 0)
	c.masm.TailCall(index, c.sig, sig)
	c.dead = true
}

func (p primitives) TailCallRef(typeIndex uint32) {
	c := p.step()
	c.masm.TailCallRef(c.sig, c.passThroughReference(typeIndex))
	c.dead = true
}

func (p primitives) If(t *wasm.FuncType, _ bool) { p.step().ifArm(t, p.c.isZero().not()) }
func (p primitives) End()                        { p.step().end() }
func (p primitives) BrIf(depth uint32)           { p.step().brIf(depth, p.c.isZero().not()) }

func (p primitives) Br(depth uint32) {
	p.step().jump(p.c.control(depth))
	p.c.dead = true
}

func (p primitives) Unreachable() {
	p.c.masm.Trap(abi.TrapUnreachable)
	p.c.dead = true
}

func (p primitives) Overgrown() bool { return p.c.masm.Size() > codegen.MaxFuncSize }
