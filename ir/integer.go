package ir

import (
	"math/bits"

	"github.com/wasmjit/wasmjit/wasm"
)

// Wasm numbers the i32 and i64 forms of the integer operations in the same order.
const (
	arithmeticTo64 = wasm.I64Add - wasm.I32Add
	compareTo64    = wasm.I64Eq - wasm.I32Eq
)

// Width is the size of an integer in bits.
type Width uint8

// Generic returns the i32 form of an integer arithmetic operation or comparison,
// and the width of its operands; for any other operation the width is 0.
func Generic(op Op) (Op, Width) {
	switch {
	case wasm.I32Clz <= op && op <= wasm.I32Rotr, wasm.I32Eqz <= op && op <= wasm.I32GeU:
		return op, 32
	case wasm.I64Clz <= op && op <= wasm.I64Rotr:
		return op - arithmeticTo64, 64
	case wasm.I64Eqz <= op && op <= wasm.I64GeU:
		return op - compareTo64, 64
	}
	return op, 0
}

// Op is the inverse of Generic.
func (w Width) Op(generic Op) Op {
	switch {
	case w == 32:
		return generic
	case generic <= wasm.I32GeU:
		return generic + compareTo64
	}
	return generic + arithmeticTo64
}

// Kind returns the type of integers of this width.
func (w Width) Kind() wasm.Kind {
	if w == 32 {
		return wasm.KindI32
	}
	return wasm.KindI64
}

func (w Width) mask() uint64 { return ^uint64(0) >> (64 - w) }

// Signed reads the low w bits of x as a signed number.
func (w Width) Signed(x uint64) int64 { return int64(x<<(64-w)) >> (64 - w) }

// relations gives, for each comparison from i32.eq on, its opposite and the one
// that means the same of exchanged operands.
var relations = [...]struct{ not, mirror Op }{
	{wasm.I32Ne, wasm.I32Eq}, {wasm.I32Eq, wasm.I32Ne},
	{wasm.I32GeS, wasm.I32GtS}, {wasm.I32GeU, wasm.I32GtU},
	{wasm.I32LeS, wasm.I32LtS}, {wasm.I32LeU, wasm.I32LtU},
	{wasm.I32GtS, wasm.I32GeS}, {wasm.I32GtU, wasm.I32GeU},
	{wasm.I32LtS, wasm.I32LeS}, {wasm.I32LtU, wasm.I32LeU},
}

// IsRelation reports whether a generic operation compares two integers.
func IsRelation(generic Op) bool { return wasm.I32Eq <= generic && generic <= wasm.I32GeU }

// IsSigned reports whether a generic comparison orders signed numbers.
func IsSigned(generic Op) bool { return generic >= wasm.I32LtS && (generic-wasm.I32LtS)%2 == 0 }

// Mirror returns the integer comparison that means the same of exchanged operands.
func Mirror(op Op) Op {
	generic, w := Generic(op)
	return w.Op(relations[generic-wasm.I32Eq].mirror)
}

// evalBinary computes a generic operation on zero-extended operands, unless it
// traps. The bits of the result beyond the width mean nothing.
func evalBinary(generic Op, w Width, x, y uint64) (result uint64, ok bool) {
	sx, sy, count := w.Signed(x), w.Signed(y), Width(y)%w
	if wasm.I32DivS <= generic && generic <= wasm.I32RemU && y == 0 {
		return 0, false
	}
	switch generic {
	case wasm.I32Add:
		return x + y, true
	case wasm.I32Sub:
		return x - y, true
	case wasm.I32Mul:
		return x * y, true
	case wasm.I32DivS:
		return uint64(sx / sy), sy != -1 || x != 1<<(w-1)
	case wasm.I32DivU:
		return x / y, true
	case wasm.I32RemS:
		return uint64(sx % sy), true
	case wasm.I32RemU:
		return x % y, true
	case wasm.I32And:
		return x & y, true
	case wasm.I32Or:
		return x | y, true
	case wasm.I32Xor:
		return x ^ y, true
	case wasm.I32Shl:
		return x << count, true
	case wasm.I32ShrS:
		return uint64(sx >> count), true
	case wasm.I32ShrU:
		return x >> count, true
	case wasm.I32Rotl:
		return x<<count | x>>(w-count), true
	case wasm.I32Rotr:
		return x>>count | x<<(w-count), true
	}
	holds := [...]bool{x == y, x != y, sx < sy, x < y, sx > sy, x > y, sx <= sy, x <= y, sx >= sy, x >= y}
	return boolBit(holds[generic-wasm.I32Eq]), true
}

// evalUnary computes an integer operation on a zero-extended operand.
func evalUnary(op Op, x uint64) (result uint64, ok bool) {
	switch generic, w := Generic(op); generic {
	case wasm.I32Eqz, wasm.RefIsNull:
		return boolBit(x == 0), true
	case wasm.I32Clz:
		return uint64(int(w) - bits.Len64(x)), true
	case wasm.I32Ctz:
		return uint64(min(int(w), bits.TrailingZeros64(x))), true
	case wasm.I32Popcnt:
		return uint64(bits.OnesCount64(x)), true
	case wasm.I32Extend8S, wasm.I64Extend8S:
		return uint64(int8(x)), true
	case wasm.I32Extend16S, wasm.I64Extend16S:
		return uint64(int16(x)), true
	case wasm.I64Extend32S, wasm.I64ExtendI32S:
		return uint64(int32(x)), true
	case wasm.I32WrapI64, wasm.I64ExtendI32U, wasm.I32ReinterpretF32, wasm.I64ReinterpretF64,
		wasm.F32ReinterpretI32, wasm.F64ReinterpretI64:
		return x, true
	}
	return 0, false
}

func boolBit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
