package wasmgen

import "github.com/wasmjit/wasmjit/wasm"

// The tables. Random code changes only the last two. Every function reference
// that it handles is null or names a probe: a function that returns its own number.
const (
	callTable = iota
	funcTable
	externTable
	scratchTable // where a reference is put to be called

	minTableSize = 8
	maxTableSize = 20
)

var tableTypes = [...]wasm.ValType{
	callTable: wasm.FuncRef, funcTable: wasm.FuncRef, externTable: wasm.ExternRef, scratchTable: wasm.FuncRef,
}

// The passive element segments.
const (
	keptElems = iota
	droppedElems
)

var probeType = wasm.FuncType{Results: []wasm.ValType{wasm.I32}}

// needProbes creates the probes, and with them the tables that hold references.
func (g *generator) needProbes() []*function {
	for len(g.probes) < 3 {
		f := g.declare(probeType)
		g.probes = append(g.probes, f)
		f.i32(len(g.probes) + 1)
		f.emit(wasm.End)
		f.finished = true
	}
	return g.probes
}

// identifyRef turns the reference on top of the stack into an i32 that tells it from others.
func (f *function) identifyRef(t wasm.ValType) {
	if t == wasm.ExternRef {
		f.emit(wasm.RefIsNull)
		return
	}
	if f.identify == nil {
		f.defineIdentify()
	}
	f.emit(wasm.Call, f.identify.index)
}

func (g *generator) defineIdentify() {
	g.needProbes()
	f := g.declare(wasm.FuncType{Params: []wasm.ValType{wasm.FuncRef}, Results: probeType.Results})
	f.get(f.locals[0])
	f.emit(wasm.RefIsNull)
	f.open(wasm.If, probeType, &label{})
	f.i32(1)
	f.emit(wasm.Else)
	f.i32(0)
	f.get(f.locals[0])
	f.emit(wasm.TableSet, scratchTable)
	f.i32(0)
	f.emit(wasm.CallIndirect, f.typeIndex(probeType), scratchTable)
	f.close()
	f.emit(wasm.End)
	f.finished = true
	g.identify = f
}

// digestTable pushes an i32 that depends on the size and elements of a table.
func (f *function) digestTable(table uint32) {
	i := f.newLocal(wasm.I32)
	f.emit(wasm.TableSize, table)
	f.tee(i)
	f.open(wasm.Loop, wasm.FuncType{Params: probeType.Results, Results: probeType.Results}, &label{})
	f.apply(wasm.I32Mul, 31)
	f.get(i)
	f.apply(wasm.I32Sub, 1)
	f.tee(i)
	f.emit(wasm.TableGet, table)
	f.identifyRef(tableTypes[table])
	f.emit(wasm.I32Add)
	f.get(i)
	f.emit(wasm.BrIf, 0)
	f.close()
}

func (f *function) tableFor(t wasm.ValType) uint32 {
	f.needProbes()
	if t == wasm.ExternRef {
		return externTable
	}
	return funcTable
}

// tableIndex pushes an index or a count; the sum of two lies within any table.
func (f *function) tableIndex() { f.length(minTableSize / 2) }

func (f *function) tableValue(t wasm.ValType) bool {
	if !t.IsRef() {
		return false
	}
	f.tableIndex()
	f.emit(wasm.TableGet, f.tableFor(t))
	return true
}

func (f *function) tableStatement(t wasm.ValType) bool {
	if f.size < 20 { // the tables and their helpers would dwarf the module
		return false
	}
	table := f.tableFor(t)
	t = tableTypes[table]
	switch op := oneOf(f.random, wasm.TableSet, wasm.TableSet, wasm.TableFill, wasm.TableCopy, wasm.TableInit,
		wasm.TableGrow, wasm.TableSize, wasm.ElemDrop); op {
	case wasm.TableSet, wasm.TableFill:
		f.tableIndex()
		f.value(t)
		if op == wasm.TableFill {
			f.tableIndex()
		}
		f.emit(op, table)
	case wasm.TableCopy, wasm.TableInit:
		for range 3 {
			f.tableIndex()
		}
		switch {
		case op == wasm.TableCopy:
			f.emit(op, table, table)
		case f.hazard():
			f.emit(op, droppedElems, funcTable)
		default:
			f.emit(op, keptElems, funcTable)
		}
	case wasm.TableGrow:
		f.value(t)
		f.expand(wasm.I32, "0|1|5|-1", "x 3 and")
		fallthrough
	case wasm.TableSize:
		f.emit(op, table)
		f.sink(wasm.I32)
	case wasm.ElemDrop:
		f.emit(op, droppedElems)
	}
	return true
}
