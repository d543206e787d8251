package ir

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

// straightLine returns a builder for a function of one block, and its parameter.
func straightLine(k wasm.Kind) (*Builder, Value) {
	f, b := new(Func), new(Builder)
	f.Reset(nil, 0)
	f.NewBlock()
	b.Reset(f, 64)
	b.Open(Entry, State{})
	return b, b.Add(Inst{Head: Head{Op: Param, Type: k}})
}

// run evaluates v when the parameter is x.
func run(f *Func, v Value, x uint64) (result uint64) {
	switch in := &f.Insts[v]; {
	case in.Op == Param:
		result = x
	case in.Op == Const:
		result = in.Bits()
	case in.Op == MulHighU:
		result, _ = bits.Mul64(run(f, in.X(), x), run(f, in.Y(), x))
	case in.Op == MulHighS:
		product := new(big.Int).Mul(big.NewInt(int64(run(f, in.X(), x))), big.NewInt(int64(run(f, in.Y(), x))))
		result = uint64(product.Rsh(product, 64).Int64())
	case Properties(in.Op).Arity == 1:
		result, _ = evalUnary(in.Op, run(f, in.X(), x))
	default:
		generic, w := Generic(in.Op)
		result, _ = evalBinary(generic, w, run(f, in.X(), x), run(f, in.Y(), x))
	}
	if f.Insts[v].Type == wasm.KindI32 {
		return uint64(uint32(result))
	}
	return result
}

// edgy returns a number near a power of two, a small one, or one of any size.
func edgy(r *rand.Rand, w Width) uint64 {
	n := [...]uint64{1<<r.UintN(uint(w)) + r.Uint64N(5) - 2, r.Uint64N(1000), r.Uint64() >> r.UintN(64)}[r.IntN(3)]
	if r.IntN(3) == 0 {
		n = -n
	}
	return n & w.mask()
}

func TestDivisionByConstants(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		w, generic := Width(32<<r.IntN(2)), wasm.I32DivS+Op(r.IntN(4))
		b, x := straightLine(w.Kind())
		d := edgy(r, w)
		v := b.binaryConst(w.Op(generic), x, d)
		mayTrap := d == 0 || d == w.mask() && (generic == wasm.I32DivS || generic == wasm.I32RemS)
		if Properties(b.inst(v).Op).Has(Traps) != mayTrap {
			t.Fatalf("%v by %#x became %v", w.Op(generic), d, Name(b.inst(v).Op))
		}
		for i := 0; i < 24 && !mayTrap; i++ {
			// Rounding goes wrong first beside a large multiple of the divisor.
			n := edgy(r, w)
			if i%2 == 0 {
				n = (n - n%d - r.Uint64N(2)) & w.mask()
			}
			if want, _ := evalBinary(generic, w, n, d); run(b.f, v, n) != want&w.mask() {
				t.Fatalf("%v %#x, %#x = %#x, want %#x", w.Op(generic), n, d, run(b.f, v, n), want&w.mask())
			}
		}
	}
}

func TestFoldingKeepsTheMeaningOfExpressions(t *testing.T) {
	var ops []Op
	for op := wasm.I32Eqz; op <= wasm.I64Extend32S; op++ {
		in := op.Info().In[0]
		if _, w := Generic(op); w != 0 && !op.Info().Traps || w == 0 && in <= wasm.KindI64 && op.Info().Out <= wasm.KindI64 {
			ops = append(ops, op)
		}
	}
	r, folded := rand.New(rand.NewPCG(3, 4)), 0
	for range 60_000 {
		b, x := straightLine(wasm.KindI64)
		plain, y := straightLine(wasm.KindI64)
		for range 4 {
			op := ops[r.IntN(len(ops))]
			for op.Info().In[0] != b.inst(x).Type {
				op = ops[r.IntN(len(ops))]
			}
			in := Inst{Head: Head{Op: op, Type: op.Info().Out}}
			twin := in
			in.A, twin.A = uint32(x), uint32(y)
			if op.Info().Arity() == 2 {
				c := [...]uint64{0, 24, edgy(r, 64)}[r.IntN(3)]
				in.B, twin.B = uint32(b.Const(op.Info().In[1], c)), uint32(plain.Const(op.Info().In[1], c))
				if r.IntN(4) == 0 {
					in.A, in.B, twin.A, twin.B = in.B, in.A, twin.B, twin.A
				}
			}
			if x, y = b.Add(in), plain.f.Append(twin, 0); b.inst(x).Op != op {
				folded++
			}
		}
		for range 4 {
			n := edgy(r, 64)
			if got, want := run(b.f, x, n), run(plain.f, y, n); got != want || got&^b.f.PossibleBits(x) != 0 {
				t.Fatalf("%v of %#x: got %#x, want %#x", plain.f.Insts, n, got, want)
			}
		}
	}
	if folded < 20_000 {
		t.Errorf("only %d instructions were folded", folded)
	}
}
