package wasmgen

import (
	"encoding/binary"

	"github.com/wasmjit/wasmjit/wasm"
)

// code is a piece of the binary format.
type code struct{ bytes []byte }

func (c *code) raw(b ...byte) { c.bytes = append(c.bytes, b...) }

func (c *code) unsigned(values ...uint32) {
	for _, v := range values {
		c.bytes = binary.AppendUvarint(c.bytes, uint64(v))
	}
}

func (c *code) signed(v int64) {
	for ; v < -64 || v >= 64; v >>= 7 {
		c.raw(byte(v) | 0x80)
	}
	c.raw(byte(v) & 0x7f)
}

func (c *code) sized(b []byte) {
	c.unsigned(uint32(len(b)))
	c.raw(b...)
}

func (c *code) op(op wasm.Op, immediates ...uint32) {
	if prefix, n := op.Encoding(); prefix != 0 {
		c.raw(prefix)
		c.unsigned(n)
	} else {
		c.raw(byte(n))
	}
	c.unsigned(immediates...)
}

var constOps = [...]wasm.Op{
	wasm.I32: wasm.I32Const, wasm.I64: wasm.I64Const, wasm.F32: wasm.F32Const, wasm.F64: wasm.F64Const, wasm.V128: wasm.V128Const,
}

// number writes the constant that the slots hold.
func (c *code) number(t wasm.ValType, slots ...uint64) {
	c.op(constOps[t])
	switch t {
	case wasm.I32:
		c.signed(int64(int32(slots[0])))
	case wasm.I64:
		c.signed(int64(slots[0]))
	case wasm.F32:
		c.bytes = binary.LittleEndian.AppendUint32(c.bytes, uint32(slots[0]))
	default:
		for _, s := range slots {
			c.bytes = binary.LittleEndian.AppendUint64(c.bytes, s)
		}
	}
}

// scramble flips bits in every byte of the value on top of the stack.
func (c *code) scramble(t wasm.ValType) {
	const bits = 0xa5c3_96e1_b4d2_87f3
	switch t {
	case wasm.F32:
		c.op(wasm.I32ReinterpretF32)
		c.scramble(wasm.I32)
		c.op(wasm.F32ReinterpretI32)
	case wasm.F64:
		c.op(wasm.I64ReinterpretF64)
		c.scramble(wasm.I64)
		c.op(wasm.F64ReinterpretI64)
	default:
		c.number(t, bits, bits)
		c.op(opNamed(t, "xor"))
	}
}

func typeCode(t wasm.ValType) byte {
	if t.IsRef() {
		return t.Heap().Code()
	}
	return 0x80 - byte(t)
}

func (c *code) typeVector(types []wasm.ValType) {
	c.unsigned(uint32(len(types)))
	for _, t := range types {
		c.raw(typeCode(t))
	}
}

// section is a vector of entries.
type section struct {
	code
	count uint32
}

func (s *section) entry() *code {
	s.count++
	return &s.code
}

const (
	typeSection = iota + 1
	importSection
	funcSection
	tableSection
	memorySection
	globalSection
	exportSection
	_
	elemSection
	codeSection
	dataSection
	dataCountSection
)

var sectionOrder = [...]byte{
	typeSection, importSection, funcSection, tableSection, memorySection, globalSection,
	exportSection, elemSection, dataCountSection, codeSection, dataSection,
}

type sections [dataCountSection + 1]section

func (g *generator) encode() []byte {
	var s sections
	for _, t := range g.types {
		c := s[typeSection].entry()
		c.raw(0x60)
		c.typeVector(t.Params)
		c.typeVector(t.Results)
	}
	for _, f := range g.funcs {
		s.addFunc(f)
	}
	for _, v := range g.globals {
		c := s[globalSection].entry()
		c.raw(typeCode(v.typ), 0)
		if v.mutable {
			c.bytes[len(c.bytes)-1] = 1
		}
		c.raw(v.init.bytes...)
		c.op(wasm.End)
	}
	s.addMemory(g)
	if g.slots != nil || g.probes != nil {
		s.addTables(g)
	}

	out := code{[]byte("\x00asm\x01\x00\x00\x00")}
	for _, id := range sectionOrder {
		if s[id].count > 0 {
			var payload code
			payload.unsigned(s[id].count)
			payload.raw(s[id].bytes...)
			out.raw(id)
			out.sized(payload.bytes)
		}
	}
	return out.bytes
}

func (s *sections) addExport(name string, kind wasm.ExternKind, index uint32) {
	c := s[exportSection].entry()
	c.sized([]byte(name))
	c.unsigned(uint32(kind), index)
}

func (s *sections) addFunc(f *function) {
	if f.imported {
		c := s[importSection].entry()
		c.sized([]byte(HostModule))
		c.sized([]byte(f.Name))
		c.unsigned(uint32(wasm.ExternFunc), f.typ)
		return
	}
	s[funcSection].entry().unsigned(f.typ)
	if f.exported {
		s.addExport(f.Name, wasm.ExternFunc, f.index)
	}
	var body code
	declared := f.locals[len(f.Type.Params):]
	body.unsigned(uint32(len(declared)))
	for _, l := range declared {
		body.raw(1, typeCode(l.typ))
	}
	body.raw(f.bytes...)
	s[codeSection].entry().sized(body.bytes)
}

// The flags of limits and segments.
const (
	hasMaximum      = 1
	activeSegment   = 0
	passiveSegment  = 1
	activeWithIndex = 2
	elemExpressions = 4
)

func (c *code) zeroOffset() {
	c.number(wasm.I32, 0)
	c.op(wasm.End)
}

func (s *sections) addMemory(g *generator) {
	s[memorySection].entry().unsigned(hasMaximum, 1, maxPages)
	s.addExport(MemoryExport, wasm.ExternMemory, 0)
	s[dataCountSection].count = numDatas
	for i, data := range g.datas {
		c := s[dataSection].entry()
		if i == initialData {
			c.raw(activeSegment)
			c.zeroOffset()
		} else {
			c.raw(passiveSegment)
		}
		c.sized(data)
	}
}

func (s *sections) addTables(g *generator) {
	// The last slot of the call table stays null.
	n := uint32(len(g.slots))
	s[tableSection].entry().unsigned(uint32(typeCode(wasm.FuncRef)), hasMaximum, n+1, n+1)
	if g.probes != nil {
		for _, t := range tableTypes[funcTable:] {
			s[tableSection].entry().unsigned(uint32(typeCode(t)), hasMaximum, minTableSize, maxTableSize)
		}
		// The segments keptElems, droppedElems and the first contents of funcTable.
		for _, mode := range [...]byte{passiveSegment, passiveSegment, activeWithIndex} {
			s.addProbes(g, mode)
		}
	}
	c := s[elemSection].entry()
	c.raw(activeSegment)
	c.zeroOffset()
	c.unsigned(n)
	c.unsigned(g.slots...)
}

func (s *sections) addProbes(g *generator, mode byte) {
	c := s[elemSection].entry()
	c.raw(mode | elemExpressions)
	if mode == activeWithIndex {
		c.unsigned(funcTable)
		c.zeroOffset()
	}
	c.raw(typeCode(wasm.FuncRef))
	c.unsigned(minTableSize)
	for i := range minTableSize {
		if n := i % (len(g.probes) + 1); n < len(g.probes) {
			c.op(wasm.RefFunc, g.probes[n].index)
		} else {
			c.op(wasm.RefNull, uint32(typeCode(wasm.FuncRef)))
		}
		c.op(wasm.End)
	}
}
