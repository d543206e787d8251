package baseline

import (
	"encoding/binary"
	"math/bits"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// registers says what each register holds. One that is neither busy nor a copy is
// free. The arrays are as long as a byte can index, so that no index is checked.
type registers struct {
	busy    codegen.RegSet // each holds one stack entry
	copied  codegen.RegSet // each holds a copy of a local
	evicted codegen.Reg    // where the search for a copy to give up resumes

	usable [8]codegen.RegSet       // by kind
	regOf  [numSources]codegen.Reg // the register that holds a source's value, or NoReg
	copyOf [256]source             // the local that a register in copied holds
	entry  [256]uint32             // the stack index that a busy register holds
}

func (r *registers) init(usable codegen.RegSet) {
	for k := range r.usable {
		r.usable[k] = target.RegsOf(wasm.Kind(k)) & usable
	}
	for s := range r.regOf {
		if r.regOf[s] = codegen.NoReg; s < codegen.NumRegs {
			r.regOf[s] = codegen.Reg(s)
		}
	}
}

// only is Reg.Set for a register that is not NoReg, which takes fewer instructions.
func only(r codegen.Reg) codegen.RegSet { return 1 << (r % codegen.NumRegs) }

func (r *registers) isFree(reg codegen.Reg) bool { return (r.busy|r.copied)&only(reg) == 0 }

// allocate returns a free register for a value of kind k.
func (c *Compiler) allocate(k wasm.Kind) codegen.Reg { return c.freeOr(k, (*Compiler).evict) }

func (c *Compiler) freeOr(k wasm.Kind, evict func(*Compiler, wasm.Kind) codegen.Reg) codegen.Reg {
	if free := c.usable[k%8] &^ (c.busy | c.copied); free != 0 {
		return codegen.Reg(bits.TrailingZeros64(uint64(free)))
	}
	return evict(c, k)
}

// evict frees a register that no input can be in: copies in turn, or else the
// one that lies deepest in the stack.
func (c *Compiler) evict(k wasm.Kind) codegen.Reg {
	usable := c.usable[k%8]
	for _, v := range (*[maxInputs]value)(c.stack[len(c.stack)-maxInputs:]) {
		usable &^= c.regOf[v.source()].Set()
	}
	if set := usable & c.copied; set != 0 {
		if later := set &^ (only(c.evicted)<<1 - 1); later != 0 {
			set = later
		}
		c.evicted = set.First()
		c.forgetOne(c.evicted)
		return c.evicted
	}
	deepest := usable.First()
	for set := usable.Rest(); set != 0; set = set.Rest() {
		if r := set.First(); c.entry[r] < c.entry[deepest] {
			deepest = r
		}
	}
	c.spill(int(c.entry[deepest]))
	return deepest
}

// clobber empties registers that the next instruction destroys.
func (c *Compiler) clobber(regs codegen.RegSet) {
	for set := regs & c.busy; set != 0; set = set.Rest() {
		c.spill(int(c.entry[set.First()]))
	}
	c.forget(regs)
}

// remember notes that r, which is free, holds a copy of a local that has none.
func (r *registers) remember(local source, reg codegen.Reg) {
	r.regOf[local], r.copyOf[reg] = reg, local
	r.copied |= only(reg)
}

// forget gives up the copies in regs.
func (r *registers) forget(regs codegen.RegSet) {
	for set := regs & r.copied; set != 0; set = set.Rest() {
		r.regOf[r.copyOf[set.First()]] = codegen.NoReg
	}
	r.copied &^= regs
}

// forgetOne gives up the copy in reg, if there is one.
func (r *registers) forgetOne(reg codegen.Reg) {
	if r.copied&only(reg) != 0 {
		r.regOf[r.copyOf[reg]] = codegen.NoReg
		r.copied &^= only(reg)
	}
}

// copies is what the lowest registers hold at a label. Those are allocated first.
type copies struct {
	of   [16]source
	regs uint16
}

func (r *registers) saveCopies(known *copies) {
	known.of, known.regs = [len(known.of)]source(r.copyOf[:]), uint16(r.copied)
}

// stillHeld returns the registers whose copies are as known says.
func (r *registers) stillHeld(known *copies) codegen.RegSet {
	same := sameBytes((*[8]byte)(known.of[:]), (*[8]byte)(r.copyOf[:])) | sameBytes((*[8]byte)(known.of[8:]), (*[8]byte)(r.copyOf[8:]))<<8
	return codegen.RegSet(known.regs&same) & r.copied
}

// sameBytes sets bit i if the arrays agree at i.
func sameBytes(a, b *[8]byte) uint16 {
	const low, gather = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	x := binary.LittleEndian.Uint64(a[:]) ^ binary.LittleEndian.Uint64(b[:])
	return uint16(^(x&low + low | x | low) * gather >> 56)
}

// restore replaces the current copies with those known at a label.
func (r *registers) restore(known *copies) {
	r.forget(target.AllRegs)
	for set := codegen.RegSet(known.regs); set != 0; set = set.Rest() {
		r.regOf[known.of[set.First()%16]] = set.First()
	}
	*(*[len(known.of)]source)(r.copyOf[:]), r.copied = known.of, codegen.RegSet(known.regs)
}
