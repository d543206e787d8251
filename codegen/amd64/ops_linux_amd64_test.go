package amd64

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/internal/masmtest"
	"github.com/wasmjit/wasmjit/wasm"
)

func TestOperationsAcceptEveryOperand(t *testing.T) {
	m := newMachine(t)
	m.CheckOperations(func(op wasm.Op) { m.Relax = op%2 == 0 })
}

func TestLanes(t *testing.T)          { newMachine(t).CheckLanes() }
func TestTruncation(t *testing.T)     { newMachine(t).CheckTruncation() }
func TestLoadsAndStores(t *testing.T) { newMachine(t).CheckLoadsAndStores() }

func TestShuffles(t *testing.T) {
	var classes [][]byte
	for _, class := range shuffleClasses {
		classes = append(classes, class.lanes)
	}
	newMachine(t).CheckShuffles(classes)
}

// holds evaluates a comparison, of integers as wide as size.
func holds(op wasm.Op, size int, a, b value) bool {
	name, k := op.String()[len("i32."):], op.Info().In[0]
	order := cmp.Compare(a.Part(0, size)[0], b.Part(0, size)[0])
	if strings.HasSuffix(name, "_s") {
		order = cmp.Compare(masmtest.SignExtend(a, size), masmtest.SignExtend(b, size))
	} else if x, y := masmtest.ToFloat(k, a), masmtest.ToFloat(k, b); codegen.UsesVector(k) {
		if order = cmp.Compare(x, y); math.IsNaN(x) || math.IsNaN(y) {
			return name == "ne"
		}
	}
	return strings.Contains([]string{"ne lt le", "eq le ge", "ne gt ge"}[order+1], name[:2])
}

func TestConditions(t *testing.T) {
	m := newMachine(t)
	for _, op := range masmtest.Operations(wasm.ClassCompare) {
		k := op.Info().In[0]
		for negate := range Cond(2) {
			truth := func(a, b value) bool { return holds(op, masmtest.KindSize(k), a, b) != (negate == 1) }
			s := m.SubjectOf(op, 0)
			s.Want = func(in []value) outcome { return masmtest.Boolean(truth(in[0], in[1])) }
			s.Emit = func(dst Reg, in []Operand) { m.SetCond(m.Compare(op, in[0], in[1])^negate, dst) }
			m.Check(s)
			s.Emit = func(dst Reg, in []Operand) {
				c, taken := m.Compare(op, in[0], in[1])^negate, m.NewLabel()
				m.movImm(dst, 1)
				m.Branch(c, taken)
				m.movImm(dst, 0)
				m.Bind(taken)
			}
			m.Check(s)
			if !codegen.UsesVector(k) {
				s.Form.Flags = 0
				s.Emit = func(dst Reg, in []Operand) {
					m.Move(k, m.Slot(2), in[0])
					m.SetCond(m.Compare(op, m.Slot(2), in[1])^negate, dst)
				}
				m.Check(s)
			}
		}
	}
}

func TestSelect(t *testing.T) {
	m := newMachine(t)
	for _, op := range []wasm.Op{wasm.F64Eq, wasm.F64Ne, wasm.F64Lt} {
		for k := wasm.KindI32; k <= wasm.KindRef; k++ {
			for _, x := range []float64{0, 1, math.NaN()} {
				a, one := value{math.Float64bits(x)}, value{math.Float64bits(1)}
				m.Check(subject{
					Name: fmt.Sprint("select ", k, op, x), In: []wasm.Kind{k, k}, Out: k,
					Emit: func(dst Reg, in []Operand) {
						m.LoadConst(wasm.KindF64, vtemp2, a[0])
						m.Select(k, m.Compare(op, reg(vtemp2), m.Constant(wasm.KindF64, one)), dst, in[0].Reg, in[1].Reg)
					},
					Want: func(in []value) outcome { return outcome{Value: in[1-masmtest.Boolean(holds(op, 8, a, one)).Value[0]]} },
				})
			}
		}
	}
}

func TestCompareByte(t *testing.T) {
	m := newMachine(t)
	for op := wasm.I32Eq; op <= wasm.I32GeU; op++ {
		for _, imm := range []int32{0, 5, -1, 128, 255, -129} {
			m.Check(subject{
				Name: fmt.Sprint(op, imm), In: []wasm.Kind{wasm.KindI32}, Out: wasm.KindI32,
				Emit: func(dst Reg, in []Operand) {
					m.Move(wasm.KindI32, m.Slot(2), in[0])
					m.SetCond(m.CompareByte(op, m.Slot(2), imm), dst)
				},
				Want: func(in []value) outcome { return masmtest.Boolean(holds(op, 1, in[0], value{uint64(imm)})) },
			})
		}
	}
}

func TestOptimizerInstructions(t *testing.T) {
	m := newMachine(t)
	check := func(name string, k wasm.Kind, form codegen.Form, emit func(dst, a Reg, b Operand), want func(a, b uint64) uint64) {
		m.Check(subject{
			Name: fmt.Sprint(name, " ", k), In: []wasm.Kind{k, k}, Out: k, Form: form,
			Emit: func(dst Reg, in []Operand) { emit(dst, in[0].Reg, in[1]) },
			Want: func(in []value) outcome { return masmtest.Integer(want(in[0][0], in[1][0])) },
		})
	}
	for _, k := range []wasm.Kind{wasm.KindI32, wasm.KindI64} {
		check("andn", k, forms[orMem], func(dst, a Reg, b Operand) { m.AndNot(k, dst, a, b) },
			func(a, b uint64) uint64 { return b &^ a })
		check("test", k, forms[orMemOrImm], func(dst, a Reg, b Operand) { m.SetCond(m.TestBits(k, reg(a), b), dst) },
			func(a, b uint64) uint64 { return 1 - min(a&b, 1) })
		check("zero", k, forms[orMem], func(dst, _ Reg, b Operand) { m.SetCond(m.CompareZero(k, b), dst) },
			func(_, b uint64) uint64 { return 1 - min(b, 1) })
		check("lea without index", k, forms[inRegs], func(dst, a Reg, _ Operand) { m.Lea(k, dst, a, codegen.NoReg, 0, 7) },
			func(a, _ uint64) uint64 { return a + 7 })
		for shift := range uint8(4) {
			check("lea", k, forms[inRegs], func(dst, a Reg, b Operand) { m.Lea(k, dst, a, b.Reg, shift, -200) },
				func(a, b uint64) uint64 { return a + b<<shift - 200 })
			check("lea without base", k, forms[inRegs], func(dst, a Reg, _ Operand) { m.Lea(k, dst, codegen.NoReg, a, shift, 0) },
				func(a, _ uint64) uint64 { return a << shift })
		}
	}
	check("mulhu", wasm.KindI64, MulHighForm, func(dst, a Reg, b Operand) { m.MulHigh(false, dst, a, b.Reg) },
		func(a, b uint64) uint64 { high, _ := bits.Mul64(a, b); return high })
	check("mulhs", wasm.KindI64, MulHighForm, func(dst, a Reg, b Operand) { m.MulHigh(true, dst, a, b.Reg) },
		func(a, b uint64) uint64 {
			p := big.NewInt(int64(a))
			return uint64(p.Rsh(p.Mul(p, big.NewInt(int64(b))), 64).Int64())
		})
}
