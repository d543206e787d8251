package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// value is an entry of the operand stack.
type value struct {
	where where
	kind  wasm.Kind
	reg   codegen.Reg // inReg
	n     int64       // the bits of a constant, or the index of a local
}

type where uint8

const (
	inSlot  where = iota // the slot that belongs to its place in the stack
	isConst              // an i32 is sign-extended
	inReg
	isLocal // the local has not been set since it was pushed
)

// slotSize fits every kind, so that a slot's offset follows from its index.
const slotSize = 16

// slot returns the frame slot of stack index i.
func (c *Compiler) slot(i int) codegen.Operand {
	c.slotCount = max(c.slotCount, i+1)
	return target.Frame(-c.localBytes - int32(i+1)*slotSize)
}

func (c *Compiler) pushConst(k wasm.Kind, bits int64) {
	c.stack = append(c.stack, value{where: isConst, kind: k, n: bits})
}

func (c *Compiler) pushLocal(index uint32) {
	l := &c.locals[index]
	l.pushed++
	c.stack = append(c.stack, value{where: isLocal, kind: l.kind, n: int64(index)})
}

// pushReg pushes the value in a free register.
func (c *Compiler) pushReg(k wasm.Kind, r codegen.Reg) {
	c.busy |= r.Set()
	c.entry[r%codegen.NumRegs] = uint32(len(c.stack))
	c.stack = append(c.stack, value{where: inReg, kind: k, reg: r})
}

// pushResult pushes a register for the result of the current instruction, whose
// inputs must all have been popped: it may be the register of any of them.
func (c *Compiler) pushResult(k wasm.Kind) codegen.Reg {
	free := c.regsOf(k) &^ (c.busy | c.copied)
	if free == 0 {
		free = c.evict(c.regsOf(k))
	}
	c.pushReg(k, free.First())
	return free.First()
}

// pushOver is pushResult with a preference for register r.
func (c *Compiler) pushOver(k wasm.Kind, r codegen.Reg) codegen.Reg {
	if !(c.regsOf(k) &^ (c.busy | c.copied)).Has(r) {
		return c.pushResult(k)
	}
	c.pushReg(k, r)
	return r
}

// pushSlots pushes values that an edge has left in their slots.
func (c *Compiler) pushSlots(types []wasm.ValType) {
	for _, t := range types {
		c.stack = append(c.stack, value{where: inSlot, kind: t.Kind()})
	}
}

// pop removes the top entry. Its register, if any, stays locked until the next instruction.
func (c *Compiler) pop() value {
	top := len(c.stack) - 1
	v := c.stack[top]
	c.stack, c.settled, c.mapped = c.stack[:top], min(c.settled, top), min(c.mapped, top)
	c.release(v)
	return v
}

// release gives up what an entry holds.
func (c *Compiler) release(v value) {
	switch v.where {
	case inReg:
		c.busy &^= v.reg.Set()
		c.locked |= v.reg.Set()
	case isLocal:
		c.locals[v.n].pushed--
	}
}

func (c *Compiler) popTo(height int) {
	for len(c.stack) > height {
		c.pop()
	}
}

// operand says where v, the entry of stack index i, can be read.
func (c *Compiler) operand(v value, i int) codegen.Operand {
	switch v.where {
	case inReg:
		return codegen.R(v.reg)
	case isLocal:
		l := &c.locals[v.n]
		if l.reg != codegen.NoReg {
			return codegen.R(l.reg)
		}
		return target.Frame(l.home)
	case isConst:
		return c.masm.Const(v.kind, uint64(v.n))
	}
	return c.slot(i)
}

// toReg puts the entry just popped in a register, which must not be changed.
func (c *Compiler) toReg(v value) codegen.Reg {
	switch v.where {
	case inReg:
		return v.reg
	case isLocal:
		if r := c.locals[v.n].reg; r != codegen.NoReg {
			c.locked |= r.Set()
			return r
		}
	}
	r := c.allocate(v.kind)
	c.masm.Move(v.kind, codegen.R(r), c.operand(v, len(c.stack)))
	if v.where == isLocal {
		c.remember(uint16(v.n), r)
	}
	return r
}

func (c *Compiler) popReg() codegen.Reg { return c.toReg(c.pop()) }

// popRegOrImm pops the top entry as an immediate if it is a small integer.
func (c *Compiler) popRegOrImm() codegen.Operand { return c.popOperand(codegen.TakesImm) }

// popOperand pops the top entry in whichever allowed mode needs no instruction.
func (c *Compiler) popOperand(allowed codegen.FormFlags) codegen.Operand {
	v := c.pop()
	switch v.where {
	case isConst:
		if allowed&codegen.TakesImm != 0 && v.n == int64(int32(v.n)) && !codegen.UsesVector(v.kind) {
			return codegen.Imm(int32(v.n))
		}
	case inSlot, isLocal:
		if allowed&codegen.TakesMem != 0 {
			if o := c.operand(v, len(c.stack)); o.InMemory() {
				return o
			}
		}
	}
	return codegen.R(c.toReg(v))
}

// spill moves the entry of stack index i to its slot.
func (c *Compiler) spill(i int) {
	v := &c.stack[i]
	if v.where == inSlot {
		return
	}
	c.masm.Move(v.kind, c.slot(i), c.operand(*v, i))
	switch v.where {
	case inReg:
		c.busy &^= v.reg.Set()
	case isLocal:
		c.locals[v.n].pushed--
	case isConst:
		c.mapped = min(c.mapped, i) // a branch to a loop may put an object there
	}
	v.where = inSlot
}

// settle makes the stack independent of registers and locals, so that it is the
// same on every path through a block. The top n entries go to their slots even
// if they are constants.
func (c *Compiler) settle(n int) {
	top := len(c.stack) - n
	for i := min(c.settled, top); i < len(c.stack); i++ {
		if i >= top || c.stack[i].where != isConst {
			c.spill(i)
		}
	}
	c.settled = len(c.stack)
}
