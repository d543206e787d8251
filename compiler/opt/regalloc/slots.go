package regalloc

import (
	"cmp"
	"slices"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/compiler/opt/mach"
	"github.com/wasmjit/wasmjit/ir"
)

// slotting is the working storage of assignSlots.
type slotting struct {
	tenantOf []uint32 // by web: its tenant plus one
	tenants  []tenant // ascending by first
	byLast   []uint32
	vacant   [2][]int32 // narrow and wide slots
}

// tenant is a web that needs a slot from the block of rank first to that of rank last.
type tenant struct {
	first, last int32
	size, slot  int32
}

// assignSlots lets webs share a slot if their ranges of blocks do not overlap.
func (a *Allocator) assignSlots() {
	f := a.f
	a.tenantOf, a.tenants, a.byLast = ir.Zeroed(a.tenantOf, len(a.webs)), a.tenants[:0], a.byLast[:0]
	for rank, id := range f.IR.Order {
		for _, e := range a.entriesOf(id) {
			a.extend(e.value, int32(rank))
		}
		for _, m := range a.moves[f.Blocks[id].Moves.First:f.Blocks[id].Moves.End] {
			if m.when == ifAtDefs {
				a.extend(m.To.Value, int32(rank))
			}
		}
	}
	slices.SortFunc(a.byLast, func(i, j uint32) int {
		return cmp.Or(cmp.Compare(a.tenants[i].last, a.tenants[j].last), cmp.Compare(i, j))
	})
	a.vacant[0], a.vacant[1] = a.vacant[0][:0], a.vacant[1][:0]
	leaving := a.byLast
	for i := range a.tenants {
		t := &a.tenants[i]
		for ; a.tenants[leaving[0]].last < t.first; leaving = leaving[1:] {
			gone := &a.tenants[leaving[0]]
			a.vacant[gone.size/16] = append(a.vacant[gone.size/16], gone.slot)
		}
		if vacant := &a.vacant[t.size/16]; len(*vacant) > 0 {
			t.slot, *vacant = (*vacant)[len(*vacant)-1], (*vacant)[:len(*vacant)-1]
		} else {
			f.SlotBytes += t.size
			t.slot = -abi.FrameReserved - f.SlotBytes
		}
	}
	f.Slots = ir.Zeroed(f.Slots, len(a.values))
	for v := 0; v < len(a.values) && len(a.tenants) > 0; v++ {
		if t := a.tenantOf[a.values[v].web]; t != 0 {
			f.Slots[v] = a.tenants[t-1].slot
		}
	}
}

func (a *Allocator) extend(v ir.Value, rank int32) {
	w := a.values[v].web
	if !a.webs[w].read {
		return
	}
	if a.tenantOf[w] == 0 {
		a.byLast = append(a.byLast, uint32(len(a.tenants)))
		a.tenants = append(a.tenants, tenant{first: rank, size: abi.SlotSize(a.f.IR.Insts[v].Type)})
		a.tenantOf[w] = uint32(len(a.tenants))
	}
	a.tenants[a.tenantOf[w]-1].last = rank
}

// keepMoves hands the function the moves that its webs have settled on.
func (a *Allocator) keepMoves() {
	f := a.f
	for _, id := range f.IR.Layout {
		a.keep(&f.Blocks[id].Moves)
		for e := f.IR.Blocks[id].FirstSucc; e < f.IR.Blocks[id].EndSucc; e++ {
			a.keep(&f.Edges[e].Moves)
		}
	}
}

func (a *Allocator) keep(span *mach.Span) {
	first := uint32(len(a.f.Moves))
	for i := span.First; i < span.End; i++ {
		if m := &a.moves[i]; m.when == always || a.webOf(m.To.Value).stores(m.when) {
			a.f.Moves = append(a.f.Moves, m.Move)
		}
	}
	*span = mach.Span{First: first, End: uint32(len(a.f.Moves))}
}

func (w *web) stores(when when) bool {
	return w.read && (when == ifRead || (when == ifAtDefs) == (w.defFreq <= w.evictFreq))
}
