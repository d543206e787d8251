package debuginfo

import (
	"cmp"
	"encoding/binary"
	"sort"

	"github.com/wasmjit/wasmjit/wasm"
)

// goReader reads the tables that the runtime of a Go guest, from Go 1.21 on,
// keeps in memory for its own stack traces. No linker flag removes them.
//
// A Go PC is PC_F<<16 + PC_B. PC_F is the function's slot in the module's table.
// PC_B counts the points of interest within it; see goCode.
type goReader struct {
	*Info
	slots map[uint32]uint32 // from a function's index to its PC_F

	// The parts of runtime.moduledata.
	funcNames, unitFiles, fileNames, pcValues, funcs, funcIndex, funcData []byte

	text  uint64 // which the entries of funcIndex count from
	shift uint8  // from such an entry to PC_F
}

const (
	goFirstSlot = 0x1000
	goPCBits    = 16 // of PC_B
	goMagic     = "\xf1\xff\xff\xff\x00\x00\x01\x08"
)

// The words of runtime.moduledata, and of the header that it points to.
const (
	goModuleHeader    = 0
	goModuleFuncNames = 1 // a slice, as are the next five
	goModuleUnitFiles = 4
	goModuleFileNames = 7
	goModulePCValues  = 10
	goModuleFuncs     = 13
	goModuleFuncIndex = 16
	goModuleMinPC     = 20
	goModuleText      = 22
	goModuleFuncData  = 40

	goHeaderFuncNames = 4
	goHeaderSize      = 9 * 8
)

// The 32-bit words of runtime._func and runtime.inlinedCall.
const (
	goFuncName          = 1
	goFuncFiles         = 5
	goFuncLines         = 6
	goFuncPCTableCount  = 7
	goFuncUnit          = 8
	goFuncStartLine     = 9
	goFuncDataCount     = 10 // in the top byte
	goFuncPCTables      = 11 // followed by the offsets of its data
	goInlineIndexTable  = 2
	goInlineTreeData    = 3
	goInlinedName       = 1
	goInlinedParentPC   = 2
	goInlinedCallLength = 4
)

func openGo(in *Info) reader {
	m := in.module
	if len(m.Elems) != 1 || m.Elems[0].Offset.Op != wasm.I32Const || m.Elems[0].Offset.Value != goFirstSlot {
		return nil
	}
	memory := initialMemory(m)
	moduleData := findGoModuleData(memory)
	word := func(i uint64) uint64 { return uintAt(memory, moduleData, i, 8) }
	slice := func(i, elementSize uint64) []byte {
		c := cursorAt(memory, word(i))
		return c.bytes(word(i+1) * elementSize)
	}
	r := &goReader{
		Info: in, slots: map[uint32]uint32{}, text: word(goModuleText),
		funcNames: slice(goModuleFuncNames, 1), unitFiles: slice(goModuleUnitFiles, 4),
		fileNames: slice(goModuleFileNames, 1), pcValues: slice(goModulePCValues, 1),
		funcs: slice(goModuleFuncs, 1), funcIndex: slice(goModuleFuncIndex, 8),
		funcData: memory[min(word(goModuleFuncData), uint64(len(memory))):],
	}
	if r.slotOf(0) == word(goModuleMinPC) { // before Go 1.26, an entry is a whole PC
		r.shift = goPCBits
	}
	// wasm-opt renumbers functions, but leaves them in their slots.
	for i, element := range m.Elems[0].Init {
		if element.Op == wasm.RefFunc {
			r.slots[uint32(element.Value)] = goFirstSlot + uint32(i)
		}
	}
	return r
}

// initialMemory joins the data segments. Go leaves out runs of zeros, so the
// result may be larger than the module, but only by a bounded factor.
func initialMemory(m *wasm.Module) []byte {
	limit := min(16*uint64(len(m.Bytes))+1<<20, wasm.MaxModuleSize)
	end := func(d wasm.Data) uint64 {
		end := d.Offset.Value + uint64(d.End-d.Start)
		if d.Mode != wasm.SegmentActive || d.Memory != 0 || d.Offset.Op != wasm.I32Const || end > limit {
			return 0
		}
		return end
	}
	var size uint64
	for _, d := range m.Datas {
		size = max(size, end(d))
	}
	const trailingZeros = 512
	memory := make([]byte, size+trailingZeros)
	for _, d := range m.Datas {
		if end(d) > 0 {
			copy(memory[d.Offset.Value:], m.Bytes[d.Start:d.End])
		}
	}
	return memory
}

// findGoModuleData looks for two pointers: to a header, and to the names that
// the header locates. A header alone could be part of an embedded file.
func findGoModuleData(memory []byte) uint64 {
	word := func(base, i uint64) uint64 { return binary.LittleEndian.Uint64(memory[base+8*i:]) }
	last := uint64(len(memory)-goHeaderSize) &^ 7
	for at := last; ; at -= 8 {
		require(at > 0)
		header := word(at, goModuleHeader)
		if header <= last && string(memory[header:header+8]) == goMagic &&
			word(at, goModuleFuncNames) == header+word(header, goHeaderFuncNames) {
			return at
		}
	}
}

// slotOf returns the PC_F of an entry of funcIndex.
func (r *goReader) slotOf(i int) uint64 {
	return (r.text + uintAt(r.funcIndex, 0, 2*uint64(i), 4)) >> r.shift
}

// A goFunc is the offset of a runtime._func.
type goFunc uint64

func (r *goReader) find(index uint32) goFunc {
	slot, count := uint64(r.slots[index]), len(r.funcIndex)/8-1 // the last entry only marks the end
	i := sort.Search(count, func(i int) bool { return r.slotOf(i) >= slot })
	require(i < count && r.slotOf(i) == slot)
	return goFunc(uintAt(r.funcIndex, 0, 2*uint64(i)+1, 4))
}

func (r *goReader) field(f goFunc, word uint64) uint64 { return uintAt(r.funcs, uint64(f), word, 4) }

func (r *goReader) name(offset uint64) string {
	return r.symbol(cstringAt(r.funcNames, offset), readableGo)
}

func (r *goReader) symbolOf(index uint32) string { return r.name(r.field(r.find(index), goFuncName)) }

// A pcTable gives each PC_B of a function a value, in runs.
type pcTable []pcRun

type pcRun struct {
	end   uint32
	value int32
}

func (r *goReader) readPCTable(offset uint64) (table pcTable) {
	if offset == 0 {
		return nil
	}
	run := pcRun{value: -1}
	for c := cursorAt(r.pcValues, offset); ; table = append(table, run) {
		r.budget.spend(1)
		step := c.zigzag()
		if step == 0 && len(table) > 0 {
			return table
		}
		run.value += int32(step)
		run.end += uint32(c.uleb())
	}
}

func (t pcTable) at(pc uint32) int32 {
	if i := sort.Search(len(t), func(i int) bool { return t[i].end > pc }); i < len(t) {
		return t[i].value
	}
	return -1
}

// goPositions turns the PC_Bs of one function into sites.
type goPositions struct {
	*goReader
	outermost             string
	unit                  uint64
	files, lines, inlines pcTable
	tree                  uint64 // in funcData
	callers               map[uint32]goCaller
}

type goCaller struct {
	*site
	depth int
}

func (r *goReader) positions(f goFunc, name string) *goPositions {
	p := &goPositions{
		goReader: r, outermost: name, unit: r.field(f, goFuncUnit),
		files: r.readPCTable(r.field(f, goFuncFiles)), lines: r.readPCTable(r.field(f, goFuncLines)),
	}
	tables := r.field(f, goFuncPCTableCount)
	if tables > goInlineIndexTable && r.field(f, goFuncDataCount)>>24 > goInlineTreeData {
		p.inlines = r.readPCTable(r.field(f, goFuncPCTables+goInlineIndexTable))
		p.tree = r.field(f, goFuncPCTables+tables+goInlineTreeData)
	}
	return p
}

// site returns the site of a PC_B, which has the given number of frames inside
// it, and how many frames it has outside.
func (p *goPositions) site(pc uint32, inside int) (s site, outside int) {
	p.budget.spend(1)
	s.Func = p.outermost
	if file, line := p.files.at(pc), p.lines.at(pc); file >= 0 && line >= 0 {
		path := cstringAt(p.fileNames, uintAt(p.unitFiles, 0, p.unit+uint64(file), 4))
		s = newSite(Frame{Func: p.outermost, File: p.file(path), Line: uint32(line)}, nil)
	}
	call := p.inlines.at(pc)
	if call < 0 || inside >= maxInlineDepth {
		return s, 0
	}
	field := func(word uint64) uint64 {
		return uintAt(p.funcData, p.tree, uint64(call)*goInlinedCallLength+word, 4)
	}
	parentPC := uint32(field(goInlinedParentPC))
	caller := memo(&p.callers, parentPC, func() goCaller {
		parent, depth := p.site(parentPC, inside+1)
		return goCaller{&parent, depth + 1}
	})
	if caller.depth >= maxInlineDepth {
		return *caller.site, caller.depth - 1
	}
	s.Func, s.caller = cmp.Or(p.name(field(goInlinedName)), unnamed), caller.site
	return s, caller.depth
}

func (r *goReader) addRows(t *Table, index uint32) {
	f := r.find(index)
	p := r.positions(f, t.name)
	require(len(p.lines) > 0)

	// The code that jumps to a block belongs to no statement.
	entry, _ := p.site(0, 0)
	for entry.caller != nil {
		entry = *entry.caller
	}
	entry.Line = uint32(r.field(f, goFuncStartLine))
	t.add(t.start, newSite(entry.Frame, nil))

	code := goCode{module: r.module, slot: r.slots[index], lastPC: p.lines[len(p.lines)-1].end - 1}
	code.stretches(index, func(offset, pc uint32) {
		s, _ := p.site(pc, 0)
		t.add(offset, s)
	})
}
