package amd64

import (
	"math"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/internal/masmtest"
	"github.com/wasmjit/wasmjit/wasm"
)

func TestMove(t *testing.T) {
	m := newMachine(t)
	for k := wasm.KindI32; k <= wasm.KindRef; k++ {
		anywhere := forms[orMemOrImm]
		s := subject{Name: "move " + k.String(), In: []wasm.Kind{k}, Out: k, Form: anywhere}
		s.Want = func(in []value) outcome { return outcome{Value: in[0]} }
		s.Emit = func(dst Reg, in []Operand) {
			m.Move(k, m.Slot(2), in[0])
			m.Move(k, reg(dst), m.Slot(2))
		}
		m.Check(s)
		s.Emit = func(dst Reg, in []Operand) { // as for an imported global
			m.inst(LEA|W, ScratchReg, m.Slot(2))
			m.Move(k, codegen.Mem(ScratchReg, 0), in[0])
			m.Move(k, reg(dst), m.Slot(2))
		}
		m.Check(s)
		s.Emit = func(dst Reg, in []Operand) {
			through := ScratchReg
			if dst.IsVector() {
				through = vtemp
			}
			m.Move(k, reg(through), in[0])
			m.Move(k, reg(dst), reg(through))
		}
		m.Check(s)
	}
}

func TestUpdate(t *testing.T) {
	m := newMachine(t)
	for _, op := range masmtest.Operations(wasm.ClassBinary) {
		if !Form(op).Has(codegen.Updates) {
			continue
		}
		k := op.Info().Out
		for _, b := range []Operand{reg(R9), codegen.Imm(-3), codegen.Imm(1 << 20)} {
			m.EachAddress(RAX.Set(), func(at Operand) {
				m.Move(k, reg(RAX), m.Slot(4))
				m.Binary(op, RAX, RAX, b)
				m.Update(op, at, b)
			}, func(before value) { m.Expect(op, m.Slots[4], before.WithBytes(0, masmtest.KindSize(k), m.Regs[RAX])) })
		}
	}
}

func TestJumpTable(t *testing.T) {
	m := newMachine(t)
	for count := 1; count <= 40; count++ {
		m.Relax = count%2 == 0
		m.Restart()
		fn := m.Define(func() {
			targets := []Label{m.here()}
			for len(targets) < count {
				targets = append(targets, m.NewLabel())
			}
			targets[0] = m.NewLabel()
			m.JumpTable(R12, &codegen.JumpTable{Targets: targets})
			for i, l := range targets {
				m.Bind(l)
				m.movImm(RAX, uint64(i))
				m.inst0(RET)
			}
			clear(targets)
		})
		m.Publish()
		for _, index := range []uint64{0, 1, 2, uint64(count / 2), uint64(count - 1), uint64(count), 1 << 31, math.MaxUint32} {
			m.Regs[R12][0] = index
			m.Run(fn, RAX.Set())
			m.Expect(wasm.BrTable, m.Result(RAX, wasm.KindI32), value{min(index, uint64(count-1))})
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
			m.Once(RAX.Set(), func() {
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
			if got := m.Regs[RAX][0]; got != uint64(size) {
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
		at := masmtest.AddressOf(&m.Slots[next])
		for i, word := range words {
			m.Slots[next+i/2][i%2] = word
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
	m.Regs[ContextReg][0], m.Regs[MemoryReg][0] = w.home, homeBase
	return w
}

func TestRuntimeObjects(t *testing.T) {
	m := newMachine(t)
	w := m.newWorld(0)
	get := func(op wasm.Op, want uint64, emit func()) {
		m.Once(RAX.Set(), emit)
		m.Expect(op, m.Result(RAX, wasm.KindI64), value{want})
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
		m.Regs[RAX][0] = 4
		for _, access := range []func(){func() { m.TableGet(RAX, RAX, table) }, func() { m.TableSet(RAX, RAX, table) }} {
			if trap := m.Once(0, access); trap != abi.TrapTableBounds {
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
		m.Restart()
		callee := m.Define(func() {
			m.Prologue(0)
			m.moveGeneral(W, RAX, ContextReg)
			m.moveGeneral(W, RBX, MemoryReg)
			m.moveGeneral(W, RCX, ScratchReg)
			m.Return(sig.ParamBytes)
		})
		w = m.newWorld(m.Address(callee))
		caller := m.Define(func() {
			m.aluImm(SUB|W, reg(RSP), sig.StackBytes)
			emit()
			m.aluImm(ADD|W, reg(RSP), sig.StackBytes)
		})
		m.Publish()
		return m.Run(caller, AllRegs)
	}
	expect := func(op wasm.Op, context, base uint64) {
		m.Expect(op, value{m.Regs[RAX][0], m.Regs[RBX][0]}, value{context, base})
	}
	call(func() { m.Call(codegen.FuncCallee(1), sig) })
	expect(wasm.Call, w.home, 0x1000)
	call(func() { m.CallImport(w.function, sig) })
	expect(wasm.Call, w.away, 0x2000)
	for _, table := range []abi.Place{w.table, w.imported} {
		m.Relax = table.Indirect
		for index, want := range []abi.Trap{abi.NoTrap, abi.NoTrap, abi.TrapNullElement, abi.TrapSignature, abi.TrapUndefinedElement} {
			m.Regs[IndirectIndexReg][0] = uint64(index)
			if trap := call(func() { m.CallIndirect(table, w.typeID, sig) }); trap != want {
				t.Errorf("element %d: got %v, want %v", index, trap, want)
			} else if trap == abi.NoTrap {
				expect(wasm.CallIndirect, []uint64{w.home, w.away}[index], 0x1000<<index)
				m.Expect(wasm.CallIndirect, m.Result(RCX, wasm.KindRef), value{w.elements[index]})
			}
		}
	}
}
