package runtime

import (
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// template is the part of an instance's function records and tables that all
// instances of a module share. Making one then costs a copy and an addition for
// each element, and call_indirect needs no test for an element not yet made.
type template struct {
	// context is the end of one: the type ids, and then so many function records.
	context []uint64
	records int
	// elems has, for each segment made only of the module's own functions, the
	// offsets of their records in the context.
	elems [][]int32
}

const recordWords = abi.FuncRecordSize / 8

func (m *Module) template() *template {
	m.makeTemplate.Do(func() {
		t, layout := &m.instanceTemplate, m.Layout
		whole := make([]uint64, layout.Size/8)
		for i, id := range m.typeIDs {
			*at[wasm.TypeID](addressOfElems(whole) + uintptr(layout.TypeID(uint32(i)))) = id
		}
		for i := m.ImportedFuncs; i < uint32(len(m.Funcs)); i++ {
			if p := layout.Funcs[i]; p.Offset != 0 {
				*at[funcRecord](addressOf(&whole[p.Offset/8])) = m.recordOf(i)
				t.records++
			}
		}
		t.context = whole[layout.TypeID(0)/8:]
		for i := range m.Elems {
			t.elems = append(t.elems, m.recordOffsets(m.Elems[i].Init))
		}
	})
	return &m.instanceTemplate
}

// recordOf returns the record of a function that the module defines, but for its context.
func (m *Module) recordOf(index uint32) funcRecord {
	r := funcRecord{typeID: m.typeIDs[m.Funcs[index].Type], index: index}
	if m.Bytecode == nil {
		r.slot = uint64(addressOf(&m.slots[index]))
	}
	return r
}

func (m *Module) recordOffsets(exprs []wasm.ConstExpr) []int32 {
	offsets := make([]int32, len(exprs))
	for i, e := range exprs {
		if e.Op != wasm.RefFunc || m.Layout.Funcs[e.Value].Indirect {
			return nil
		}
		offsets[i] = m.Layout.Funcs[e.Value].Offset
	}
	return offsets
}
