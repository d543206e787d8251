package runtime

import "github.com/wasmjit/wasmjit/wasm"

// externHeap holds the Go values that guests refer to. An externref is an index
// into values, plus one.
type externHeap struct {
	values []any // nil where free
	free   []uint64
	// A collection is due when budget references have been made since the last.
	made, budget int
	due          bool
}

const (
	externSize      = 24 // an entry in values, and one in free
	minExternBudget = 1024
)

// ExternRef returns a new externref for a value that is not nil.
func (s *Store) ExternRef(v any) (uint64, error) {
	h := &s.externs
	h.made++
	h.due = h.made >= max(h.budget, minExternBudget)
	if len(h.free) == 0 {
		if err := s.chargeHeap(1, externSize); err != nil {
			h.due = true
			return 0, err
		}
		h.values = append(h.values, v)
		return uint64(len(h.values)), nil
	}
	ref := h.free[len(h.free)-1]
	h.values[ref-1], h.free = v, h.free[:len(h.free)-1]
	return ref, nil
}

// ExternAt returns the value of an externref that is not null.
func (s *Store) ExternAt(ref uint64) any { return s.externs.values[ref-1] }

// collectExterns forgets the values that no guest can reach, if that is due. It
// runs between calls, when only tables and globals hold references.
func (s *Store) collectExterns() {
	h := &s.externs
	if !h.due {
		return
	}
	reached := make([]bool, len(h.values)+1)
	work := len(s.tables) + len(s.globals)
	for _, t := range s.tables {
		if t.elem == wasm.ExternRef {
			for _, ref := range t.elems {
				reached[ref] = true
			}
			work += len(t.elems)
		}
	}
	for _, g := range s.globals {
		if g.typ == wasm.ExternRef {
			reached[g.cell[0]] = true
		}
	}
	for i, v := range h.values {
		if v != nil && !reached[i+1] {
			h.values[i], h.free = nil, append(h.free, uint64(i+1))
		}
	}
	// The budget spreads the cost of a collection over the references that cause it.
	h.made, h.budget, h.due = 0, len(h.values)/2+work/16, false
}
