package arm64

import (
	"math"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/internal/masmtest"
	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm"
)

// decoded returns the instructions of a function, as x/arch reads them.
func decoded(t *testing.T, emit func(m *Masm)) string {
	t.Helper()
	var m Masm
	m.Begin()
	emit(&m)
	m.Finish(0, codegen.OtherStub)
	var texts []string
	for code := m.Bytes()[:m.CodeSize()]; len(code) > 0; code = code[instSize:] {
		if wordAt(code, 0) == UDF { // which it does not know
			texts = append(texts, "udf")
			continue
		}
		inst, err := arm64asm.Decode(code)
		if err != nil {
			t.Fatalf("%#08x after %q: %v", wordAt(code, 0), texts, err)
		}
		texts = append(texts, strings.TrimSpace(arm64asm.GNUSyntax(inst)))
	}
	return strings.Join(texts, "; ")
}

// emitOp emits an operation on distinct registers and the last lane, and reports whether it has a row.
func emitOp(m *Masm, op wasm.Op) bool {
	info, at := op.Info(), m.Heap(reg(X1), 0)
	in := func(i Reg, k wasm.Kind) Reg {
		if codegen.UsesVector(k) {
			return V0 + i
		}
		return i
	}
	switch dst, a, b, lane := in(0, info.Out), in(1, info.In[0]), in(2, info.In[1]), info.Lanes-1; info.Class {
	case wasm.ClassUnary, wasm.ClassEqz:
		m.Unary(op, dst, reg(a))
	case wasm.ClassBinary, wasm.ClassCompare:
		m.Binary(op, dst, a, reg(b))
	case wasm.ClassTernary:
		m.Ternary(op, dst, a, b, V3)
	case wasm.ClassExtractLane:
		m.ExtractLane(op, dst, a, lane)
	case wasm.ClassReplaceLane:
		m.ReplaceLane(op, dst, a, b, lane)
	case wasm.ClassLoad:
		m.Load(op, dst, at)
	case wasm.ClassStore:
		m.Store(op, at, reg(b))
	case wasm.ClassLoadLane:
		m.LoadLane(op, dst, b, at, lane)
	case wasm.ClassStoreLane:
		m.StoreLane(op, at, b, lane)
	default:
		return false
	}
	return true
}

// TestVectorListing holds each row to the text of an independent decoder.
func TestVectorListing(t *testing.T) {
	var listing strings.Builder
	for op := wasm.V128Load; op <= wasm.I32x4RelaxedDotI8x16I7x16AddS; op++ {
		if op.Valid() && emitOp(new(Masm), op) {
			listing.WriteString(op.String() + ": " + decoded(t, func(m *Masm) { emitOp(m, op) }) + "\n")
		}
	}
	testenv.Golden(t, "testdata/vector.txt", listing.String())
}

// vectorImmediates returns halves of vectors that one instruction can make.
func vectorImmediates() (halves []uint64) {
	const words, halfwords, bytes = 1<<32 + 1, 0x0001000100010001, 0x0101010101010101
	for _, b := range []uint64{1, 0x5a, 0x80, 0xff} {
		for _, v := range []uint64{
			b * words, b << 8 * words, b << 16 * words, b << 24 * words, b * halfwords, b << 8 * halfwords,
			(b<<8 | 0xff) * words, (b<<16 | 0xffff) * words, b * bytes,
		} {
			halves = append(halves, v, ^v)
		}
	}
	for _, f := range []float64{1, -0.125, 31, 2.5} {
		halves = append(halves, math.Float64bits(f), uint64(math.Float32bits(float32(f)))*words)
	}
	return append(halves, 0xff, 0xff00ffff0000ff00, 0xffffffff)
}

func TestVectorImmediatesNeedNoPool(t *testing.T) {
	for _, half := range vectorImmediates() {
		if text := decoded(t, func(m *Masm) { m.loadVector(V0, masmtest.Value{half, half}.Bytes()) }); strings.Contains(text, "ldr") {
			t.Errorf("%#x: %s", half, text)
		}
	}
}

// shuffleClasses gives lanes of some width, and the code that they deserve.
var shuffleClasses = []struct {
	code  string
	lanes []byte
}{
	{"mov v0.16b, v1.16b", []byte{0, 1}},
	{"mov v0.16b, v3.16b", []byte{2, 3}},
	{"dup v0.2d, v1.d[1]", []byte{1, 1}},
	{"dup v0.4s, v3.s[2]", []byte{6, 6, 6, 6}},
	{"dup v0.8h, v1.h[5]", []byte{5, 5, 5, 5, 5, 5, 5, 5}},
	{"dup v0.16b, v1.b[0]", make([]byte, 16)},
	{"rev64 v0.4s, v1.4s", []byte{1, 0, 3, 2}},
	{"rev64 v0.8h, v1.8h", []byte{3, 2, 1, 0, 7, 6, 5, 4}},
	{"rev32 v0.8h, v1.8h", []byte{1, 0, 3, 2, 5, 4, 7, 6}},
	{"rev32 v0.16b, v1.16b", []byte{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12}},
	{"rev16 v0.16b, v1.16b", []byte{1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14}},
	{"ext v0.16b, v1.16b, v1.16b, #8", []byte{1, 0}},
	{"ext v0.16b, v1.16b, v1.16b, #6", []byte{3, 4, 5, 6, 7, 0, 1, 2}},
	{"ext v0.16b, v1.16b, v3.16b, #4", []byte{1, 2, 3, 4}},
	{"ext v0.16b, v3.16b, v1.16b, #14", []byte{15, 0, 1, 2, 3, 4, 5, 6}},
	{"zip1 v0.2d, v1.2d, v3.2d", []byte{0, 2}},
	{"zip2 v0.2d, v3.2d, v1.2d", []byte{3, 1}},
	{"zip1 v0.8h, v3.8h, v1.8h", []byte{8, 0, 9, 1, 10, 2, 11, 3}},
	{"zip2 v0.8h, v1.8h, v1.8h", []byte{4, 4, 5, 5, 6, 6, 7, 7}},
	{"zip2 v0.16b, v1.16b, v3.16b", []byte{8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31}},
	{"uzp1 v0.8h, v1.8h, v3.8h", []byte{0, 2, 4, 6, 8, 10, 12, 14}},
	{"uzp2 v0.4s, v3.4s, v1.4s", []byte{5, 7, 1, 3}},
	{"uzp2 v0.4s, v1.4s, v1.4s", []byte{1, 3, 1, 3}},
	{"trn1 v0.4s, v1.4s, v3.4s", []byte{0, 4, 2, 6}},
	{"trn2 v0.8h, v1.8h, v3.8h", []byte{1, 9, 3, 11, 5, 13, 7, 15}},
	{"trn1 v0.4s, v1.4s, v1.4s", []byte{0, 0, 2, 2}},
	{"mov v0.16b, v1.16b; mov v0.d[1], v3.d[1]", []byte{0, 3}},
	{"mov v0.16b, v1.16b; mov v0.s[1], v3.s[3]", []byte{0, 7, 2, 3}},
	{"mov v0.16b, v1.16b; mov v0.h[7], v1.h[2]", []byte{0, 1, 2, 3, 4, 5, 6, 2}},
	{"movi v0.2d, #0xffffffff; bsl v0.16b, v3.16b, v1.16b", []byte{4, 1, 6, 3}},
	{"ldr q31, .+0x10; tbl v0.16b, {v1.16b}, v31.16b", []byte{3, 2, 1, 0}},
	{"mov v29.16b, v1.16b; mov v30.16b, v3.16b; ldr q31, .+0x8; tbl v0.16b, {v29.16b, v30.16b}, v31.16b", []byte{7, 5, 0, 0}},
}

func TestShuffleClasses(t *testing.T) {
	for _, class := range shuffleClasses {
		if got := decoded(t, func(m *Masm) { m.Shuffle(V0, V1, V3, masmtest.Widen(class.lanes)) }); got != class.code {
			t.Errorf("%v: got %s, want %s", class.lanes, got, class.code)
		}
	}
}
