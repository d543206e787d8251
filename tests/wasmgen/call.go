package wasmgen

import (
	"math"
	"slices"

	"github.com/wasmjit/wasmjit/wasm"
)

// affords reports whether the current code may call g: g cannot lead back here
// unchecked, and is cheap enough.
func (f *function) affords(g *function) bool {
	return g.finished && f.work+g.work*f.repeats <= f.allowance
}

// newCallee defines a function for the current code to call, or returns nil.
func (f *function) newCallee(t wasm.FuncType) *function {
	const minAllowance = 200
	allowance := (f.allowance - f.work) / (2 * f.repeats)
	if allowance < minAllowance || f.budget <= 0 || f.dead {
		return nil
	}
	size := f.between(1, min(oneOf(f.random, 4, 20, 200), f.budget, allowance/20))
	f.left -= size / 2
	g := f.define(t, size, allowance)
	g.exported = f.oneIn(4) && !slices.ContainsFunc(slices.Concat(t.Params, t.Results), wasm.ValType.IsRef)
	return g
}

// callee returns a function whose results begin with first, or nil.
func (f *function) callee(first ...wasm.ValType) *function {
	i := pickWhere(f.random, f.funcs, func(g *function) bool {
		return f.affords(g) && len(g.Type.Results) >= len(first) && slices.Equal(g.Type.Results[:len(first)], first)
	})
	if i >= 0 && !f.oneIn(4) {
		return f.funcs[i]
	}
	return f.newCallee(f.signature(f.palette, first))
}

func (f *function) callStatement(wasm.ValType) bool {
	g := f.callee()
	if g != nil {
		f.call(g)
		f.sink(g.Type.Results...)
	}
	return g != nil
}

func (f *function) callValue(t wasm.ValType) bool {
	g := f.callee(t)
	if g != nil {
		f.call(g)
		f.sink(g.Type.Results[1:]...)
	}
	return g != nil
}

func (f *function) call(g *function) {
	f.values(g.Type.Params)
	f.work += g.work * f.repeats
	if !f.oneIn(3) {
		f.emit(wasm.Call, g.index)
		return
	}
	// An indirect call chooses between two slots of its own.
	other := g
	if f.oneIn(3) {
		if twin := f.newCallee(g.Type); twin != nil {
			other = twin
			f.work += twin.work * f.repeats
		}
	}
	base := len(f.slots)
	f.slots = append(f.slots, g.index, other.index)
	t := g.Type
	switch {
	case f.hazard():
		// The null slot, or one beyond the table.
		f.emit(wasm.TableSize, callTable)
		f.apply(wasm.I32Add, oneOf(f.random, -1, -1, 0, math.MinInt32))
	case f.oneIn(4):
		f.i32(base)
	default:
		f.value(wasm.I32)
		f.apply(wasm.I32And, 1)
		f.apply(wasm.I32Add, base)
	}
	if f.hazard() { // the wrong type
		t.Results = append(slices.Clone(t.Results), wasm.I32)
		defer f.emit(wasm.Drop)
	}
	f.emit(wasm.CallIndirect, f.typeIndex(t), callTable)
}

// recurse calls a function that is still being generated, which may be this
// one. A global bounds such calls over the life of the instance.
func (f *function) recurse(wasm.ValType) bool {
	const maxRecursions = 6
	g := f.funcs[pickWhere(f.random, f.funcs, func(g *function) bool { return !g.finished })]
	left := f.reservedGlobal(&f.recursions, wasm.I32, maxRecursions)
	f.emit(wasm.GlobalGet, left)
	f.open(wasm.If, wasm.FuncType{}, &label{})
	f.emit(wasm.GlobalGet, left)
	f.apply(wasm.I32Sub, 1)
	f.emit(wasm.GlobalSet, left)
	f.values(g.Type.Params)
	f.emit(wasm.Call, g.index)
	f.sink(g.Type.Results...)
	f.close()
	return true
}
