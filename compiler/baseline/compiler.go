// Package baseline compiles a function in one pass, from its bytes to machine
// code, while validating it.
//
// The operand stack exists only at compile time: an entry is a constant, an
// unread local, a register or a frame slot. Every local has a home in the frame
// that is always up to date, and a register may hold a copy of it. So an edge
// between blocks only has to put the values it carries in their slots, and a
// join keeps the copies on which all its edges agree.
//
// Time is linear in the function, and nothing is allocated once the compiler's
// slices have grown. The API of this package may change.
package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/compiler/fuel"
	"github.com/wasmjit/wasmjit/compiler/lower"
	"github.com/wasmjit/wasmjit/wasm"
)

// Compiler compiles the functions of one module, one at a time, into one assembler.
type Compiler struct {
	// Counting makes the code count its calls and loop turns, and ask for a
	// better tier when its counter runs out.
	Counting bool

	module *codegen.Module
	masm   *target.Masm
	reader wasm.Reader
	lower  lower.Lowering

	meter fuel.Meter

	plainMemory bool
	usable      codegen.RegSet

	index     uint32
	sig       *codegen.Signature
	bodyStart uint32

	registers
	stack   []value
	settled int // entries below this index are constants or in their slots
	stackMap
	handler  codegen.Label // of the innermost try_table
	locals   []local
	controls []control
	saved    []savedCopy
	dead     bool // no path reaches the current instruction

	localBytes    int32 // from the frame pointer to the first stack slot
	slotCount     int
	outgoingBytes int32

	lastLoop loopHead
	dispatch dispatch
	hotPaths []hotPath

	tableLabels []codegen.Label
	tableStubs  []uint32
}

// New returns a compiler that appends to the batch of masm.
func New(m *codegen.Module, masm *target.Masm) *Compiler {
	c := &Compiler{module: m, masm: masm, plainMemory: m.PlainMemory(), usable: target.Usable(m.Checks)}
	c.lower = lower.Lowering{Tier: primitives{c}, Module: m, Reader: &c.reader}
	return c
}

// InterruptWith lets a function stop Compile, as wasm.Reader.Interrupt does.
func (c *Compiler) InterruptWith(interrupt func() error) {
	c.reader.Interrupt = interrupt
	c.meter.InterruptWith(interrupt)
}

// Compile validates one function and appends it to the batch.
func (c *Compiler) Compile(index uint32) error {
	if err := c.meter.Prepare(c.module, index); err != nil {
		return err
	}
	c.masm.Relax, c.masm.TailCalls, c.masm.Checks = false, c.module.TailCalls, c.module.Checks
	c.masm.Begin()
	err := c.function(index)
	if err == nil {
		err = c.module.Emittable(&c.reader, c.masm.Size())
	}
	if err != nil {
		c.masm.Abandon()
		return err
	}
	c.masm.Finish(index, codegen.BaselineFunc)
	return nil
}

// Explain compiles a function and says which instruction each piece of its code came from.
func (c *Compiler) Explain(index uint32) (codegen.Listing, error) {
	defer func(kept bool) { c.masm.KeepPositions = kept }(c.masm.KeepPositions)
	c.masm.KeepPositions = true
	if err := c.Compile(index); err != nil {
		return nil, err
	}
	listing := codegen.Listing{{Text: "prologue"}}
	for _, mark := range c.masm.Marks() {
		listing = listing.Add(codegen.Line{PC: mark.PC, Pos: mark.ID, Text: c.module.InstructionText(c.bodyStart + mark.ID)})
	}
	return listing, nil
}

func (c *Compiler) function(index uint32) (err error) {
	defer c.reader.Catch(&err)
	c.reader.Reset(c.module.Module, index)
	c.index, c.sig, c.bodyStart = index, c.module.FuncSignature(index), c.module.Funcs[index].Start
	c.busy, c.copied, c.locked, c.evicted = 0, 0, 0, 0
	c.stack, c.settled, c.controls, c.dead = c.stack[:0], 0, c.controls[:0], false
	c.saved, c.slotCount, c.outgoingBytes = c.saved[:0], 0, 0
	c.mapped, c.localRefs, c.handler = 0, 0, codegen.NoLabel
	c.lastLoop, c.dispatch = loopHead{}, dispatch{cases: c.dispatch.cases}

	c.masm.Pos = 0
	c.masm.OpenPrologue()
	c.placeLocals()
	c.hotPaths = c.hotPaths[:0]
	c.count(false)
	c.open(c.module.FuncType(index)).height = 0 // the parameters are not on the stack
	if !c.body() {
		c.reader.SkipRest()
	}
	c.emitHotPaths()
	c.masm.ClosePrologue(abi.AlignFrame(c.localBytes + int32(c.slotCount)*slotSize + c.outgoingBytes))
	return nil
}

// locate attributes the code that follows to the opcode just read.
func (c *Compiler) locate() {
	c.masm.Pos = c.reader.Offset() - c.bodyStart
	c.locked = 0
	if c.masm.KeepPositions {
		c.masm.Mark(c.masm.Pos)
	}
}

func (c *Compiler) pay() {
	if charge, due := c.meter.Due(c.masm.Pos); due && !c.dead {
		c.lower.Charge(charge)
	}
}

// body compiles instructions until the function ends, and reports false if it
// had to give up before that.
func (c *Compiler) body() bool {
	r := &c.reader
	for {
		// Half of all instructions are these two, which emit nothing.
		op := r.Next()
		if op == wasm.LocalGet {
			c.pushLocal(r.LocalGet())
			continue
		}
		if op == wasm.I32Const {
			c.pushConst(wasm.KindI32, int64(r.I32Const()))
			continue
		}
		if c.locate(); c.masm.Pos >= c.meter.NextAt {
			c.pay()
		}
		info := op.Info()
		// A chain in order of frequency beats a jump table, as in the reader.
		switch class := info.Class; {
		case class == wasm.ClassBinary:
			r.Binary(op)
			c.binary(op, info.Out)
		case op == wasm.LocalSet:
			c.setLocal(r.LocalSet())
		case class == wasm.ClassLoad:
			c.load(op, r.Load(op), info.Out)
		case op == wasm.LocalTee:
			index := r.LocalTee()
			c.setLocal(index)
			c.pushLocal(index)
		case class == wasm.ClassStore:
			c.store(op, r.Store(op))
		case op == wasm.End:
			r.End()
			if len(c.controls) == 1 {
				c.endFunction()
				return true
			}
			if c.end(); c.dead {
				r.SkipDead()
			}
		case op == wasm.Block:
			c.block(r.Block())
		case class == wasm.ClassUnary:
			r.Unary(op)
			c.unary(op, info.Out)
		case op == wasm.I64Const:
			c.pushConst(wasm.KindI64, r.I64Const())
		case op == wasm.Call:
			c.call(r.Call())
		case class == wasm.ClassCompare:
			r.Binary(op)
			c.consume(c.comparison(op))
		case class == wasm.ClassEqz:
			r.Unary(op)
			c.consume(c.isZero())
		case op == wasm.BrIf:
			c.brIf(r.BrIf(), c.isZero().not())
		case op == wasm.Br:
			c.br(r.Br())
		case op == wasm.GlobalGet:
			c.globalGet(r.GlobalGet())
		case op == wasm.GlobalSet:
			c.globalSet(r.GlobalSet())
		case op == wasm.If:
			c.ifArm(r.If(), c.isZero().not())
		case op != wasm.Nop:
			c.rare(op)
		}
		if c.masm.Size() > codegen.MaxFuncSize {
			return false
		}
	}
}

// rare compiles the instructions that are kept out of body to leave it small.
func (c *Compiler) rare(op wasm.Op) {
	r := &c.reader
	switch op.Class() {
	case wasm.ClassDrop:
		r.Drop()
		c.pop()
	case wasm.ClassLoop:
		c.loop(r.Loop())
	case wasm.ClassSelect, wasm.ClassSelectTyped:
		r.Skip(op)
		c.choose(c.isZero().not())
	case wasm.ClassElse:
		r.Else()
		c.elseArm()
	case wasm.ClassBrTable:
		c.brTable(r.BrTable())
	case wasm.ClassReturn:
		r.Return()
		c.ret()
		c.skipDead()
	case wasm.ClassUnreachable:
		r.Unreachable()
		c.lower.Unreachable()
		r.SkipDead()
	case wasm.ClassCallIndirect:
		c.callIndirect(r.CallIndirect())
	case wasm.ClassF32Const:
		c.pushConst(wasm.KindF32, int64(r.F32Const()))
	case wasm.ClassF64Const:
		c.pushConst(wasm.KindF64, int64(r.F64Const()))
	case wasm.ClassV128Const:
		c.masm.Move(wasm.KindV128, codegen.R(c.pushResult(wasm.KindV128)), c.masm.VectorConst(r.V128Const()))
	case wasm.ClassTernary:
		r.Ternary(op)
		z, y, x := c.popReg(), c.popReg(), c.popReg()
		c.masm.Ternary(op, c.pushResult(wasm.KindV128), x, y, z)
	case wasm.ClassExtractLane:
		lane, vector := r.ExtractLane(op), c.popReg()
		c.masm.ExtractLane(op, c.pushResult(op.Info().Out), vector, lane)
	case wasm.ClassReplaceLane:
		lane, scalar, vector := r.ReplaceLane(op), c.popReg(), c.popReg()
		c.masm.ReplaceLane(op, c.pushResult(wasm.KindV128), vector, scalar, lane)
	case wasm.ClassShuffle:
		lanes, y, x := r.Shuffle(), c.popReg(), c.popReg()
		c.masm.Shuffle(c.pushResult(wasm.KindV128), x, y, lanes)
	case wasm.ClassLoadLane:
		arg, lane := r.LoadLane(op)
		offset, vector, index := c.address(op, arg, 1), c.popReg(), c.popRegOrImm()
		dst := c.pushResult(wasm.KindV128)
		c.masm.LoadLane(op, dst, vector, c.masm.Heap(index, offset), lane)
	case wasm.ClassStoreLane:
		arg, lane := r.StoreLane(op)
		offset, vector := c.address(op, arg, 1), c.popReg()
		c.masm.StoreLane(op, c.masm.Heap(c.popRegOrImm(), offset), vector, lane)
	case wasm.ClassRefIsNull:
		r.RefIsNull()
		c.consume(c.isZero())
	case wasm.ClassTryTable:
		c.tryTable(r.TryTable())
	default:
		if c.lower.Instruction(op); c.dead {
			r.SkipDead()
		}
	}
}
