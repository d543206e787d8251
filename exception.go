package wasmjit

import (
	"fmt"
	"slices"

	rt "github.com/wasmjit/wasmjit/runtime"
)

// Tag tells exceptions apart, and says what values they carry.
type Tag rt.Tag

func (t *Tag) impl() *rt.Tag     { return (*rt.Tag)(t) }
func (t *Tag) extern() rt.Extern { return externOf(t.impl()) }

// NewTag returns a tag that the store's instances can import.
func (s *Store) NewTag(t TagType) (*Tag, error) {
	for _, param := range t.Params {
		if err := checkValType(param); err != nil {
			return nil, err
		}
	}
	tag, err := using(s.impl(), func() (*rt.Tag, error) { return s.impl().NewTag(t.Params) })
	return (*Tag)(tag), err
}

// Type returns the tag's type.
func (t *Tag) Type() TagType { return typeOfExtern[TagType](t) }

// thrown lets the runtime recognize an Exception.
type thrown = rt.Thrown

// Exception is a WebAssembly exception. A call returns one that no guest caught.
// A host function throws one by returning it, unwrapped, as its error.
type Exception struct {
	thrown
	tag  *Tag
	args []Value
}

// NewException returns an exception whose values must match the tag's type.
func (t *Tag) NewException(args ...Value) (*Exception, error) {
	if t == nil {
		return nil, ErrMissing
	}
	s := t.impl().Store()
	return using(s, func() (*Exception, error) {
		handle, err := t.impl().NewException(func(slots []uint64) error { return lowerAll(s, slots, t.Type().Params, args, "value") })
		if err != nil {
			return nil, publicError(err)
		}
		return &Exception{thrown{Exception: handle}, t, slices.Clone(args)}, nil
	})
}

// exceptionOf describes an exception of a store that the caller holds.
func exceptionOf(h *rt.Handle) *Exception {
	tag, slots := h.Payload()
	return &Exception{thrown{Exception: h}, (*Tag)(tag), liftAll(h.Store(), slots, tag.ExternType().Func.Params)}
}

// Tag returns the exception's tag, which is equal to the one that made or exports it.
func (e *Exception) Tag() *Tag { return e.tag }

// Args returns the values that the exception carries.
func (e *Exception) Args() []Value { return slices.Clone(e.args) }

func (e *Exception) Error() string { return fmt.Sprint("uncaught wasm exception: ", e.args) }
