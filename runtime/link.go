package runtime

import (
	"fmt"
	"slices"

	"github.com/wasmjit/wasmjit/wasm"
)

// Extern is a *HostFunc, *Func, *Table, *Memory or *Global. Its methods need no Store.Use.
type Extern interface {
	// Store returns nil for a HostFunc.
	Store() *Store
	// ExternType has the current size of a memory or table as its minimum.
	ExternType() *ExternType
}

// ExternType is the type of an import or export.
type ExternType struct {
	Kind        wasm.ExternKind
	Func        *wasm.FuncType
	Value       wasm.ValType // of a global, or of a table's elements
	Mutable     bool
	wasm.Limits // of a memory or table
}

// matches reports whether something of type t can be imported as want.
func (t *ExternType) matches(want *ExternType) bool {
	if t.Kind != want.Kind {
		return false
	}
	if t.Kind == wasm.ExternFunc {
		return slices.Equal(t.Func.Params, want.Func.Params) && slices.Equal(t.Func.Results, want.Func.Results)
	}
	return t.Value == want.Value && t.Mutable == want.Mutable &&
		t.Min >= want.Min && (!want.HasMax || t.HasMax && t.Max <= want.Max)
}

// checkImports reports the first of m's imports that externs do not satisfy.
func (s *Store) checkImports(m *Module, externs []Extern) error {
	for i, im := range m.Imports {
		e, want := externs[i], m.TypeOf(im.Kind, im.Index)
		if e == nil {
			return &LinkError{im.Module, im.Name, want, nil}
		}
		var err error
		if h, ok := e.(*HostFunc); ok {
			err = h.check()
		} else if e.Store() != s {
			err = ErrWrongStore
		}
		if err != nil {
			return fmt.Errorf("import %q %q: %w", im.Module, im.Name, err)
		}
		if got := e.ExternType(); !got.matches(want) {
			return &LinkError{im.Module, im.Name, want, got}
		}
	}
	return nil
}

// bind enters an import, which has been checked, in the instance.
func (in *Instance) bind(index uint32, e Extern) {
	layout := in.module.Layout
	if f, ok := e.(*Func); ok && f.record.host() != nil {
		e = f.record.host() // it gets a record that names this instance as its caller
	}
	switch e := e.(type) {
	case *HostFunc:
		record := in.store.newHostRecord(e, in, in.module.typeIDs[in.module.Funcs[index].Type])
		in.setAddress(layout.Funcs[index].Offset, addressOf(record))
	case *Func:
		in.setAddress(layout.Funcs[index].Offset, addressOf(e.record))
	case *Table:
		in.tables[index] = e
		in.setAddress(layout.Tables[index].Offset, addressOf(e.record))
	case *Memory:
		in.memory = e
	case *Global:
		in.importedGlobals[index] = e
		in.setAddress(layout.Globals[index].Offset, addressOfElems(e.cell))
	}
}
