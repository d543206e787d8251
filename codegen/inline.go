package codegen

import (
	"iter"
	"sort"
)

// Inline is a call whose callee's code stands in its place. The positions in each
// such body are numbered on from the end of the function's own.
type Inline struct {
	Func  uint32
	First uint32 // the position of the start of its body
	Call  uint32 // the position of the call
}

// AddInlines records those of the open function, ascending by First.
func (a *Assembler) AddInlines(inlines []Inline) {
	a.points.Inlines = append(a.points.Inlines, inlines...)
}

// Calls yields the functions that are running at a position, each with an offset
// in its body: any that are inlined there, innermost first, and then f itself.
func (f *Func) Calls(pos uint32) iter.Seq2[uint32, uint32] {
	return func(yield func(index, offset uint32) bool) {
		var inlines []Inline
		if f.Points != nil {
			inlines = f.Points.Inlines
		}
		for len(inlines) > 0 && pos >= inlines[0].First {
			i := sort.Search(len(inlines), func(i int) bool { return inlines[i].First > pos }) - 1
			if !yield(inlines[i].Func, pos-inlines[i].First) {
				return
			}
			pos, inlines = inlines[i].Call, inlines[:i]
		}
		yield(f.Index, pos)
	}
}
