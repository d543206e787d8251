package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// registers says what each register holds. One that is neither busy nor a copy is free.
type registers struct {
	busy   codegen.RegSet // each holds one stack entry
	locked codegen.RegSet // inputs of the current instruction
	copies
	entry   [codegen.NumRegs]uint32 // the stack index that a busy register holds
	evicted codegen.Reg             // where the search for a copy to give up resumes
}

// copies says which registers hold copies of locals.
type copies struct {
	copied codegen.RegSet
	local  [codegen.NumRegs]uint16
}

// assign makes a equal to b, at a cost that depends only on the copies that exist.
func (a *copies) assign(b *copies) {
	a.copied = b.copied
	for set := b.copied; set != 0; set = set.Rest() {
		r := set.First() % codegen.NumRegs
		a.local[r] = b.local[r]
	}
}

// intersect keeps the copies that b has too.
func (a *copies) intersect(b *copies) {
	a.copied &= b.copied
	for set := a.copied; set != 0; set = set.Rest() {
		if r := set.First() % codegen.NumRegs; a.local[r] != b.local[r] {
			a.copied &^= r.Set()
		}
	}
}

// allocate returns a free register for a value of kind k, and locks it.
func (c *Compiler) allocate(k wasm.Kind) codegen.Reg {
	usable := target.RegsOf(k) &^ c.locked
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
func (c *Compiler) restore(known *copies) {
	c.forget(target.AllRegs)
	for set := known.copied; set != 0; set = set.Rest() {
		r := set.First()
		c.remember(known.local[r%codegen.NumRegs], r)
	}
}
