package runtime

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// types numbers the types of all modules, so that a test for a type compares one
// word. Outside a module, a type is canonical: it refers to others by those ids.
var types wasm.TypeRegistry

// noTypes stands for the module of a type that names no other.
var noTypes wasm.Module

// Top returns the abstract type at the top of a canonical reference type's hierarchy.
func Top(t wasm.ValType) wasm.HeapType {
	h := t.Heap()
	if h.IsIndex() {
		h = types.Type(wasm.TypeID(h)).Form
	}
	return noTypes.Top(h)
}

// traced reports whether the collector must see the values of a canonical type.
func traced(t wasm.ValType) bool { return t.IsRef() && t != wasm.FuncRef && Top(t) != wasm.HeapFunc }

// shapes holds what generated code and the collector look up by type id. It stays
// empty until a module has subtypes or objects. An id's entries never change
// while anything has that type.
var shapes shapeTable

type shapeTable struct {
	mu      sync.Mutex
	supers  atomic.Uintptr // the table of abi.SupersShift, or 0
	objects atomic.Pointer[[]atomic.Pointer[abi.Object]]
}

// maxTypeIDs bounds the distinct types in the process, once any needs the table.
func maxTypeIDs() wasm.TypeID {
	if cramped.Load() {
		return 1 << 17
	}
	return 1 << 24
}

// define describes registered types. objects is nil, or parallel to ids.
func (t *shapeTable) define(ids []wasm.TypeID, objects []*abi.Object) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.supers.Load() == 0 {
		if objects == nil {
			return nil // types without subtypes match no row, and their zeros match no type
		}
		if err := t.mapSupers(); err != nil {
			return fmt.Errorf("cannot map the table of types: %w", err)
		}
	}
	for i, id := range ids {
		if id >= maxTypeIDs() {
			return fmt.Errorf("%w: the process has %d distinct types", ErrLimit, maxTypeIDs())
		}
		t.defineSupers(id)
		if objects != nil && objects[i] != nil {
			t.withRoomFor(id)[id].Store(objects[i])
		}
	}
	return nil
}

func (t *shapeTable) mapSupers() error {
	table, err := reserveWritable(uint64(maxTypeIDs()) << abi.SupersShift)
	t.supers.Store(table.start)
	return err
}

// sizeOf converts a size that only a machine with generated code will meet.
func sizeOf(size uint64) uintptr { return uintptr(size) }

type supersRow [1 << abi.SupersShift / 4]wasm.TypeID

func (t *shapeTable) row(id wasm.TypeID) *supersRow {
	return at[supersRow](t.supers.Load() + uintptr(id)<<abi.SupersShift)
}

// defineSupers relies on a supertype's row coming first.
func (t *shapeTable) defineSupers(id wasm.TypeID) {
	var row supersRow
	typ := types.Type(id)
	if typ.Super != wasm.NoSuper {
		row = *t.row(wasm.TypeID(typ.Super))
	}
	if row[typ.Depth] = id; row != *t.row(id) {
		*t.row(id) = row
	}
}

func (t *shapeTable) snapshot() []atomic.Pointer[abi.Object] {
	if objects := t.objects.Load(); objects != nil {
		return *objects
	}
	return nil
}

func (t *shapeTable) withRoomFor(id wasm.TypeID) []atomic.Pointer[abi.Object] {
	old := t.snapshot()
	if int(id) < len(old) {
		return old
	}
	objects := make([]atomic.Pointer[abi.Object], 2*id+64)
	for i := range old {
		objects[i].Store(old[i].Load())
	}
	t.objects.Store(&objects)
	return objects
}

// shapeOf returns the layout of an object.
func shapeOf(ref uint64) *abi.Object { return shapes.snapshot()[headerOf(ref).id].Load() }

// registerFunc gives one of the host's function types an id for the life of the store.
func (s *Store) registerFunc(t *wasm.FuncType, exceptions []*abi.Object) (wasm.TypeID, error) {
	id := types.RegisterFunc(*t)
	s.held.types = append(s.held.types, id)
	return id, shapes.define([]wasm.TypeID{id}, exceptions)
}

// registerTypes gives the module's types their ids.
func (m *Module) registerTypes() error {
	m.typeIDs = types.Register(m.Module.Module)
	if m.Features != 0 {
		m.canonicalFuncs = make([]wasm.FuncType, len(m.Types))
		for i, id := range m.typeIDs {
			m.canonicalFuncs[i] = types.Type(id).Func
		}
	}
	return shapes.define(m.typeIDs, m.Layout.Objects)
}

// signature returns a function type in canonical form.
func (m *Module) signature(typeIndex uint32) *wasm.FuncType {
	if m.canonicalFuncs == nil {
		return m.Signature(typeIndex)
	}
	return &m.canonicalFuncs[typeIndex]
}

func (m *Module) funcType(index uint32) *wasm.FuncType { return m.signature(m.Funcs[index].Type) }
