package runtime

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// Instance is an instantiated module.
type Instance struct {
	store  *Store
	module *Module
	// context is what generated code sees, laid out by the module's abi.Layout.
	context []uint64

	memory                    *Memory
	tables                    []*Table
	importedGlobals           []*Global
	droppedData, droppedElems []bool

	// startRecord serves a start function that has no record in the context.
	startRecord funcRecord
}

// Instantiate creates an instance of m, given an Extern or nil for each import.
// One that fails after linking stays in the store, because imported tables may
// already refer to its functions.
func (s *Store) Instantiate(ctx context.Context, m *Module, imports []Extern) (*Instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.checkImports(m, imports); err != nil {
		return nil, err
	}
	if !m.Retain() {
		return nil, fmt.Errorf("module is %w", ErrClosed)
	}
	in := &Instance{
		store:           s,
		module:          m,
		context:         make([]uint64, m.Layout.Size/8),
		tables:          make([]*Table, len(m.Tables)),
		importedGlobals: make([]*Global, m.ImportedGlobals),
		droppedData:     make([]bool, len(m.Datas)),
		droppedElems:    make([]bool, len(m.Elems)),
	}
	in.context[abi.ContextOwner/8] = uint64(len(s.instances))
	s.instances = append(s.instances, in)
	for i, im := range m.Imports {
		in.bind(im.Index, imports[i])
	}
	in.defineFuncs()
	in.defineGlobals()
	for _, step := range [...]func(context.Context) error{in.defineTables, in.defineMemory, in.copyElems, in.copyData, in.start} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return in, nil
}

func (in *Instance) address() uintptr { return addressOfElems(in.context) }

func (in *Instance) setAddress(offset int32, addr uintptr) { in.context[offset/8] = uint64(addr) }

// locate returns the address of what lies at p.
func (in *Instance) locate(p abi.Place) uintptr {
	if p.Indirect {
		return uintptr(in.context[p.Offset/8])
	}
	return in.address() + uintptr(p.Offset)
}

func (in *Instance) defineFuncs() {
	m := in.module
	for i, id := range m.typeIDs {
		*at[wasm.TypeID](in.address() + uintptr(m.Layout.TypeID(uint32(i)))) = id
	}
	for i := m.ImportedFuncs; i < uint32(len(m.Funcs)); i++ {
		if p := m.Layout.Funcs[i]; p.Offset != 0 {
			*at[funcRecord](in.locate(p)) = in.recordOf(i)
		}
	}
}

// recordOf returns the record of a function that the module defines.
func (in *Instance) recordOf(index uint32) funcRecord {
	m := in.module
	return funcRecord{slot: addressOf(&m.slots[index]), context: in.address(), typeID: m.typeIDs[m.Funcs[index].Type], index: index}
}

func (in *Instance) defineGlobals() {
	m := in.module
	for i := m.ImportedGlobals; i < uint32(len(m.Globals)); i++ {
		bits := in.evaluate(m.Globals[i].Init)
		copy(in.cell(i), bits[:])
		if m.Globals[i].Type == wasm.ExternRef {
			in.store.globals = append(in.store.globals, in.global(i))
		}
	}
}

// cell returns the slots of a global that the module defines.
func (in *Instance) cell(index uint32) []uint64 {
	return in.context[in.module.Layout.Globals[index].Offset/8:][:Slots(in.module.Globals[index].Type)]
}

func (in *Instance) global(index uint32) *Global {
	if index < in.module.ImportedGlobals {
		return in.importedGlobals[index]
	}
	g := &in.module.Globals[index]
	return &Global{store: in.store, cell: in.cell(index), typ: g.Type, mutable: g.Mutable}
}

// evaluate returns the slots of a constant expression of WebAssembly 2.0.
func (in *Instance) evaluate(e wasm.ConstExpr) [2]uint64 {
	switch e.Op {
	case wasm.RefFunc:
		return [2]uint64{uint64(in.locate(in.module.Layout.Funcs[e.Value]))}
	case wasm.RefNull:
		return [2]uint64{}
	case wasm.GlobalGet:
		return in.global(uint32(e.Value)).Get()
	case wasm.V128Const:
		v := in.module.ConstV128(e)
		return [2]uint64{binary.LittleEndian.Uint64(v[:]), binary.LittleEndian.Uint64(v[8:])}
	}
	return [2]uint64{e.Value}
}

func (in *Instance) defineTables(context.Context) (err error) {
	m := in.module
	for i := int(m.ImportedTables); i < len(m.Tables) && err == nil; i++ {
		record := at[tableRecord](in.locate(m.Layout.Tables[i]))
		in.tables[i], err = in.store.newTable(record, m.Tables[i].Elem, m.Tables[i].Limits)
	}
	return err
}

func (in *Instance) defineMemory(context.Context) (err error) {
	if m := in.module; in.memory == nil && len(m.Memories) > 0 {
		in.memory, err = in.store.NewMemory(m.Memories[0].Limits)
	}
	if in.memory != nil {
		in.setAddress(abi.ContextMemoryBase, in.memory.base())
		in.setAddress(abi.ContextMemory, addressOf(&in.memory.record))
	}
	return err
}

func (in *Instance) copyElems(ctx context.Context) error {
	for i := range in.module.Elems {
		e := &in.module.Elems[i]
		if e.Mode == wasm.SegmentActive {
			to := uint32(in.evaluate(e.Offset)[0])
			if err := in.initTable(ctx, in.tables[e.Table], uint32(i), to, 0, uint32(len(e.Init))); err != nil {
				return err
			}
		}
		in.droppedElems[i] = e.Mode != wasm.SegmentPassive
	}
	return nil
}

func (in *Instance) copyData(ctx context.Context) error {
	in.populateData()
	for i := range in.module.Datas {
		if d := &in.module.Datas[i]; d.Mode == wasm.SegmentActive {
			if err := in.initMemory(ctx, uint32(i), uint32(in.evaluate(d.Offset)[0]), 0, d.End-d.Start); err != nil {
				return err
			}
			in.droppedData[i] = true
		}
	}
	return nil
}

// populateData maps the pages that the active segments will write with one
// system call, if they span several and leave few gaps.
func (in *Instance) populateData() {
	low, high, total := ^uint64(0), uint64(0), uint64(0)
	for i := range in.module.Datas {
		if d := &in.module.Datas[i]; d.Mode == wasm.SegmentActive {
			start, size := in.evaluate(d.Offset)[0], uint64(d.End-d.Start)
			low, high, total = min(low, start), max(high, start+size), total+size
		}
	}
	if total > 2*pageSize && high-low < 2*total && high <= in.memory.Size() {
		low &^= pageSize - 1
		advise(in.memory.base()+uintptr(low), uintptr(high-low), advisePopulate)
	}
}

func (in *Instance) start(ctx context.Context) error {
	m := in.module
	if !m.HasStart {
		return nil
	}
	f := &Func{store: in.store, typ: m.FuncType(m.Start)}
	if p := m.Layout.Funcs[m.Start]; p.Offset != 0 {
		f.record = at[funcRecord](in.locate(p))
	} else {
		in.startRecord = in.recordOf(m.Start)
		f.record = &in.startRecord
	}
	return f.Call(ctx, nil)
}

// Store returns the instance's store, or nil for a nil instance. It needs no Store.Use.
func (in *Instance) Store() *Store {
	if in == nil {
		return nil
	}
	return in.store
}

// Export returns the export with the given name, or nil. It needs no Store.Use.
func (in *Instance) Export(name string) Extern {
	e := in.module.export(name)
	if e == nil {
		return nil
	}
	switch e.Kind {
	case wasm.ExternFunc:
		record := at[funcRecord](in.locate(in.module.Layout.Funcs[e.Index]))
		return &Func{store: in.store, record: record, typ: in.module.FuncType(e.Index)}
	case wasm.ExternTable:
		return in.tables[e.Index]
	case wasm.ExternMemory:
		return in.memory
	}
	return in.global(e.Index)
}
