package wast

import (
	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm"
)

// This file finds the commands that a skipped command makes meaningless.
//
// Every instance, live or skipped, has a model in which imports and exports are
// shared objects. What a command may read and write comes from the code that it
// can reach. A skipped command leaves what it may write stale, and a command
// that may read something stale is skipped in turn.

// An instance is live unless features are missing.
type instance struct {
	module  *wasm.Module
	live    *wasmjit.Instance
	missing wasm.Features
	exports map[string]wasm.Export
	objects [wasm.ExternTag + 1][]*object
}

// An object is a function, table, memory, global or tag.
type object struct {
	owner          *instance // nil for an import that no instance provides
	index          uint32    // in the owner
	contents, size cell
	holders        []*instance // that define or import it
}

// A cell is a piece of state. It is stale for want of the features it holds.
type cell struct{ stale wasm.Features }

// model makes the model of a new instance.
func (r *runner) model(def *definition) *instance {
	m := def.module
	inst := &instance{module: m, missing: def.missing, exports: make(map[string]wasm.Export, len(m.Exports))}
	for _, e := range m.Exports {
		inst.exports[e.Name] = e
	}
	add := func(kind wasm.ExternKind, o *object) {
		o.holders = append(o.holders, inst)
		inst.objects[kind] = append(inst.objects[kind], o)
	}
	for _, imp := range m.Imports {
		o := new(object)
		if from := r.registered[imp.Module]; from != nil {
			inst.missing |= from.missing
			if e, ok := from.exports[imp.Name]; ok && e.Kind == imp.Kind {
				o = from.objects[e.Kind][e.Index]
			}
		}
		add(imp.Kind, o)
	}
	for kind, total := range [...]int{len(m.Funcs), len(m.Tables), len(m.Memories), len(m.Globals), len(m.Tags)} {
		for i := len(inst.objects[kind]); i < total; i++ {
			add(wasm.ExternKind(kind), &object{owner: inst, index: uint32(i)})
		}
	}
	return inst
}

// settle returns the features for want of which a command is skipped, given
// those that its instance lacks, and accounts for skipping it.
func (r *runner) settle(missing wasm.Features, e *effects) wasm.Features {
	if missing == 0 {
		missing = e.staleReads
	}
	if missing != 0 {
		for _, c := range e.writes {
			c.stale |= missing
			r.anyStale = true
		}
	}
	return missing
}

// effects gathers what a command may do.
type effects struct {
	staleReads wasm.Features
	writes     []*cell
	reached    map[*object]bool // functions, and tables that are called through
	funcs      []*object        // the functions, in the order of reaching them
}

func newEffects() *effects { return &effects{reached: map[*object]bool{}} }

// startup returns the effects of instantiation, or only those of linking.
func (inst *instance) startup(links bool) *effects {
	e, m := newEffects(), inst.module
	for _, imp := range m.Imports {
		e.touch(inst.objects[imp.Kind][imp.Index], measure)
	}
	if !links {
		return e
	}
	for _, segment := range m.Elems {
		if segment.Mode == wasm.SegmentActive && len(segment.Init) > 0 {
			e.touch(inst.objects[wasm.ExternTable][segment.Table], write)
		}
	}
	for _, segment := range m.Datas {
		if segment.Mode == wasm.SegmentActive && segment.End > segment.Start {
			e.touch(inst.objects[wasm.ExternMemory][segment.Memory], write)
		}
	}
	if m.HasStart {
		e.call(inst.objects[wasm.ExternFunc][m.Start])
	}
	return e.follow()
}

// action returns the effects of calling a function or reading a global.
func (inst *instance) action(export wasm.Export) *effects {
	e := newEffects()
	if o := inst.objects[export.Kind][export.Index]; export.Kind == wasm.ExternFunc {
		e.call(o)
	} else {
		e.touch(o, read)
	}
	return e.follow()
}

// An access is a way to use an object. Each depends on the object's size.
type access uint8

const (
	measure access = 0
	read    access = 1
	write   access = 2
	grow    access = 4
)

func (e *effects) touch(o *object, how access) {
	e.staleReads |= o.size.stale
	if how&read != 0 {
		e.staleReads |= o.contents.stale
	}
	if how&write != 0 {
		e.writes = append(e.writes, &o.contents)
	}
	if how&grow != 0 {
		e.writes = append(e.writes, &o.size)
	}
}

func (e *effects) call(f *object) {
	if f.owner != nil && !e.reached[f] {
		e.reached[f] = true
		e.funcs = append(e.funcs, f)
	}
}

// callDeclared calls each function that inst can make a reference to.
func (e *effects) callDeclared(inst *instance) {
	for i, f := range inst.objects[wasm.ExternFunc] {
		if inst.module.Declared(uint32(i)) {
			e.call(f)
		}
	}
}

// callThrough takes a table to hold references from any instance that has it.
func (e *effects) callThrough(table *object) {
	if !e.reached[table] {
		e.reached[table] = true
		e.touch(table, read)
		for _, holder := range table.holders {
			e.callDeclared(holder)
		}
	}
}

// follow reads the functions that were called, and those that they call.
func (e *effects) follow() *effects {
	var instruction wasm.Instruction
	for i := 0; i < len(e.funcs); i++ {
		f := e.funcs[i]
		m := f.owner.module
		// The module is valid, so there are no errors.
		_, offset, err := m.ReadLocals(f.index)
		for err == nil && offset < m.Funcs[f.index].End {
			offset, err = m.ReadInstruction(offset, &instruction)
			e.execute(f.owner, &instruction)
		}
	}
	return e
}

func (e *effects) execute(inst *instance, in *wasm.Instruction) {
	memories, tables := inst.objects[wasm.ExternMemory], inst.objects[wasm.ExternTable]
	switch in.Op.Class() {
	case wasm.ClassCall, wasm.ClassReturnCall:
		e.call(inst.objects[wasm.ExternFunc][in.X])
	case wasm.ClassCallIndirect, wasm.ClassReturnCallIndirect:
		e.callThrough(tables[in.Y])
	case wasm.ClassCallRef, wasm.ClassReturnCallRef:
		e.callDeclared(inst)
		for _, table := range tables {
			e.callThrough(table)
		}
	case wasm.ClassGlobalGet:
		e.touch(inst.objects[wasm.ExternGlobal][in.X], read)
	case wasm.ClassGlobalSet:
		e.touch(inst.objects[wasm.ExternGlobal][in.X], write)
	case wasm.ClassLoad, wasm.ClassLoadLane:
		e.touch(memories[in.Mem.Memory], read)
	case wasm.ClassStore, wasm.ClassStoreLane:
		e.touch(memories[in.Mem.Memory], write)
	case wasm.ClassAtomic:
		e.touch(memories[in.Mem.Memory], read|write)
	case wasm.ClassMemorySize:
		e.touch(memories[in.X], measure)
	case wasm.ClassMemoryGrow:
		e.touch(memories[in.X], grow)
	case wasm.ClassMemoryFill:
		e.touch(memories[in.X], write)
	case wasm.ClassMemoryInit:
		e.touch(memories[in.Y], write)
	case wasm.ClassMemoryCopy:
		e.touch(memories[in.X], write)
		e.touch(memories[in.Y], read)
	case wasm.ClassTableGet:
		e.touch(tables[in.X], read)
	case wasm.ClassTableSize:
		e.touch(tables[in.X], measure)
	case wasm.ClassTableGrow:
		e.touch(tables[in.X], grow)
	case wasm.ClassTableSet, wasm.ClassTableFill:
		e.touch(tables[in.X], write)
	case wasm.ClassTableInit:
		e.touch(tables[in.Y], write)
	case wasm.ClassTableCopy:
		e.touch(tables[in.X], write)
		e.touch(tables[in.Y], read)
	}
}
