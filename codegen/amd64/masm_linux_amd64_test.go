package amd64

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

func TestMove(t *testing.T) {
	m := newMachine(t)
	for k := wasm.KindI32; k <= wasm.KindRef; k++ {
		anywhere := forms[orMemOrImm]
		s := subject{name: "move " + k.String(), in: []wasm.Kind{k}, out: k, form: anywhere}
		s.want = func(in []value) outcome { return outcome{value: in[0]} }
		s.emit = func(dst Reg, in []Operand) {
			m.Move(k, slot(2), in[0])
			m.Move(k, reg(dst), slot(2))
		}
		m.check(s)
		s.emit = func(dst Reg, in []Operand) { // as for an imported global
			m.inst(LEA|W, ScratchReg, slot(2))
			m.Move(k, codegen.Mem(ScratchReg, 0), in[0])
			m.Move(k, reg(dst), slot(2))
		}
		m.check(s)
		s.emit = func(dst Reg, in []Operand) {
			through := ScratchReg
			if dst.IsVector() {
				through = vtemp
			}
			m.Move(k, reg(through), in[0])
			m.Move(k, reg(dst), reg(through))
		}
		m.check(s)
	}
}

func TestParallelMoves(t *testing.T) {
	m := newMachine(t)
	for range 2000 {
		m.scramble()
		places := [2][]Operand{someRegs(wasm.KindI64), someRegs(wasm.KindV128)}
		var dsts []Operand
		for class := range places {
			dsts = append(dsts, places[class]...)
			places[class] = append(places[class], slot(0), slot(1), slot(2), slot(3), slot(4))
		}
		dsts = append(dsts, slot(0), slot(1), slot(2), slot(3), slot(4))
		var moves []codegen.Move
		var want []value
		var used []Operand
		m.once(AllRegs, func() {
			for _, dst := range dsts {
				k := wasm.KindI32 + wasm.Kind(m.rand.IntN(6))
				for dst.IsReg() && dst.Reg.IsVector() != codegen.UsesVector(k) {
					k = wasm.KindI32 + wasm.Kind(m.rand.IntN(6))
				}
				sources := places[boolean(codegen.UsesVector(k)).value[0]]
				src := pick(m.rand, sources)
				for tries := 0; tries < 4 && slices.Contains(used, src); tries++ { // to make cycles likely
					src = pick(m.rand, sources)
				}
				v := m.place(src).as(k)
				if m.rand.IntN(10) == 0 {
					v = pick(m.rand, m.edges(k))
					src = m.constant(k, v)
				}
				m.AddMove(k, dst, src)
				moves, want, used = append(moves, codegen.Move{Dst: dst, Src: src, Kind: k}), append(want, v), append(used, src)
			}
			m.EmitMoves()
		})
		for i, move := range moves {
			if got := m.place(move.Dst).as(move.Kind); got != want[i] {
				t.Fatalf("move %d of %v: got %x, want %x", i, moves, got, want[i])
			}
		}
	}
}

// eachAddress runs an access to slot 4 with each kind of index and offset.
func (m *machine) eachAddress(writes codegen.RegSet, emit func(at Operand), check func(before value)) {
	for _, offset := range []uint64{0, 127, math.MaxInt32, math.MaxInt32 + 1, math.MaxUint32} {
		for _, index := range []Operand{reg(RBX), codegen.Imm(0), codegen.Imm(-16)} {
			m.scramble()
			m.regs[RBX][0] = uint64(uint32(m.regs[RBX][0]))
			sum := offset + uint64(uint32(index.Disp))
			if index.IsReg() {
				sum += m.regs[RBX][0]
			}
			m.regs[MemoryReg][0] = addressOf(&m.slots[4]) - sum
			before := m.slots[4]
			m.once(writes, func() { emit(m.Heap(index, offset)) })
			check(before)
		}
	}
}

func (m *machine) expect(op wasm.Op, got, want value) {
	m.t.Helper()
	if got != want {
		m.t.Errorf("%v: got %x, want %x", op, got, want)
	}
}

// loaded returns what a load makes of the bytes in memory.
func loaded(op wasm.Op, memory value) (v value) {
	info := op.Info()
	size, laneSize, lanes := int(info.Size), 8, 1
	switch {
	case strings.HasSuffix(info.Name, "_splat"):
		for offset := 0; offset < 16; offset += size {
			v = v.withBytes(offset, size, memory)
		}
		return v
	case !strings.HasSuffix(info.Name, "_s") && !strings.HasSuffix(info.Name, "_u"):
		return memory.part(0, size)
	case info.Out == wasm.KindV128:
		lanes = int(info.Name[len(info.Name)-3] - '0')
		size, laneSize = 8/lanes, 16/lanes
	}
	for i := range lanes {
		lane := memory.part(i*size, size)
		if strings.HasSuffix(info.Name, "_s") {
			lane[0] = uint64(signExtend(lane, size))
		}
		v = v.withBytes(i*laneSize, laneSize, lane)
	}
	return v.as(info.Out)
}

func TestLoadsAndStores(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassLoad) {
		dst := someReg(op.Info().Out)
		m.eachAddress(dst.Set(), func(at Operand) { m.Load(op, dst, at) },
			func(memory value) { m.expect(op, m.result(dst, op.Info().Out), loaded(op, memory)) })
	}
	for _, op := range operations(wasm.ClassStore) {
		size, from := int(op.Info().Size), someRegs(op.Info().In[1])[2]
		m.eachAddress(0, func(at Operand) { m.Store(op, at, from) },
			func(before value) { m.expect(op, m.slots[4], before.withBytes(0, size, *m.place(from))) })
		if Form(op).Has(codegen.TakesImm) {
			m.eachAddress(0, func(at Operand) { m.Store(op, at, codegen.Imm(^0x12345)) },
				func(before value) { m.expect(op, m.slots[4], before.withBytes(0, size, value{^uint64(0x12345)})) })
		}
	}
	for _, op := range operations(wasm.ClassLoadLane, wasm.ClassStoreLane) {
		for lane := range op.Info().Lanes {
			size := int(op.Info().Size)
			offset := int(lane) * size
			if op.Class() == wasm.ClassLoadLane {
				m.eachAddress(XMM1.Set(), func(at Operand) { m.LoadLane(op, XMM1, XMM9, at, lane) },
					func(memory value) { m.expect(op, m.regs[XMM1], m.regs[XMM9].withBytes(offset, size, memory)) })
			} else {
				m.eachAddress(0, func(at Operand) { m.StoreLane(op, at, XMM9, lane) },
					func(before value) {
						m.expect(op, m.slots[4], before.withBytes(0, size, m.regs[XMM9].part(offset, size)))
					})
			}
		}
	}
}

func TestUpdate(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassBinary) {
		if !Form(op).Has(codegen.Updates) {
			continue
		}
		k := op.Info().Out
		for _, b := range []Operand{reg(R9), codegen.Imm(-3), codegen.Imm(1 << 20)} {
			m.eachAddress(RAX.Set(), func(at Operand) {
				m.Move(k, reg(RAX), slot(4))
				m.Binary(op, RAX, RAX, b)
				m.Update(op, at, b)
			}, func(before value) { m.expect(op, m.slots[4], before.withBytes(0, kindSize(k), m.regs[RAX])) })
		}
	}
}

func TestJumpTable(t *testing.T) {
	m := newMachine(t)
	for count := 1; count <= 40; count++ {
		m.Relax = count%2 == 0
		m.restart()
		fn := m.define(func() {
			targets := []Label{m.here()}
			for len(targets) < count {
				targets = append(targets, m.NewLabel())
			}
			targets[0] = m.NewLabel()
			m.JumpTable(R12, targets)
			for i, l := range targets {
				m.Bind(l)
				m.movImm(RAX, uint64(i))
				m.inst0(RET)
			}
			clear(targets)
		})
		m.load()
		for _, index := range []uint64{0, 1, 2, uint64(count / 2), uint64(count - 1), uint64(count), 1 << 31, math.MaxUint32} {
			m.regs[R12][0] = index
			m.run(fn, RAX.Set())
			m.expect(wasm.BrTable, m.result(RAX, wasm.KindI32), value{min(index, uint64(count-1))})
		}
	}
}

func TestZeroFrame(t *testing.T) {
	m := newMachine(t)
	for size := 0; size <= 16*(len(m.slots)-2); size += 8 {
		m.scramble()
		want := m.slots
		for word := range size / 8 {
			want[1+word/2][word%2] = 0
		}
		m.once(0, func() { m.ZeroFrame(slot(1).Disp, int32(size)) })
		if m.slots != want {
			t.Fatalf("%d bytes: got %x", size, m.slots)
		}
	}
}

func TestPrologues(t *testing.T) {
	m := newMachine(t)
	const step = abi.MaxUnprobedFrame
	for _, size := range []int32{0, 16, 128, step, step + 16, 2 * step, 5*step + 4096} {
		for mode := range 4 {
			open := mode&1 != 0
			m.Relax = mode&2 != 0
			m.once(RAX.Set(), func() {
				if open {
					m.OpenPrologue()
				} else {
					m.Prologue(size)
				}
				m.Binary(wasm.I64Sub, RAX, RBP, reg(RSP))
				m.Return(0)
				if open {
					m.ClosePrologue(size)
				}
			})
			if got := m.regs[RAX][0]; got != uint64(size) {
				t.Errorf("mode %d: a frame of %d bytes, want %d", mode, got, size)
			}
		}
	}
}

// world lays two contexts, a table and its functions out in the machine's slots.
type world struct {
	home, away      uint64 // contexts
	table, imported abi.Place
	function        abi.Place // the address of the record of element 1
	typeID          int32
	elements        [4]uint64 // at home, away, null, of another type
}

func (m *machine) newWorld(code uint64) (w world) {
	const typeID, homeBase, awayBase = 77, 0x1000, 0x2000
	next := 0
	record := func(words ...uint64) uint64 {
		at := addressOf(&m.slots[next])
		for i, word := range words {
			m.slots[next+i/2][i%2] = word
		}
		next += len(words)/2 + 1
		return at
	}
	w.home = record(make([]uint64, 8)...)
	w.away = record(awayBase)
	slot := record(code)
	w.elements = [4]uint64{record(slot, w.home, typeID), record(slot, w.away, typeID), 0, record(slot, w.home, typeID+1)}
	elements, memory := record(w.elements[:]...), record(homeBase, 3<<16)
	next = 0
	record(homeBase, memory, 0, elements, 4, w.home+24, w.elements[1], typeID)
	w.table, w.imported = abi.Place{Offset: 24}, abi.Place{Offset: 40, Indirect: true}
	w.function, w.typeID = abi.Place{Offset: 48, Indirect: true}, 56
	m.regs[ContextReg][0], m.regs[MemoryReg][0] = w.home, homeBase
	return w
}

func TestRuntimeObjects(t *testing.T) {
	m := newMachine(t)
	w := m.newWorld(0)
	get := func(op wasm.Op, want uint64, emit func()) {
		m.once(RAX.Set(), emit)
		m.expect(op, m.result(RAX, wasm.KindI64), value{want})
	}
	get(wasm.MemorySize, 3, func() {
		m.Macro(&codegen.Macro{Op: codegen.MacroMemorySize, Place: abi.Place{Offset: abi.ContextMemory}}, RAX, [3]Reg{})
	})
	get(wasm.RefFunc, w.elements[1], func() { m.FuncRef(RAX, w.function) })
	get(wasm.RefFunc, w.home+64, func() { m.FuncRef(RAX, abi.Place{Offset: 64}) })
	for i, table := range []abi.Place{w.table, w.imported} {
		get(wasm.TableSize, 4, func() { m.TableSize(RAX, table) })
		get(wasm.TableGet, w.elements[3], func() { m.movImm(RAX, 3); m.TableGet(RAX, RAX, table) })
		get(wasm.TableSet, uint64(i), func() { m.movImm(RAX, uint64(i)); m.TableSet(RAX, RAX, table); m.TableGet(RAX, RAX, table) })
		m.regs[RAX][0] = 4
		for _, access := range []func(){func() { m.TableGet(RAX, RAX, table) }, func() { m.TableSet(RAX, RAX, table) }} {
			if trap := m.once(0, access); trap != abi.TrapTableBounds {
				t.Errorf("past the table's end: %v", trap)
			}
		}
	}
}

func TestCalls(t *testing.T) {
	m := newMachine(t)
	sig := &codegen.Signature{ParamBytes: 32, StackBytes: 32}
	var w world
	// The callee reports its context, its memory base and the record it was given.
	call := func(emit func()) abi.Trap {
		m.restart()
		callee := m.define(func() {
			m.Prologue(0)
			m.moveGeneral(W, RAX, ContextReg)
			m.moveGeneral(W, RBX, MemoryReg)
			m.moveGeneral(W, RCX, ScratchReg)
			m.Return(sig.ParamBytes)
		})
		w = m.newWorld(m.address(callee))
		caller := m.define(func() {
			m.aluImm(SUB|W, reg(RSP), sig.StackBytes)
			emit()
			m.aluImm(ADD|W, reg(RSP), sig.StackBytes)
		})
		m.load()
		return m.run(caller, AllRegs)
	}
	expect := func(op wasm.Op, context, base uint64) {
		m.expect(op, value{m.regs[RAX][0], m.regs[RBX][0]}, value{context, base})
	}
	call(func() { m.Call(codegen.FuncCallee(1), sig) })
	expect(wasm.Call, w.home, 0x1000)
	call(func() { m.CallImport(w.function, sig) })
	expect(wasm.Call, w.away, 0x2000)
	for _, table := range []abi.Place{w.table, w.imported} {
		m.Relax = table.Indirect
		for index, want := range []abi.Trap{abi.NoTrap, abi.NoTrap, abi.TrapNullElement, abi.TrapSignature, abi.TrapUndefinedElement} {
			m.regs[IndirectIndexReg][0] = uint64(index)
			if trap := call(func() { m.CallIndirect(table, w.typeID, sig) }); trap != want {
				t.Errorf("element %d: got %v, want %v", index, trap, want)
			} else if trap == abi.NoTrap {
				expect(wasm.CallIndirect, []uint64{w.home, w.away}[index], 0x1000<<index)
				m.expect(wasm.CallIndirect, m.result(RCX, wasm.KindRef), value{w.elements[index]})
			}
		}
	}
}
