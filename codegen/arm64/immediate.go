package arm64

import "math/bits"

// arithmeticImm returns the fields of ADDI or SUBI for v, if it has them.
func arithmeticImm(v uint64) (Enc, bool) {
	switch {
	case v < 1<<12:
		return Enc(v) << 10, true
	case v&^(0xfff<<12) == 0:
		return 1<<22 | Enc(v>>12)<<10, true
	}
	return 0, false
}

// logicalImm returns the fields of a logical instruction of width w for v, if it
// has them: v must repeat an element that is a rotated run of ones.
func logicalImm(w Enc, v uint64) (Enc, bool) {
	if w&X == 0 {
		v = v<<32 | v&(1<<32-1)
	}
	if v == 0 || ^v == 0 {
		return 0, false
	}
	// Turn v until a run starts at bit 0. The zeros at the top then end an element.
	rotation := bits.TrailingZeros64(v&(v+1)) & 63
	turned := bits.RotateLeft64(v, -rotation)
	ones := bits.TrailingZeros64(^turned)
	size := ones + bits.LeadingZeros64(turned)
	if bits.RotateLeft64(v, size) != v {
		return 0, false
	}
	return Enc(size>>6<<22 | -rotation&(size-1)<<16 | (-size<<1|(ones-1))&63<<10), true
}

// floatImm returns the field of FMOVI for a float, a double if d is D, if it has one.
func floatImm(d Enc, v uint64) (Enc, bool) {
	fraction, repeats := 19, 5
	if d == D {
		fraction, repeats = 48, 8
	}
	low, exponent, sign := v>>fraction&63, v>>(fraction+6)&(2<<repeats-1), v>>(fraction+7+repeats)
	ok := v&(1<<fraction-1) == 0 && (exponent == 1<<repeats || exponent == 1<<repeats-1)
	return Enc(sign<<7|exponent&1<<6|low) << 13, ok
}

// movImm loads a constant with the fewest instructions. It leaves the flags alone.
func (m *Masm) movImm(dst Reg, v uint64) {
	if v < 1<<16 {
		m.put(MOVZ | Enc(v)<<5 | rd(dst))
		return
	}
	w, inverse := X, ^v
	if v>>32 == 0 {
		w, inverse = 0, uint64(^uint32(v))
	}
	first, rest := MOVZ, v
	if halfwords(inverse) < halfwords(v) {
		first, rest = MOVN, inverse
	}
	if halfwords(rest) > 1 {
		if fields, ok := logicalImm(w, v); ok {
			m.inst2(ANDI|ORR&logicalOp|w|fields, dst, ZR)
			return
		}
	}
	for e, from := first, rest; e == first || rest != 0; e, from = MOVK, v {
		shift := bits.TrailingZeros64(rest) & 48
		m.put(e | w | Enc(shift)<<17 | Enc(uint16(from>>shift))<<5 | rd(dst))
		rest &^= 0xffff << shift
	}
}

// halfwords counts the 16-bit parts of v that are not zero.
func halfwords(v uint64) int {
	const low15 = 0x7fff7fff7fff7fff
	return bits.OnesCount64((v&low15 + low15 | v) &^ low15)
}

// logicalOp is the bits that tell AND, ORR, EOR and ANDS apart, in either form.
const logicalOp Enc = 3 << 29

// inRegister returns an immediate of width w in a register: ZR, or else spare.
func (m *Masm) inRegister(w Enc, v int64, spare Reg) Reg {
	switch {
	case v == 0:
		return ZR
	case w&X == 0:
		v = int64(uint32(v))
	}
	m.movImm(spare, uint64(v))
	return spare
}

// addImm emits one of ADD, ADDS, SUB and SUBS with any immediate. Register 31 is
// SP, except as the result of one that sets the flags. It may change temp, which a is not.
func (m *Masm) addImm(e Enc, dst, a Reg, v int64) {
	short, size := ADDI|e&(X|subtracts|setsFlags), uint64(v)
	if v < 0 {
		short, size = short^subtracts, -size
	}
	if fields, ok := arithmeticImm(size); ok {
		m.inst2(short|fields, dst, a)
		return
	}
	switch {
	case size < 1<<24 && e&setsFlags == 0 && dst != SP:
		m.inst2(short|1<<22|Enc(size>>12)<<10, dst, a)
		m.inst2(short|Enc(size&0xfff)<<10, dst, dst)
	case a == SP || dst == SP && e&setsFlags == 0:
		m.inst3(e|uxtx, dst, a, m.inRegister(e, v, temp))
	default:
		m.inst3(e, dst, a, m.inRegister(e, v, temp))
	}
}

// logicImm emits one of AND, ORR, EOR and ANDS with any immediate. It may change temp, which a is not.
func (m *Masm) logicImm(e Enc, dst, a Reg, v int64) {
	if fields, ok := logicalImm(e, uint64(v)); ok {
		m.inst2(ANDI|e&(X|logicalOp)|fields, dst, a)
	} else if v == -1 {
		m.inst3(e|complemented, dst, a, ZR)
	} else {
		m.inst3(e, dst, a, m.inRegister(e, v, temp))
	}
}

// bitfieldOf completes SBFM or UBFM, which keep the bits of src up to s and turn them right by r.
func bitfieldOf(e Enc, dst, src Reg, r, s uint32) Enc {
	return e | e&X>>9 | Enc(r)<<16 | imm6(s) | rd(dst) | rn(src)
}

func (m *Masm) bitfield(e Enc, dst, src Reg, r, s uint32) { m.put(bitfieldOf(e, dst, src, r, s)) }

// shiftImm shifts by a constant, modulo the width. e is lsl, lsr, asr or ror, with any X.
func (m *Masm) shiftImm(e Enc, dst, src Reg, count uint32) {
	w, top := e&X, bitsIn(e)-1
	switch count &= top; e &^ X {
	case lsl:
		m.bitfield(UBFM|w, dst, src, -count&top, top-count)
	case lsr:
		m.bitfield(UBFM|w, dst, src, count, top)
	case asr:
		m.bitfield(SBFM|w, dst, src, count, top)
	default:
		m.inst3(EXTR|w|w>>9|imm6(count), dst, src, src)
	}
}
