package arm64

// Arithmetic on registers, of which the last may be shifted. Register 31 is ZR.
const (
	ADD  Enc = 0x0b000000
	ADDS Enc = 0x2b000000
	SUB  Enc = 0x4b000000
	SUBS Enc = 0x6b000000
	AND  Enc = 0x0a000000
	ORR  Enc = 0x2a000000
	EOR  Enc = 0x4a000000
	ANDS Enc = 0x6a000000
	BIC      = AND | complemented
	ORN      = ORR | complemented

	// complemented inverts the last operand of a logical instruction.
	complemented Enc = 1 << 21
	// subtracts and setsFlags tell ADD, ADDS, SUB and SUBS apart, in every form.
	subtracts, setsFlags Enc = 1 << 30, 1 << 29
)

// The shifts of a last operand, whose amount is an imm6.
const (
	lsl Enc = iota << 22
	lsr
	asr
	ror
)

// The extensions of the last operand of ADD or SUB, with a left shift of up to 4 as
// an imm6. Register 31 is SP in the other two fields, unless the flags are set.
const (
	uxtb Enc = 1<<21 | iota<<13
	uxth
	uxtw
	uxtx
	sxtb
	sxth
	sxtw
)

func imm6(n uint32) Enc { return Enc(n) << 10 }

// Instructions with an immediate.
const (
	ADDI Enc = 0x11000000 // register 31 is SP, as with an extension
	SUBI     = ADDI | subtracts
	ANDI Enc = 0x12000000
	MOVN Enc = 0x12800000
	MOVZ Enc = 0x52800000
	MOVK Enc = 0x72800000
	SBFM Enc = 0x13000000
	UBFM Enc = 0x53000000
	EXTR Enc = 0x13800000
	ADR  Enc = 0x10000000
	ADRP Enc = 0x90000000
)

// Other instructions on general registers.
const (
	UDIV  Enc = 0x1ac00800
	SDIV  Enc = 0x1ac00c00
	LSLV  Enc = 0x1ac02000
	LSRV  Enc = 0x1ac02400
	ASRV  Enc = 0x1ac02800
	RORV  Enc = 0x1ac02c00
	RBIT  Enc = 0x5ac00000
	CLZ   Enc = 0x5ac01000
	MADD  Enc = 0x1b000000
	MSUB  Enc = 0x1b008000
	SMULH Enc = 0x9b407c00
	UMULH Enc = 0x9bc07c00
	CSEL  Enc = 0x1a800000
	CSINC Enc = 0x1a800400
	CCMPI Enc = 0x7a400800 // the immediate is in the place of rm, and the flags in that of rd
)

// when is the condition of a select or a conditional comparison.
func when(c Cond) Enc { return Enc(c&15) << 12 }

// Branches and the rest.
const (
	B     Enc = 0x14000000
	BL    Enc = 0x94000000
	BCOND Enc = 0x54000000
	CBZ   Enc = 0x34000000
	CBNZ  Enc = 0x35000000
	TBZ   Enc = 0x36000000
	BR    Enc = 0xd61f0000
	BLR   Enc = 0xd63f0000
	RET   Enc = 0xd65f03c0
	UDF   Enc = 0x00000000
	MRSF  Enc = 0xd53b4200 // of the flags
	MSRF  Enc = 0xd51b4200
	DMB   Enc = 0xd5033bbf // of the inner shareable domain
)

// Loads and stores, in the form with a scaled offset. Masm.access derives the others.
const (
	STRB   Enc = 0x39000000
	LDRB   Enc = 0x39400000
	LDRSBX Enc = 0x39800000
	LDRSBW Enc = 0x39c00000
	STRH   Enc = 0x79000000
	LDRH   Enc = 0x79400000
	LDRSHX Enc = 0x79800000
	LDRSHW Enc = 0x79c00000
	STRW   Enc = 0xb9000000
	LDRW   Enc = 0xb9400000
	LDRSW  Enc = 0xb9800000
	STRX   Enc = 0xf9000000
	LDRX   Enc = 0xf9400000

	// These name a vector register; STRVB and its like move its first byte or halfword.
	STRVB Enc = 0x3d000000
	LDRVB Enc = 0x3d400000
	STRVH Enc = 0x7d000000
	LDRVH Enc = 0x7d400000
	STRS  Enc = 0xbd000000
	LDRS  Enc = 0xbd400000
	STRD  Enc = 0xfd000000
	LDRD  Enc = 0xfd400000
	STRQ  Enc = 0x3d800000
	LDRQ  Enc = 0x3dc00000
)

// Atomic accesses of a byte. The top two bits hold the logarithm of any other size.
const (
	LDAR    Enc = 0x08dffc00
	STLR    Enc = 0x089ffc00
	LDAXR   Enc = 0x085ffc00
	STLXR   Enc = 0x0800fc00
	CASAL   Enc = 0x08e0fc00
	LDADDAL Enc = 0x38e00000
	LDCLRAL Enc = 0x38e01000
	LDEORAL Enc = 0x38e02000
	LDSETAL Enc = 0x38e03000
	SWPAL   Enc = 0x38e08000
)

// Scalar floats. The conversions take X for their integer, and D for their float.
const (
	FMUL   Enc = 0x1e200800
	FDIV   Enc = 0x1e201800
	FADD   Enc = 0x1e202800
	FSUB   Enc = 0x1e203800
	FMAX   Enc = 0x1e204800
	FMIN   Enc = 0x1e205800
	FABS   Enc = 0x1e20c000
	FNEG   Enc = 0x1e214000
	FSQRT  Enc = 0x1e21c000
	FRINTN Enc = 0x1e244000
	FRINTP Enc = 0x1e24c000
	FRINTM Enc = 0x1e254000
	FRINTZ Enc = 0x1e25c000
	FCVTDS Enc = 0x1e22c000 // to a double
	FCVTSD Enc = 0x1e624000
	FCMP   Enc = 0x1e202000
	FCSEL  Enc = 0x1e200c00
	FMOVI  Enc = 0x1e201000
	SCVTF  Enc = 0x1e220000
	UCVTF  Enc = 0x1e230000
	FCVTZS Enc = 0x1e380000
	FCVTZU Enc = 0x1e390000
	FMOVGV Enc = 0x1e260000 // to a general register, with both of X and D or neither
	FMOVVG Enc = 0x1e270000
)

// The vector instructions that moves need.
const (
	orVectors   Enc = 0x4ea01c00 // orr .16b
	clearVector Enc = 0x6f00e400 // movi .2d, #0
)
