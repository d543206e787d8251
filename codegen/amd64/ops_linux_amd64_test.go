package amd64

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// subject is an emitter whose operands are to be varied.
type subject struct {
	name string
	in   []wasm.Kind
	out  wasm.Kind
	form codegen.Form
	emit func(dst Reg, in []Operand)
	// want gives the result. Without it, the result must be that of distinct registers.
	want func(in []value) outcome
}

type outcome struct {
	value value
	trap  abi.Trap
}

func (o outcome) String() string { return fmt.Sprintf("%x (%v)", o.value, o.trap) }

// variation is a subject emitted for some operands, the last of which may be a constant.
type variation struct {
	fn       int
	dst      Reg
	in       []Operand
	constant *value
}

func (m *machine) vary(s *subject, dst Reg, in []Operand, constant *value) variation {
	fn := m.define(func() {
		if constant != nil {
			in = append(in[:len(in):len(in)], m.constant(s.in[len(in)], *constant))
		}
		s.emit(dst, in)
	})
	return variation{fn, dst, in, constant}
}

// variations emits s with every overlap of registers and every mode that its form allows.
func (m *machine) variations(s *subject) (all []variation) {
	lists, last := [][]Operand{someRegs(s.out)}, len(s.in)
	for _, k := range s.in {
		lists = append(lists, someRegs(k))
	}
	if s.form.Has(codegen.TakesMem) {
		lists[last] = append(lists[last], m.someMemory()...)
	}
	product(lists, func(o []Operand) { all = append(all, m.vary(s, o[0].Reg, o[1:], nil)) })
	for _, v := range m.edges(s.in[last-1]) {
		needs := codegen.TakesMem
		if m.constant(s.in[last-1], v).IsImm() {
			needs = codegen.TakesImm
		}
		if s.form.Has(needs) {
			product(lists[:last], func(o []Operand) { all = append(all, m.vary(s, o[0].Reg, o[1:], &v)) })
		}
	}
	return all
}

// try runs a variation. Inputs that share a register come to share a value.
func (m *machine) try(s *subject, v variation, in []value) outcome {
	for i, o := range v.in {
		if i == len(in)-1 && v.constant != nil {
			in[i] = *v.constant
			break
		}
		if slices.Index(v.in, o) < i {
			in[i] = m.place(o).as(s.in[i])
		} else {
			m.set(o, s.in[i], in[i])
		}
	}
	if trap := m.run(v.fn, v.dst.Set()|s.form.Clobbers); trap != abi.NoTrap {
		return outcome{trap: trap}
	}
	return outcome{value: m.result(v.dst, s.out)}
}

func (m *machine) check(s subject) {
	m.restart()
	distinct := func(i int, k wasm.Kind) Reg { return []Reg{RBX, RCX, R8, R9}[i] | someReg(k)&XMM0 }
	var in []Operand
	var edges [][]value
	for i, k := range s.in {
		in, edges = append(in, reg(distinct(i+1, k))), append(edges, m.edges(k))
	}
	plain, all := m.vary(&s, distinct(0, s.out), in, nil), m.variations(&s)
	m.load()
	if s.want == nil {
		s.want = func(in []value) outcome { return m.try(&s, plain, in) }
	}
	values := make([]value, len(s.in))
	for _, v := range all {
		for _, first := range edges[0] {
			for i := range values {
				values[i] = pick(m.rand, edges[i])
			}
			values[0] = first
			got, want := m.try(&s, v, values), s.want(values)
			if want.value = want.value.as(s.out); got != want {
				m.t.Errorf("%s %s, %v of %x: got %v, want %v\n% x", s.name, RegName(v.dst), v.in, values, got, want, m.bytesOf(v.fn))
				return
			}
		}
	}
}

func (m *machine) subjectOf(op wasm.Op, lane uint8) subject {
	info := op.Info()
	s := subject{name: fmt.Sprint(op, " ", lane), in: info.In[:info.Arity()], out: info.Out, form: *Form(op)}
	s.emit = func(dst Reg, in []Operand) {
		switch info.Class {
		case wasm.ClassUnary, wasm.ClassEqz:
			m.Unary(op, dst, in[0])
		case wasm.ClassTernary:
			m.Ternary(op, dst, in[0].Reg, in[1].Reg, in[2].Reg)
		case wasm.ClassExtractLane:
			m.ExtractLane(op, dst, in[0].Reg, lane)
		case wasm.ClassReplaceLane:
			m.ReplaceLane(op, dst, in[0].Reg, in[1].Reg, lane)
		default:
			m.Binary(op, dst, in[0].Reg, in[1])
		}
	}
	return s
}

func TestOperationsAcceptEveryOperand(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassUnary, wasm.ClassEqz, wasm.ClassBinary, wasm.ClassCompare, wasm.ClassTernary) {
		m.Relax = op%2 == 0
		m.check(m.subjectOf(op, 0))
	}
}

func fromBytes(b []byte) (v value) {
	for i, x := range b {
		v[i/8] |= uint64(x) << (i % 8 * 8)
	}
	return v
}

// withBytes returns v with size bytes, from an offset on, taken from the start of part.
func (v value) withBytes(offset, size int, part value) value {
	whole, from := v.bytes(), part.bytes()
	copy(whole[offset:], from[:size])
	return fromBytes(whole[:])
}

// part returns size bytes from an offset on.
func (v value) part(offset, size int) value {
	b := v.bytes()
	return fromBytes(b[offset:][:size])
}

func signExtend(v value, size int) int64 { return int64(v[0]) << (64 - 8*size) >> (64 - 8*size) }

func TestLanes(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassExtractLane, wasm.ClassReplaceLane) {
		for lane := range op.Info().Lanes {
			s, size := m.subjectOf(op, lane), 16/int(op.Info().Lanes)
			s.want = func(in []value) outcome {
				switch part := in[0].part(int(lane)*size, size); {
				case len(in) == 2:
					return outcome{value: in[0].withBytes(int(lane)*size, size, in[1])}
				case strings.HasSuffix(op.String(), "_s"):
					return integer(uint64(signExtend(part, size)))
				default:
					return outcome{value: part}
				}
			}
			m.check(s)
		}
	}
}

func integer(n uint64) outcome { return outcome{value: value{n}} }

func boolean(b bool) outcome {
	if b {
		return integer(1)
	}
	return integer(0)
}

func toFloat(k wasm.Kind, v value) float64 {
	if k == wasm.KindF32 {
		return float64(math.Float32frombits(uint32(v[0])))
	}
	return math.Float64frombits(v[0])
}

// holds evaluates a comparison, of integers as wide as size.
func holds(op wasm.Op, size int, a, b value) bool {
	name, k := op.String()[len("i32."):], op.Info().In[0]
	order := cmp.Compare(a.part(0, size)[0], b.part(0, size)[0])
	if strings.HasSuffix(name, "_s") {
		order = cmp.Compare(signExtend(a, size), signExtend(b, size))
	} else if x, y := toFloat(k, a), toFloat(k, b); codegen.UsesVector(k) {
		if order = cmp.Compare(x, y); math.IsNaN(x) || math.IsNaN(y) {
			return name == "ne"
		}
	}
	return strings.Contains([]string{"ne lt le", "eq le ge", "ne gt ge"}[order+1], name[:2])
}

func TestConditions(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassCompare) {
		k := op.Info().In[0]
		for negate := range Cond(2) {
			truth := func(a, b value) bool { return holds(op, kindSize(k), a, b) != (negate == 1) }
			s := m.subjectOf(op, 0)
			s.want = func(in []value) outcome { return boolean(truth(in[0], in[1])) }
			s.emit = func(dst Reg, in []Operand) { m.SetCond(m.Compare(op, in[0], in[1])^negate, dst) }
			m.check(s)
			s.emit = func(dst Reg, in []Operand) {
				c, taken := m.Compare(op, in[0], in[1])^negate, m.NewLabel()
				m.movImm(dst, 1)
				m.Branch(c, taken)
				m.movImm(dst, 0)
				m.Bind(taken)
			}
			m.check(s)
			if !codegen.UsesVector(k) {
				s.form.Flags = 0
				s.emit = func(dst Reg, in []Operand) {
					m.Move(k, slot(2), in[0])
					m.SetCond(m.Compare(op, slot(2), in[1])^negate, dst)
				}
				m.check(s)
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
				m.check(subject{
					name: fmt.Sprint("select ", k, op, x), in: []wasm.Kind{k, k}, out: k,
					emit: func(dst Reg, in []Operand) {
						m.LoadConst(wasm.KindF64, vtemp2, a[0])
						m.Select(k, m.Compare(op, reg(vtemp2), m.constant(wasm.KindF64, one)), dst, in[0].Reg, in[1].Reg)
					},
					want: func(in []value) outcome { return outcome{value: in[1-boolean(holds(op, 8, a, one)).value[0]]} },
				})
			}
		}
	}
}

func TestCompareByte(t *testing.T) {
	m := newMachine(t)
	for op := wasm.I32Eq; op <= wasm.I32GeU; op++ {
		for _, imm := range []int32{0, 5, -1, 128, 255, -129} {
			m.check(subject{
				name: fmt.Sprint(op, imm), in: []wasm.Kind{wasm.KindI32}, out: wasm.KindI32,
				emit: func(dst Reg, in []Operand) {
					m.Move(wasm.KindI32, slot(2), in[0])
					m.SetCond(m.CompareByte(op, slot(2), imm), dst)
				},
				want: func(in []value) outcome { return boolean(holds(op, 1, in[0], value{uint64(imm)})) },
			})
		}
	}
}

func TestOptimizerInstructions(t *testing.T) {
	m := newMachine(t)
	check := func(name string, k wasm.Kind, form codegen.Form, emit func(dst, a Reg, b Operand), want func(a, b uint64) uint64) {
		m.check(subject{
			name: fmt.Sprint(name, " ", k), in: []wasm.Kind{k, k}, out: k, form: form,
			emit: func(dst Reg, in []Operand) { emit(dst, in[0].Reg, in[1]) },
			want: func(in []value) outcome { return integer(want(in[0][0], in[1][0])) },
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

func TestTruncation(t *testing.T) {
	m := newMachine(t)
	for _, op := range operations(wasm.ClassUnary) {
		info := op.Info()
		if !strings.Contains(info.Name, "trunc_") || info.Out == wasm.KindV128 {
			continue
		}
		ones := uint64(math.MaxUint64) >> (64 - 8*kindSize(info.Out))
		least, greatest := int64(0), ones
		if strings.HasSuffix(info.Name, "_s") {
			least, greatest = ^int64(ones/2), ones/2
		}
		s := m.subjectOf(op, 0)
		s.want = func(in []value) outcome {
			edge := func(saturated uint64, trap abi.Trap) outcome {
				if info.Traps {
					return outcome{trap: trap}
				}
				return integer(saturated)
			}
			switch f := math.Trunc(toFloat(info.In[0], in[0])); {
			case math.IsNaN(f):
				return edge(0, abi.TrapInvalidConversion)
			case f < float64(least):
				return edge(uint64(least), abi.TrapIntegerOverflow)
			case f >= 2*float64(greatest/2+1):
				return edge(greatest, abi.TrapIntegerOverflow)
			case f < 0:
				return integer(uint64(int64(f)))
			default:
				return integer(uint64(f))
			}
		}
		m.check(s)
	}
}

func TestShuffles(t *testing.T) {
	m := newMachine(t)
	check := func(lanes [16]byte) {
		m.check(subject{
			name: fmt.Sprint("shuffle ", lanes), in: []wasm.Kind{wasm.KindV128, wasm.KindV128}, out: wasm.KindV128,
			emit: func(dst Reg, in []Operand) { m.Shuffle(dst, in[0].Reg, in[1].Reg, lanes) },
			want: func(in []value) outcome {
				var out [16]byte
				for i, lane := range lanes {
					out[i] = in[lane/16].bytes()[lane%16]
				}
				return outcome{value: fromBytes(out[:])}
			},
		})
	}
	for _, class := range shuffleClasses {
		// A near miss of a class must not be taken for it.
		lanes := widen(class.lanes)
		check(lanes)
		check(codegen.NewShuffle(lanes).Swapped().Lanes)
		for range 8 {
			miss := slices.Clone(class.lanes)
			miss[m.rand.IntN(len(miss))] = byte(m.rand.IntN(2 * len(miss)))
			check(widen(miss))
		}
	}
	for range 300 {
		check(widen([]byte{byte(m.rand.IntN(8)), byte(m.rand.IntN(8)), byte(m.rand.IntN(8)), byte(m.rand.IntN(8))}))
	}
}
