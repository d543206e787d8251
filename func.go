package wasmjit

import (
	"context"
	"slices"

	rt "github.com/wasmjit/wasmjit/runtime"
	"github.com/wasmjit/wasmjit/wasm"
)

// Func is a function in a Store. [Typed0] to [Typed6] give a faster way to call it.
type Func rt.Func

func (f *Func) impl() *rt.Func    { return (*rt.Func)(f) }
func (f *Func) extern() rt.Extern { return externOf(f.impl()) }

// Type returns the function's type.
func (f *Func) Type() FuncType {
	if f == nil || f.impl().Store() == nil {
		return FuncType{}
	}
	return FuncType(*f.impl().Type()).clone()
}

// Call calls the function, whose parameters the arguments must match exactly.
func (f *Func) Call(ctx context.Context, args ...Value) ([]Value, error) {
	if f == nil {
		return nil, ErrMissing
	}
	s, t := f.impl().Store(), f.impl().Type()
	return using(s, func() ([]Value, error) {
		slots := make([]uint64, f.impl().Slots())
		if err := lowerAll(s, slots, t.Params, args, "argument"); err != nil {
			return nil, err
		}
		if err := f.impl().Call(ctx, slots); err != nil {
			return nil, publicError(err)
		}
		return liftAll(s, slots, t.Results), nil
	})
}

// HostFunc is a Go function that guests can import. It belongs to no Store, so
// one HostFunc can serve many at once. If it returns an error, the guest stops
// and the call into the guest returns that error; but an [*Exception] is thrown.
//
// [Host0] to [Host6] make one from a function of numbers. A HostFunc whose type
// is unusable reports that when it is imported.
type HostFunc rt.HostFunc

func (h *HostFunc) extern() rt.Extern { return externOf((*rt.HostFunc)(h)) }

// NewHostFunc returns a host function of any type. Its results must match t.
func NewHostFunc(t FuncType, fn func(c *Caller, args []Value) ([]Value, error)) *HostFunc {
	t = t.clone()
	return newHostFunc(t, func(c *rt.Caller, slots []uint64) error {
		args := liftAll(c.Store(), slots, t.Params)
		c.Store().Tidy()
		results, err := fn((*Caller)(c), args)
		if err != nil {
			return err
		}
		return lowerAll(c.Store(), slots, t.Results, results, "host function result")
	})
}

// NewRawHostFunc returns a host function whose calls allocate nothing. fn finds
// its arguments in slots and leaves its results there, both from index 0. A slot
// holds the bits of a number, zero-extended; a v128 takes two, low half first.
//
// For a reference a slot holds 0 if it is null, and otherwise a number that stands
// for it until fn returns: see [Caller.Ref] and [Caller.RefSlot]. Only a function
// or a guest's object among the arguments costs an allocation.
func NewRawHostFunc(t FuncType, fn func(c *Caller, slots []uint64) error) *HostFunc {
	t = t.clone()
	if slices.ContainsFunc(t.Params, ValType.IsRef) || slices.ContainsFunc(t.Results, ValType.IsRef) {
		fn = numberingRefs(t, fn)
	}
	return newHostFunc(t, func(c *rt.Caller, slots []uint64) error { return fn((*Caller)(c), slots) })
}

func newHostFunc(t FuncType, fn func(*rt.Caller, []uint64) error) *HostFunc {
	for _, list := range [...][]ValType{t.Params, t.Results} {
		for _, v := range list {
			if err := checkValType(v); err != nil {
				return (*HostFunc)(rt.InvalidHostFunc(err))
			}
		}
	}
	return (*HostFunc)(rt.NewHostFunc(wasm.FuncType(t), fn))
}

// With returns a cheap copy of h whose calls find data in [Caller.Data]. So one
// definition can serve many instances that each have their own state.
func (h *HostFunc) With(data any) *HostFunc {
	if h == nil {
		return nil
	}
	return (*HostFunc)((*rt.HostFunc)(h).With(data))
}

// NewFunc places a host function in the store, so that a table or funcref can
// refer to it. Calls that arrive that way have no calling instance.
func (s *Store) NewFunc(h *HostFunc) (*Func, error) {
	if h == nil {
		return nil, ErrMissing
	}
	f, err := using(s.impl(), func() (*rt.Func, error) { return s.impl().NewFunc((*rt.HostFunc)(h)) })
	return (*Func)(f), err
}

// Caller describes the call of a host function, until that function returns.
type Caller rt.Caller

func (c *Caller) impl() *rt.Caller { return (*rt.Caller)(c) }

// Context returns the context of the call into the guest.
func (c *Caller) Context() context.Context { return c.impl().Context() }

// Data returns what [HostFunc.With] gave the host function, or nil.
func (c *Caller) Data() any { return c.impl().Data() }

// Instance returns the instance that imported the host function, or nil.
func (c *Caller) Instance() *Instance { return (*Instance)(c.impl().Instance()) }

// Memory returns that instance's first memory, exported or not, or nil.
func (c *Caller) Memory() *Memory { return (*Memory)(c.impl().Memory()) }
