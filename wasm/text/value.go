package text

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wasmjit/wasmjit/wasm"
)

// A Value is an argument in a script, or a pattern for a result.
type Value struct {
	Kind  wasm.Kind
	Shape Shape // of a vector; for a number, the shape whose lanes are like it

	// Bits holds a number or a vector, low half first, or the number of a host
	// reference. A float lane whose NaN is not Exact is zero here.
	Bits [2]uint64
	NaN  [4]NaNClass

	Ref  RefForm
	Heap wasm.HeapType // 0 where the script leaves it out or names a defined type
}

// NaNClass says which floats match a lane of a pattern.
type NaNClass uint8

// The classes of NaNs.
const (
	Exact         NaNClass = iota // only the given bits
	CanonicalNaN                  // the quiet bit alone, with either sign
	ArithmeticNaN                 // the quiet bit and any others
)

var nanKeywords = [...]string{CanonicalNaN: "nan:canonical", ArithmeticNaN: "nan:arithmetic"}

// RefForm says which references a Value stands for.
type RefForm uint8

// The forms of references.
const (
	RefNull    RefForm = iota // (ref.null func), or (ref.null) for any null
	RefHost                   // (ref.extern 1), or (ref.host 1), whose Heap is any
	RefNonNull                // (ref.func) and the like: any reference into Heap
)

// scalarShapes gives the shape whose lanes are like each kind of number.
var scalarShapes = [...]Shape{wasm.KindI32: I32x4, wasm.KindI64: I64x2, wasm.KindF32: F32x4, wasm.KindF64: F64x2}

// Number returns the Value of a number or vector with the given bits.
func Number(kind wasm.Kind, bits [2]uint64) Value {
	v := Value{Kind: kind, Shape: I32x4, Bits: bits}
	if kind != wasm.KindV128 {
		v.Shape = scalarShapes[kind]
	}
	return v
}

// IsPattern reports whether v can only be a result.
func (v Value) IsPattern() bool { return v.NaN != [4]NaNClass{} || v.Ref == RefNonNull }

func (v Value) lanes() int {
	if v.Kind == wasm.KindV128 {
		return v.Shape.Lanes()
	}
	return 1
}

func (v Value) nanClass(lane int) NaNClass {
	if lane < len(v.NaN) {
		return v.NaN[lane]
	}
	return Exact
}

func (s Shape) lane(bits [2]uint64, lane int) uint64 {
	width := s.LaneBits()
	return bits[lane*width/64] >> (lane * width % 64) & (1<<width - 1)
}

// MatchesBits reports whether a number or vector of v's kind fits the pattern.
func (v Value) MatchesBits(bits [2]uint64) bool {
	width := v.Shape.LaneBits()
	infinity, quiet := floatMasks(width)
	for i := range v.lanes() {
		got, want := v.Shape.lane(bits, i), infinity|quiet
		switch v.nanClass(i) {
		case Exact:
			want = v.Shape.lane(v.Bits, i)
		case CanonicalNaN:
			got &^= 1 << (width - 1)
		case ArithmeticNaN:
			got &= want
		}
		if got != want {
			return false
		}
	}
	return true
}

// String returns v as a script writes it.
func (v Value) String() string {
	if v.Kind == wasm.KindRef {
		return "(ref." + v.refString() + ")"
	}
	out := []byte("(" + v.Kind.String() + ".const")
	if v.Kind == wasm.KindV128 {
		out = append(append(out, ' '), v.Shape.String()...)
	}
	for i := range v.lanes() {
		out = append(out, ' ')
		if class := v.nanClass(i); class != Exact {
			out = append(out, nanKeywords[class]...)
		} else {
			out = append(out, shapes[v.Shape].lane.literal(v.Shape.lane(v.Bits, i))...)
		}
	}
	return string(out) + ")"
}

func (v Value) refString() string {
	switch {
	case v.Ref == RefNonNull:
		return v.Heap.String()
	case v.Ref == RefHost && v.Heap == wasm.HeapAny:
		return "host " + strconv.FormatUint(v.Bits[0], 10)
	case v.Ref == RefHost:
		return "extern " + strconv.FormatUint(v.Bits[0], 10)
	case v.Heap != 0:
		return "null " + v.Heap.String()
	}
	return "null"
}

func (s *scriptParser) value() Value {
	if s.tok.kind != tokenOpen {
		s.unexpected("a value")
	}
	var v Value
	if form, ok := strings.CutPrefix(s.tok.text, "ref."); ok {
		v = s.refValue(form)
	} else {
		v = s.numberValue()
	}
	s.close()
	return v
}

func (s *scriptParser) numberValue() Value {
	op := opsByName()[s.tok.text]
	if op != wasm.V128Const && (op < wasm.I32Const || op > wasm.F64Const) {
		s.unexpected("a value")
	}
	s.next()
	v := Number(op.Info().Out, [2]uint64{})
	if op == wasm.V128Const {
		v.Shape = s.shape()
	}
	format := shapes[v.Shape].lane
	for i := range v.lanes() {
		if class := slices.Index(nanKeywords[:], s.tok.text); class > 0 && format.class == float && s.acceptWord(s.tok.text) {
			v.NaN[i] = NaNClass(class)
		} else {
			v.Bits[i*format.width/64] |= s.number(format) << (i * format.width % 64)
		}
	}
	return v
}

func (s *scriptParser) refValue(form string) Value {
	v := Value{Kind: wasm.KindRef, Ref: RefNonNull}
	for h := wasm.HeapExn; h <= wasm.HeapFunc; h++ {
		if form == h.String() {
			v.Heap = h
		}
	}
	if v.Heap == 0 && form != "null" && form != "host" {
		s.unexpected("a value")
	}
	s.next()
	switch {
	case form == "null":
		v.Ref = RefNull
		if !s.atClose() && !s.acceptIf(s.atIndex()) {
			v.Heap = s.abstractHeapType()
		}
	case form == "host":
		v.Ref, v.Heap, v.Bits[0] = RefHost, wasm.HeapAny, uint64(s.u32())
	case form == "extern" && !s.atClose():
		v.Ref, v.Bits[0] = RefHost, uint64(s.u32())
	}
	return v
}
