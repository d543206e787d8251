package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// control is an open block, loop or if; the outermost is the function itself.
type control struct {
	params, results []wasm.ValType
	height          int           // of the stack below its values
	label           codegen.Label // NoLabel until something branches to it
	elseLabel       codegen.Label // set while the else arm of an if is still to come
	stub            codegen.Label // set while a br_table that targets it is compiled
	isLoop          bool
	atLabel, atElse copies
}

// arity returns the number of values that a branch to the control carries.
func (ctl *control) arity() int {
	if ctl.isLoop {
		return len(ctl.params)
	}
	return len(ctl.results)
}

// open starts a control. It leaves the copies stale, since clearing them would
// cost more than the rest of a block does.
func (c *Compiler) open(t *wasm.FuncType) *control {
	n := len(c.controls)
	if n < cap(c.controls) {
		c.controls = c.controls[:n+1]
	} else {
		c.controls = append(c.controls, control{})
	}
	ctl := &c.controls[n]
	ctl.params, ctl.results, ctl.height = t.Params, t.Results, len(c.stack)-len(t.Params)
	ctl.label, ctl.elseLabel, ctl.stub, ctl.isLoop = codegen.NoLabel, codegen.NoLabel, codegen.NoLabel, false
	return ctl
}

func (c *Compiler) control(depth uint32) *control { return &c.controls[len(c.controls)-1-int(depth)] }

func (c *Compiler) block(t *wasm.FuncType) {
	c.settle(0)
	c.open(t)
}

func (c *Compiler) loop(t *wasm.FuncType) {
	c.settle(len(t.Params))
	c.forget(target.AllRegs)
	ctl := c.open(t)
	ctl.isLoop, ctl.label = true, c.masm.NewLabel()
	c.masm.Bind(ctl.label)
}

func (c *Compiler) ifArm(t *wasm.FuncType, cond condition) {
	c.settle(len(t.Params))
	ctl := c.open(t)
	ctl.elseLabel = c.masm.NewLabel()
	ctl.atElse.assign(&c.copies)
	c.masm.Branch(c.test(cond).Not(), ctl.elseLabel)
}

func (c *Compiler) elseArm() {
	ctl := c.control(0)
	if !c.dead {
		c.jump(ctl)
	}
	c.resume(ctl, ctl.elseLabel, ctl.params, &ctl.atElse)
	ctl.elseLabel = codegen.NoLabel
}

// resume continues at a label of ctl, where values of the given types are in their slots.
func (c *Compiler) resume(ctl *control, label codegen.Label, types []wasm.ValType, known *copies) {
	c.popTo(ctl.height)
	c.pushSlots(types)
	c.restore(known)
	c.masm.Bind(label)
	c.dead = false
}

func (c *Compiler) end() {
	ctl := c.control(0)
	c.controls = c.controls[:len(c.controls)-1]
	if ctl.isLoop || ctl.label == codegen.NoLabel && ctl.elseLabel == codegen.NoLabel {
		if c.dead {
			c.reader.SkipDead()
		}
		return
	}
	if !c.dead {
		c.carry(ctl)
		c.edge(ctl, &c.copies)
	}
	if ctl.elseLabel != codegen.NoLabel {
		// A missing else arm is an edge whose values are in place.
		c.edge(ctl, &ctl.atElse)
		c.masm.Bind(ctl.elseLabel)
	}
	c.resume(ctl, ctl.label, ctl.results, &ctl.atLabel)
}

func (c *Compiler) endFunction() {
	if !c.dead {
		c.ret()
	}
	if ctl := c.control(0); ctl.label != codegen.NoLabel {
		c.resume(ctl, ctl.label, ctl.results, &ctl.atLabel)
		c.ret()
	}
}

// edge notes a path to the label of ctl, on which the given copies exist.
func (c *Compiler) edge(ctl *control, known *copies) codegen.Label {
	if ctl.label == codegen.NoLabel {
		ctl.label = c.masm.NewLabel()
		ctl.atLabel.assign(known)
	} else if !ctl.isLoop {
		ctl.atLabel.intersect(known)
	}
	return ctl.label
}

// carry copies the values of a branch to ctl into its slots, and leaves the
// compiler's state alone. They only move down, so none is overwritten too soon.
func (c *Compiler) carry(ctl *control) {
	n := ctl.arity()
	for i, from := 0, len(c.stack)-n; i < n; i, from = i+1, from+1 {
		v := c.stack[from]
		c.masm.Move(v.kind, c.slot(ctl.height+i), c.operand(v, from))
	}
}

func (c *Compiler) jump(ctl *control) {
	c.carry(ctl)
	c.masm.Jump(c.edge(ctl, &c.copies))
}

func (c *Compiler) br(depth uint32) {
	c.jump(c.control(depth))
	c.skipDead()
}

func (c *Compiler) brIf(depth uint32, cond condition) {
	ctl := c.control(depth)
	if ctl.arity() == 0 {
		c.masm.Branch(c.test(cond), c.edge(ctl, &c.copies))
		return
	}
	notTaken := c.masm.NewLabel()
	c.masm.Branch(c.test(cond).Not(), notTaken)
	c.jump(ctl)
	c.masm.Bind(notTaken)
}

// brTable goes straight to the labels that take no values, and to each of the
// others through one stub.
func (c *Compiler) brTable(depths []uint32) {
	index := c.popReg()
	c.tableLabels, c.tableStubs = c.tableLabels[:0], c.tableStubs[:0]
	for _, depth := range depths {
		ctl := c.control(depth)
		if ctl.arity() == 0 {
			c.tableLabels = append(c.tableLabels, c.edge(ctl, &c.copies))
			continue
		}
		if ctl.stub == codegen.NoLabel {
			ctl.stub = c.masm.NewLabel()
			c.tableStubs = append(c.tableStubs, depth)
		}
		c.tableLabels = append(c.tableLabels, ctl.stub)
	}
	c.masm.JumpTable(index, c.tableLabels)
	for _, depth := range c.tableStubs {
		ctl := c.control(depth)
		c.masm.Bind(ctl.stub)
		if ctl.stub = codegen.NoLabel; c.masm.Size() <= codegen.MaxFuncSize {
			c.jump(ctl)
		}
	}
	c.skipDead()
}

// skipDead passes over the code that follows an unconditional transfer.
func (c *Compiler) skipDead() {
	c.dead = true
	c.reader.SkipDead()
}
