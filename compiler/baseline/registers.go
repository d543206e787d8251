package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// registers says what each register holds. One that is neither busy nor a copy is free.
type registers struct {
	busy    codegen.RegSet // each holds one stack entry
	copied  codegen.RegSet // each holds a copy of a local
	locked  codegen.RegSet // inputs of the current instruction
	evicted codegen.Reg    // where the search for a copy to give up resumes

	entry [codegen.NumRegs]uint32 // the stack index that a busy register holds
	local [codegen.NumRegs]uint16 // the local that a register has a copy of
}

// copies is a range of Compiler.saved: what the registers hold at a label.
type copies struct{ first, end uint32 }

type savedCopy struct {
	local uint16
	reg   codegen.Reg
}

func (c *Compiler) saveCopies() copies {
	first := len(c.saved)
	for set := c.copied; set != 0; set = set.Rest() {
		c.saved = append(c.saved, savedCopy{c.local[set.First()%codegen.NumRegs], set.First()})
	}
	return copies{uint32(first), uint32(len(c.saved))}
}

// intersect narrows known to the copies that exist now.
func (c *Compiler) intersect(known *copies) {
	saved := c.saved[known.first:known.end]
	known.end = known.first
	for _, s := range saved {
		if c.locals[s.local].reg == s.reg {
			c.saved[known.end] = s
			known.end++
		}
	}
}

func (c *Compiler) regsOf(k wasm.Kind) codegen.RegSet { return target.RegsOf(k) & c.usable }

// allocate returns a free register for a value of kind k, and locks it.
func (c *Compiler) allocate(k wasm.Kind) codegen.Reg {
	usable := c.regsOf(k) &^ c.locked
	free := usable &^ (c.busy | c.copied)
	if free == 0 {
		free = c.evict(usable)
	}
	r := free.First()
	c.locked |= r.Set()
	return r
}

// evict frees one of the usable registers: copies in turn, or else the one that
// lies deepest in the stack.
func (c *Compiler) evict(usable codegen.RegSet) codegen.RegSet {
	if set := usable & c.copied; set != 0 {
		if later := set &^ (c.evicted.Set()<<1 - 1); later != 0 {
			set = later
		}
		c.evicted = set.First()
		c.forget(c.evicted.Set())
		return c.evicted.Set()
	}
	deepest := usable.First()
	for set := usable.Rest(); set != 0; set = set.Rest() {
		if r := set.First(); c.entry[r] < c.entry[deepest] {
			deepest = r
		}
	}
	c.spill(int(c.entry[deepest]))
	return deepest.Set()
}

// clobber empties registers that the next instruction destroys.
func (c *Compiler) clobber(regs codegen.RegSet) {
	for set := regs & c.busy; set != 0; set = set.Rest() {
		c.spill(int(c.entry[set.First()]))
	}
	c.forget(regs)
}

// remember notes that r holds a copy of a local that has none.
func (c *Compiler) remember(index uint16, r codegen.Reg) {
	c.locals[index].reg = r
	c.local[r%codegen.NumRegs] = index
	c.copied |= r.Set()
}

// forget gives up the copies in regs.
func (c *Compiler) forget(regs codegen.RegSet) {
	for set := regs & c.copied; set != 0; set = set.Rest() {
		c.locals[c.local[set.First()%codegen.NumRegs]].reg = codegen.NoReg
	}
	c.copied &^= regs
}

// restore replaces the current copies with those known at a label.
func (c *Compiler) restore(known copies) {
	c.forget(target.AllRegs)
	for _, s := range c.saved[known.first:known.end] {
		c.remember(s.local, s.reg)
	}
}
