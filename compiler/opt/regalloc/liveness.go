package regalloc

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/ir"
	"github.com/wasmjit/wasmjit/wasm"
)

// liveness is the working storage of findLiveness.
type liveness struct {
	crossing []ir.Value // the values that are used outside their block
	uses     []use
	found    []liveIn
	marked   []ir.Value // by block: the last value found live there
	work     []ir.BlockID
}

// use is the first use of a value in a block other than its own.
type use struct {
	block    ir.BlockID
	heat     float32 // onEdge if only an edge uses it
	previous uint32
}

const onEdge = -1

type liveIn struct {
	block ir.BlockID
	value ir.Value
	heat  float32
}

// liveCost is charged for each value at each block: about its bytes of storage.
const liveCost = 24

// findLiveness lists the entries of each block, by walking from each use of a
// value back to its definition.
func (a *Allocator) findLiveness() {
	a.crossing, a.uses, a.found = a.crossing[:0], append(a.uses[:0], use{}), a.found[:0]
	a.marked, a.work = ir.Zeroed(a.marked, len(a.blocks)), a.work[:0]
	for _, id := range a.f.IR.Layout {
		a.findUses(id)
	}
	for _, v := range a.crossing {
		a.spread(v)
	}
	for _, in := range a.found {
		a.blocks[in.block].entries.End++
	}
	total := uint32(0)
	for _, id := range a.f.IR.Layout {
		span := &a.blocks[id].entries
		span.First, span.End, total = total, total, total+span.End
	}
	a.entries = ir.Zeroed(a.entries, int(total))
	for _, in := range a.found {
		span := &a.blocks[in.block].entries
		a.entries[span.End] = entry{value: in.value, heat: max(in.heat, 0), used: in.heat != onEdge, reg: codegen.NoReg}
		span.End++
	}
}

func (a *Allocator) define(v ir.Value, id ir.BlockID, hint codegen.Reg) {
	a.values[v] = value{block: id, web: uint32(v), reg: codegen.NoReg, class: a.classOf(v), heat: onEdge, isRef: a.f.IR.Insts[v].Type == wasm.KindRef}
	a.webs[v].reg = hint
}

func (a *Allocator) findUses(id ir.BlockID) {
	f, b := a.f, &a.blocks[id]
	for _, phi := range f.Phis(id) {
		a.define(phi, id, codegen.NoReg)
	}
	insts := f.Insts[f.Blocks[id].Insts.First:f.Blocks[id].Insts.End]
	for i := range insts {
		in, heat := &insts[i], float32(0)
		if !b.calls {
			heat = heatAt(i)
		}
		for _, o := range f.Uses(in) {
			if !o.IsConst {
				a.noteUse(o.Value, id, heat)
			}
		}
		for _, o := range f.Defs(in) {
			a.define(o.Value, id, o.Hint)
		}
		b.calls = b.calls || in.IsCall()
	}
	for _, phi := range f.Phis(id) {
		a.found = append(a.found, liveIn{id, phi, a.values[phi].heat})
	}
	for e := f.IR.Blocks[id].FirstSucc; e < f.IR.Blocks[id].EndSucc; e++ {
		for _, arg := range f.Args(e) {
			if !a.isConst(arg) {
				a.noteUse(arg, id, onEdge)
			}
		}
	}
}

func (a *Allocator) noteUse(v ir.Value, id ir.BlockID, heat float32) {
	val := &a.values[v]
	switch {
	case val.block == id:
		val.heat = max(val.heat, heat)
	case val.lastUse == 0:
		a.crossing = append(a.crossing, v)
		fallthrough
	case a.uses[val.lastUse].block != id:
		a.uses = append(a.uses, use{id, heat, val.lastUse})
		val.lastUse = uint32(len(a.uses) - 1)
	}
}

func (a *Allocator) spread(v ir.Value) {
	f, before := a.f.IR, len(a.found)
	a.marked[a.values[v].block] = v
	for u := a.values[v].lastUse; u != 0; u = a.uses[u].previous {
		a.markLive(v, a.uses[u].block, a.uses[u].heat)
	}
	steps := 0
	for len(a.work) > 0 {
		preds := f.Preds(&f.Blocks[a.work[len(a.work)-1]])
		a.work = a.work[:len(a.work)-1]
		steps += len(preds)
		for _, e := range preds {
			if from := f.Edges[e].From; a.marked[from] != v {
				a.markLive(v, from, onEdge)
			}
		}
	}
	f.Budget.Spend((len(a.found)-before)*liveCost + steps*edgeCost)
}

// edgeCost stands for the passes that look at each live value on each edge.
const edgeCost = 6

func (a *Allocator) markLive(v ir.Value, id ir.BlockID, heat float32) {
	a.marked[id] = v
	a.found = append(a.found, liveIn{id, v, heat})
	a.work = append(a.work, id)
}
