package amd64

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// value is the content of a register or a slot.
type value [2]uint64

func (v value) bytes() (b [16]byte) {
	binary.LittleEndian.PutUint64(b[:], v[0])
	binary.LittleEndian.PutUint64(b[8:], v[1])
	return b
}

// as returns the bits of v that mean something for a kind.
func (v value) as(k wasm.Kind) value {
	switch kindSize(k) {
	case 4:
		return value{uint64(uint32(v[0]))}
	case 8:
		return value{v[0]}
	}
	return v
}

// state is what generated code can see. It ends where the code begins, and RBP points there.
type state struct {
	stack              [8 * abi.MaxUnprobedFrame]byte
	goSP, entry, ud2PC uintptr
	regs               [XMM15 + 1]value
	slots              [64]value
	reserved           value
}

// machine runs generated code on a state. It needs no signal handler: each ud2
// becomes a call of RBP, the start of the code, which notes where it came from.
type machine struct {
	*state
	Masm
	t     *testing.T
	rand  *rand.Rand
	code  []byte
	enter func(*state)
}

func newMachine(t *testing.T) *machine {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		t.Skip("the processor is older than x86-64-v3")
	}
	const dataSize, codeSize = 1 << 20, 16 << 20
	memory, err := unix.Mmap(-1, 0, dataSize+codeSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Munmap(memory) })
	m := &machine{t: t, rand: rand.New(rand.NewPCG(1, 2)), code: memory[dataSize:]}
	m.state = (*state)(unsafe.Pointer(&memory[dataSize-unsafe.Sizeof(state{})]))
	m.scramble()
	m.restart()
	return m
}

func inState(offset uintptr) Operand { return Frame(int32(offset) - int32(unsafe.Sizeof(state{}))) }

func slot(i int) Operand { return inState(unsafe.Offsetof(state{}.slots) + uintptr(i)*16) }

func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// restart begins a batch whose first function is the trampoline.
func (m *machine) restart() {
	each := func(move func(k wasm.Kind, r, saved Operand)) {
		for set := AllRegs | 1<<ContextReg | 1<<MemoryReg; set != 0; set = set.Rest() {
			r, k := set.First(), wasm.KindI64
			if r.IsVector() {
				k = wasm.KindV128
			}
			move(k, reg(r), inState(unsafe.Offsetof(state{}.regs)+uintptr(r)*16))
		}
	}
	goSP := inState(unsafe.Offsetof(state{}.goSP))
	m.Reset()
	m.Begin()
	exit := m.NewLabel()
	m.instShort(POP, ScratchReg, 0)
	m.inst(MOVST|W, ScratchReg, inState(unsafe.Offsetof(state{}.ud2PC)))
	m.Bind(exit)
	each(func(k wasm.Kind, r, saved Operand) { m.Move(k, saved, r) })
	m.inst(MOV|W, RSP, goSP)
	m.instShort(POP, R14, 0)
	m.instShort(POP, RBP, 0)
	m.zeroVector(XMM15)
	m.inst0(RET)

	m.Mark(0) // Go calls this, with the state in RAX
	m.instShort(PUSH, RBP, 0)
	m.instShort(PUSH, R14, 0)
	m.inst(LEA|W, RBP, codegen.Mem(RAX, int32(unsafe.Sizeof(state{}))))
	m.inst(MOVST|W, RSP, goSP)
	m.inst(LEA|W, RSP, goSP)
	each(m.Move)
	m.inst1(CALLMEM, inState(unsafe.Offsetof(state{}.entry)))
	m.Jump(exit)
	m.Finish(0, codegen.OtherStub)
	closure := &struct{ code *byte }{&m.code[m.Marks()[0].PC]}
	m.enter = *(*func(*state))(unsafe.Pointer(&closure))
}

// define adds a function that shares the trampoline's frame, and returns its index.
func (m *machine) define(emit func()) int {
	m.Begin()
	emit()
	m.inst0(RET)
	m.Finish(0, codegen.OtherStub)
	return len(m.Batch().Funcs) - 1
}

// load makes the batch runnable.
func (m *machine) load() {
	batch := m.Batch()
	code := m.code[:len(batch.Code)]
	m.protect(code, unix.PROT_WRITE)
	copy(code, batch.Code)
	for _, f := range batch.Funcs {
		for _, s := range f.Sites {
			if at := code[f.Start+s.PC:]; s.Trap() != abi.NoTrap && s.Trap() != abi.TrapMemoryBounds {
				if string(at[:2]) != "\x0f\x0b" {
					m.t.Fatalf("the site of %v is not a ud2", s.Trap())
				}
				copy(at, "\xff\xd5")
			}
		}
	}
	for _, r := range batch.Relocs {
		Link(code, r.Offset, int64(batch.Funcs[r.Callee].Start)-int64(r.Offset))
	}
	m.protect(code, unix.PROT_EXEC)
}

func (m *machine) protect(code []byte, access int) {
	if err := unix.Mprotect(code, unix.PROT_READ|access); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) address(fn int) uint64 { return addressOf(&m.code[m.Batch().Funcs[fn].Start]) }

// run calls a function, and checks that unless it traps it changes no register outside writes.
func (m *machine) run(fn int, writes codegen.RegSet) abi.Trap {
	before := m.regs
	m.entry, m.ud2PC = uintptr(m.address(fn)), 0
	m.enter(m.state)
	if m.ud2PC != 0 {
		for _, s := range m.Batch().Funcs[fn].Sites {
			if uintptr(s.PC) == m.ud2PC-2-m.entry && s.Trap() != abi.NoTrap {
				return s.Trap()
			}
		}
		m.t.Fatal("a trap in another function")
	}
	for r := range Reg(len(before)) {
		if m.regs[r] != before[r] && !writes.Has(r) {
			m.t.Fatalf("%s changed from %x to %x in % x", RegName(r), before[r], m.regs[r], m.bytesOf(fn))
		}
	}
	return abi.NoTrap
}

func (m *machine) bytesOf(fn int) []byte {
	f := m.Batch().Funcs[fn]
	return m.code[f.Start:][:f.Size]
}

// once runs code by itself.
func (m *machine) once(writes codegen.RegSet, emit func()) abi.Trap {
	m.restart()
	fn := m.define(emit)
	m.load()
	return m.run(fn, writes)
}

func (m *machine) randomValue() value { return value{m.rand.Uint64(), m.rand.Uint64()} }

func (m *machine) scramble() {
	for r := range m.regs {
		m.regs[r] = m.randomValue()
	}
	for i := range m.slots {
		m.slots[i] = m.randomValue()
	}
}

// place returns the content of a register or a slot. A heap operand is slot 0,
// to which the memory base is pointed whatever the index holds.
func (m *machine) place(o Operand) *value {
	switch o.Mode {
	case codegen.ModeReg:
		return &m.regs[o.Reg]
	case codegen.ModeHeap:
		m.regs[MemoryReg][0] = addressOf(&m.slots[0]) - m.regs[o.Index][0] - uint64(o.Disp)
		return &m.slots[0]
	}
	return &m.slots[(o.Disp-slot(0).Disp)/16]
}

// set gives a place a value, and garbage in the bits that its kind ignores.
func (m *machine) set(o Operand, k wasm.Kind, v value) {
	garbage := m.randomValue()
	used := garbage.as(k)
	*m.place(o) = value{v[0] | (garbage[0] ^ used[0]), v[1] | (garbage[1] ^ used[1])}
}

// result returns a register's value, without hiding the upper half of an i32.
func (m *machine) result(r Reg, k wasm.Kind) value {
	if k == wasm.KindI32 {
		k = wasm.KindI64
	}
	return m.regs[r].as(k)
}

var (
	edgeIntegers = []int64{
		0, 1, -1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 31, 32, 33, 63, 64, 127, 128, -128, -129, 255, 256, 0x7fff, 0x8000, 0xffff,
		math.MaxInt32, math.MinInt32, 1 << 31, math.MaxUint32, math.MaxUint32 - 15, 1 << 32, math.MaxInt64, math.MinInt64,
		math.MinInt64 + 0x401, math.MinInt64 + 1<<39 + 1,
	}
	edgeFloats = []float64{
		0, math.Copysign(0, -1), 0.5, -0.5, 1, -1, 2.5, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 1e-40,
		1<<31 - 128, 1<<31 - 0.5, 1 << 31, -1 << 31, -(1<<31 + 0.5), -(1<<31 + 1), -(1<<31 + 256), 1<<32 - 256, 1<<32 - 0.5, 1 << 32,
		1 << 63, -1 << 63, -(1<<63 + 1<<11), -(1<<63 + 1<<40), 1<<64 - 1<<40, 1 << 64,
	}
)

// edges returns the values of a kind at which operations change their ways, and a few others.
func (m *machine) edges(k wasm.Kind) (values []value) {
	switch k {
	case wasm.KindF32:
		for _, f := range edgeFloats {
			values = append(values, value{uint64(math.Float32bits(float32(f)))})
		}
	case wasm.KindF64:
		for _, f := range edgeFloats {
			values = append(values, value{math.Float64bits(f)})
		}
	case wasm.KindV128:
		values = []value{{}, {math.MaxUint64, math.MaxUint64}, {0x8000800080008000, 0x8080808080808080}}
		for _, lane := range []wasm.Kind{wasm.KindI32, wasm.KindF32, wasm.KindI64, wasm.KindF64} {
			lanes := m.edges(lane)
			half := func() uint64 { return pick(m.rand, lanes)[0] | pick(m.rand, lanes)[0]<<(8*kindSize(lane)) }
			for range 4 {
				values = append(values, value{half(), half()})
			}
		}
	default:
		for _, n := range edgeIntegers {
			values = append(values, value{uint64(n)}.as(k))
		}
	}
	return append(values, m.randomValue().as(k), m.randomValue().as(k))
}

// someRegs returns the registers of a kind's class that have encodings or roles of their own.
func someRegs(k wasm.Kind) []Operand {
	if codegen.UsesVector(k) {
		return []Operand{reg(XMM0), reg(XMM5), reg(XMM8), reg(XMM13)}
	}
	return []Operand{reg(RAX), reg(RDX), reg(RSI), reg(R12), reg(R13)}
}

// someMemory returns a slot, and heap operands whose indexes are among someRegs.
func (m *machine) someMemory() []Operand {
	return []Operand{slot(1), m.Heap(reg(RAX), 0), m.Heap(reg(RDX), 300), m.Heap(reg(R12), 4)}
}

// constant returns v as an operand of the open function.
func (m *machine) constant(k wasm.Kind, v value) Operand {
	if k == wasm.KindV128 {
		return m.VectorConst(v.bytes())
	}
	return m.Const(k, v[0])
}
