package arm64

// The lanes of an integer instruction; for one that widens or narrows, the narrower
// ones. An instruction on floats takes D for doubles instead.
const (
	b16 Enc = iota << 22
	h8
	s4
	d2
	lanesOf = d2
)

// whole makes an instruction work on 128 bits. In one that widens or narrows, which
// is listed without it, it picks the upper half of the narrow operand.
const whole, upper Enc = 1 << 30, 1 << 30

// laneShift returns the logarithm of the bytes in e's lanes.
func laneShift(e Enc) uint32 { return uint32(e & lanesOf >> 22) }

// Bitwise instructions.
const (
	VAND Enc = 0x4e201c00
	VBIC Enc = 0x4e601c00
	VEOR Enc = 0x6e201c00
	VBSL Enc = 0x6e601c00 // the result is also the mask
	VBIT Enc = 0x6ea01c00 // the result is also what clear bits of the mask choose
	VBIF Enc = 0x6ee01c00 // the result is also what set bits choose
	VNOT Enc = 0x6e205800
	VCNT Enc = 0x4e205800
)

// Integer instructions whose operands have the same lanes.
const (
	VADD      Enc = 0x4e208400
	VSUB      Enc = 0x6e208400
	VMUL      Enc = 0x4e209c00
	VSQADD    Enc = 0x4e200c00
	VUQADD    Enc = 0x6e200c00
	VSQSUB    Enc = 0x4e202c00
	VUQSUB    Enc = 0x6e202c00
	VURHADD   Enc = 0x6e201400
	VSQRDMULH Enc = 0x6e20b400
	VSMAX     Enc = 0x4e206400
	VUMAX     Enc = 0x6e206400
	VSMIN     Enc = 0x4e206c00
	VUMIN     Enc = 0x6e206c00
	VSSHL     Enc = 0x4e204400 // by the signed low byte of each lane
	VUSHL     Enc = 0x6e204400
	VCMEQ     Enc = 0x6e208c00
	VCMGT     Enc = 0x4e203400
	VCMGE     Enc = 0x4e203c00
	VCMHI     Enc = 0x6e203400
	VCMHS     Enc = 0x6e203c00
	VADDP     Enc = 0x4e20bc00
	VUMAXP    Enc = 0x6e20a400
	VABS      Enc = 0x4e20b800
	VNEG      Enc = 0x6e20b800
	VCMEQZ    Enc = 0x4e209800
	VCMLTZ    Enc = 0x4e20a800
	VADDV     Enc = 0x4e31b800
	VUMINV    Enc = 0x6e31a800
	VSADDLP   Enc = 0x4e202800
	VUADDLP   Enc = 0x6e202800
	VSADALP   Enc = 0x4e206800
)

// Instructions that widen or narrow.
const (
	VSMULL  Enc = 0x0e20c000
	VUMULL  Enc = 0x2e20c000
	VUMLAL  Enc = 0x2e208000
	VXTN    Enc = 0x0e212800
	VSQXTN  Enc = 0x0e214800
	VUQXTN  Enc = 0x2e214800
	VSQXTUN Enc = 0x2e212800
	VFCVTN  Enc = 0x0e616800 // from doubles
	VFCVTL  Enc = 0x0e617800 // to doubles
)

// Shifts by a constant. The count is added to the bits in a lane for a left shift,
// or taken from twice as many for a right one, and put in the place of rm.
const (
	VSHL  Enc = 0x4f005400
	VSSHR Enc = 0x4f000400
	VUSHR Enc = 0x6f000400
	// These widen, with a count of zero.
	VSXTLB, VSXTLH, VSXTLS Enc = 0x0f08a400, 0x0f10a400, 0x0f20a400
	VUXTLB, VUXTLH, VUXTLS Enc = 0x2f08a400, 0x2f10a400, 0x2f20a400
)

// Instructions on floats.
const (
	VFADD   Enc = 0x4e20d400
	VFSUB   Enc = 0x4ea0d400
	VFMUL   Enc = 0x6e20dc00
	VFDIV   Enc = 0x6e20fc00
	VFMAX   Enc = 0x4e20f400
	VFMIN   Enc = 0x4ea0f400
	VFMLA   Enc = 0x4e20cc00
	VFMLS   Enc = 0x4ea0cc00
	VFCMEQ  Enc = 0x4e20e400
	VFCMGE  Enc = 0x6e20e400
	VFCMGT  Enc = 0x6ea0e400
	VFABS   Enc = 0x4ea0f800
	VFNEG   Enc = 0x6ea0f800
	VFSQRT  Enc = 0x6ea1f800
	VFRINTN Enc = 0x4e218800
	VFRINTM Enc = 0x4e219800
	VFRINTP Enc = 0x4ea18800
	VFRINTZ Enc = 0x4ea19800
	VFCVTZS Enc = 0x4ea1b800
	VFCVTZU Enc = 0x6ea1b800
	VSCVTF  Enc = 0x4e21d800
	VUCVTF  Enc = 0x6e21d800
)

// Permutations.
const (
	VUZP1  Enc = 0x4e001800
	VUZP2  Enc = 0x4e005800
	VTRN1  Enc = 0x4e002800
	VTRN2  Enc = 0x4e006800
	VZIP1  Enc = 0x4e003800
	VZIP2  Enc = 0x4e007800
	VREV16 Enc = 0x4e201800
	VREV32 Enc = 0x6e200800
	VREV64 Enc = 0x4e200800
	VEXT   Enc = 0x6e000000 // takes a fromByte
	VTBL   Enc = 0x4e000000
	VTBL2  Enc = 0x4e002000 // of two consecutive registers
)

// Instructions that take a laneField. The G forms read a general register.
const (
	VDUP  Enc = 0x4e000400
	VDUPG Enc = 0x4e000c00
	VINS  Enc = 0x6e000400 // takes a fromByte too
	VINSG Enc = 0x4e001c00
	VUMOV Enc = 0x0e003c00 // takes whole for 64 bits
	VSMOV Enc = 0x0e002c00
	VMOVS Enc = 0x5e000400 // to a scalar
)

// laneField names a lane of 1<<shift bytes.
func laneField(shift uint32, lane uint8) Enc { return (Enc(lane)<<1 | 1) << shift << 16 }

// fromByte says where the source of VEXT or VINS starts.
func fromByte(offset uint8) Enc { return Enc(offset) << 11 }

// Accesses by a base register alone.
const (
	VLD1R Enc = 0x4d40c000 // takes the lanes 12 bits lower
	VLD1  Enc = 0x0d400000 // these take a memoryLane
)

// memoryLane names a lane of 1<<shift bytes that is loaded or stored.
func memoryLane(shift uint32, lane uint8) Enc {
	sizes := [...]Enc{0, 1 << 14, 1 << 15, 1<<15 | 1<<10}
	offset := Enc(lane) << shift
	return sizes[shift] | offset&7<<10 | offset>>3*whole
}

// VMOVI loads the constant that a mode makes of an immediateByte.
const VMOVI Enc = 0x0f000400

// The modes of VMOVI. The first three take invertedImm, and a shift by whole bytes.
const (
	inWords      Enc = 0x0 << 12
	inHalfwords  Enc = 0x8 << 12
	aboveOnes    Enc = 0xc << 12 // in words
	inBytes      Enc = 0xe << 12
	asSingles    Enc = 0xf << 12
	bitsToBytes      = inBytes | invertedImm
	asDoubles        = asSingles | invertedImm
	invertedImm  Enc = 1 << 29
	byteShiftImm Enc = 2 << 12
)

func immediateByte(b uint8) Enc { return Enc(b>>5)<<16 | Enc(b&31)<<5 }
