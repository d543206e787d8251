package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

func (c *Compiler) unary(op wasm.Op, result wasm.Kind) {
	if top := &c.stack[len(c.stack)-1]; op == wasm.I64ExtendI32U && top.where == inReg {
		top.kind = wasm.KindI64 // an i32 in a register is zero-extended already
		return
	}
	form := target.Form(op)
	a := c.popOperand(form.Flags & codegen.TakesMem)
	if form.Clobbers != 0 {
		c.clobber(form.Clobbers)
	}
	c.masm.Unary(op, c.pushResult(result), a)
}

func (c *Compiler) binary(op wasm.Op, result wasm.Kind) {
	form := target.Form(op)
	b := c.popOperand(form.Flags)
	a := c.popReg()
	preferred := a
	if form.Clobbers != 0 {
		c.clobber(form.Clobbers)
		preferred = form.Result
	}
	c.masm.Binary(op, c.pushOver(result, preferred), a, b)
}

func (c *Compiler) load(op wasm.Op, arg wasm.MemArg, result wasm.Kind) {
	offset, index := c.address(op, arg, 0), c.popRegOrImm()
	dst := c.pushResult(result)
	c.masm.Load(op, dst, c.masm.Heap(index, offset))
}

func (c *Compiler) store(op wasm.Op, arg wasm.MemArg) {
	offset, value := c.address(op, arg, 1), c.popRegOrImm()
	c.masm.Store(op, c.masm.Heap(c.popRegOrImm(), offset), value)
}

// address prepares the address at a depth in the stack, and returns the offset to add to it.
func (c *Compiler) address(op wasm.Op, arg wasm.MemArg, depth int) uint64 {
	if c.plainMemory {
		return arg.Offset
	}
	return uint64(c.lower.Address(arg, op.Info().Size, depth))
}

// condition is a comparison that has popped its inputs but has not been emitted,
// so that the instruction that uses it can take it from the flags.
type condition struct {
	op      wasm.Op // wasm.I32Eqz or wasm.I64Eqz for a test of a alone
	negated codegen.Cond
	a, b    codegen.Operand
}

func (t condition) not() condition {
	t.negated = t.negated.Not()
	return t
}

func (c *Compiler) comparison(op wasm.Op) condition {
	b := c.popOperand(codegen.TakesImm | codegen.TakesMem)
	return condition{op: op, b: b, a: codegen.R(c.popReg())}
}

// isZero pops the top entry to test it.
func (c *Compiler) isZero() condition {
	op := wasm.I64Eqz
	if c.stack[len(c.stack)-1].kind == wasm.KindI32 {
		op = wasm.I32Eqz
	}
	return condition{op: op, a: codegen.R(c.popReg())}
}

// test emits a condition; nothing that changes the flags may come before its use.
func (c *Compiler) test(t condition) codegen.Cond {
	if t.op.Class() == wasm.ClassEqz {
		return c.masm.CompareZero(t.op.Info().In[0], t.a) ^ t.negated
	}
	return c.masm.Compare(t.op, t.a, t.b) ^ t.negated
}

// consume hands a condition to the next instruction if that takes one, and
// otherwise pushes it as a value.
func (c *Compiler) consume(t condition) {
	for {
		switch c.reader.Peek() {
		case wasm.I32Eqz:
			c.reader.Unary(c.reader.Next())
			t = t.not()
		case wasm.BrIf:
			c.reader.Next()
			c.brIf(c.reader.BrIf(), t)
			return
		case wasm.If:
			c.reader.Next()
			c.ifArm(c.reader.If(), t)
			return
		case wasm.Select:
			c.reader.Skip(c.reader.Next())
			c.choose(t)
			return
		default:
			c.pushCondition(t)
			return
		}
	}
}

func (c *Compiler) pushCondition(t condition) {
	dst := c.pushResult(wasm.KindI32)
	c.masm.SetCond(c.test(t), dst)
}

func (c *Compiler) choose(t condition) {
	k := c.stack[len(c.stack)-1].kind
	ifFalse, ifTrue := c.popReg(), c.popReg()
	dst := c.pushOver(k, ifFalse)
	c.masm.Select(k, c.test(t), dst, ifTrue, ifFalse)
}
