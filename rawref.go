package wasmjit

import (
	"fmt"

	rt "github.com/wasmjit/wasmjit/runtime"
)

// A raw host function never sees the bits of a reference: it could forge them, and a
// collection would make them stale. It sees positions in the store's Lent list instead.

// numberingRefs returns fn with the references of t exchanged for numbers around it.
func numberingRefs(t FuncType, fn func(*Caller, []uint64) error) func(*Caller, []uint64) error {
	return func(c *Caller, slots []uint64) error {
		s := c.impl().Store()
		e := s.Embedding()
		outer := len(e.Lent)
		e.Lent = append(e.Lent, rt.Lent{}) // so that no reference has the number 0
		defer func() {
			clear(e.Lent[outer:])
			e.Lent = e.Lent[:outer]
		}()
		eachRef(t.Params, slots, func(t ValType, slot *uint64) error {
			*slot = lend(e, liftRef(s, t, *slot))
			return nil
		})
		s.Tidy()
		if err := fn(c, slots); err != nil {
			return err
		}
		return eachRef(t.Results, slots, func(t ValType, slot *uint64) error {
			v, err := lent(e, *slot, t)
			if err != nil {
				return fmt.Errorf("host function result: %w", err)
			}
			bits, err := v.lower(s, t)
			*slot = bits[0]
			return err
		})
	}
}

func eachRef(types []ValType, slots []uint64, visit func(t ValType, slot *uint64) error) error {
	for _, t := range types {
		if t.IsRef() {
			if err := visit(t, &slots[0]); err != nil {
				return err
			}
		}
		slots = slots[rt.Slots(t):]
	}
	return nil
}

func lend(e *rt.Embedding, v Value) uint64 {
	if v.IsNull() {
		return 0
	}
	e.Lent = append(e.Lent, rt.Lent{Type: v.typ, Ref: v.ref})
	return uint64(len(e.Lent) - 1)
}

// lent is the inverse of lend. A null gets the given type.
func lent(e *rt.Embedding, slot uint64, null ValType) (Value, error) {
	if slot == 0 {
		return Value{typ: valueType(null)}, nil
	}
	if slot >= uint64(len(e.Lent)) || e.Lent[slot].Ref == nil {
		return Value{}, fmt.Errorf("%w: %d stands for no reference", ErrType, slot)
	}
	return Value{typ: e.Lent[slot].Type, ref: e.Lent[slot].Ref}, nil
}

// Ref returns the reference that a slot of a raw host function stands for. Every
// null comes back as the null externref.
func (c *Caller) Ref(slot uint64) (Value, error) {
	s := c.impl().Store()
	return using(s, func() (Value, error) { return lent(s.Embedding(), slot, ExternRef) })
}

// RefSlot returns what a raw host function with references puts in a slot to return v.
func (c *Caller) RefSlot(v Value) (uint64, error) {
	s := c.impl().Store()
	return using(s, func() (uint64, error) {
		if len(s.Embedding().Lent) == 0 || !v.typ.IsRef() {
			return 0, fmt.Errorf("%w: want a reference, in a raw host function that passes them", ErrType)
		}
		return lend(s.Embedding(), v), nil
	})
}
