package amd64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// rarePath is code that seldom runs, held back until the function's end.
type rarePath struct {
	entry, resume Label
	origin        codegen.Origin
	enc           Enc   // the instruction that the main path uses
	size          int32 // of a frame, or the offset of a field
	kind          rareKind
	trap          abi.Trap
	variant       variant
	dst, a, b     Reg
}

type rareKind uint8

const (
	rareTrap rareKind = iota
	rarePoll
	rareLargeFrame
	rareForeignCall
	rareContext
	rareCalleeContext
	rareLanding
	rareNull
	rareLog
	rareMinusOneDivisor
	rareEqualOrNaN
	rareSignedTruncation
	rareUnsignedTruncation
	rareLargeUnsigned
)

// branchRare enters p if c holds. The caller binds the label at which p resumes.
func (m *Masm) branchRare(c Cond, p rarePath) (resume Label) {
	p.entry, p.resume, p.origin = m.NewLabel(), m.NewLabel(), m.Origin()
	m.rarePaths = append(m.rarePaths, p)
	m.Branch(c, p.entry)
	return p.resume
}

// TrapIf stops the guest if c holds.
func (m *Masm) TrapIf(c Cond, t abi.Trap) { m.branchRare(c, rarePath{kind: rareTrap, trap: t}) }

func (m *Masm) emitRarePaths() {
	for i := 0; i < len(m.rarePaths); i++ { // a path may ask for more
		p := m.rarePaths[i]
		m.ResumeOrigin(p.origin)
		m.Bind(p.entry)
		switch p.kind {
		case rareTrap:
			m.Trap(p.trap)
		case rarePoll:
			m.Call(codegen.BuiltinCallee(abi.Poll), nil)
			m.Jump(p.resume)
		case rareLargeFrame:
			m.reserveFrame(p.size)
			m.Jump(p.resume)
		case rareForeignCall:
			m.callForeign()
			m.Jump(p.resume)
		case rareLanding:
			m.inst(LEA|W, RSP, Frame(-m.frameSize))
			fallthrough
		case rareContext:
			m.loadContext(Frame(abi.FrameContext))
			m.Jump(p.resume)
		case rareCalleeContext:
			m.loadContext(codegen.Mem(ScratchReg, abi.FuncContext))
			m.Jump(p.resume)
		case rareNull:
			m.zero(p.dst)
			m.Jump(p.resume)
		case rareLog:
			m.logField(p.a, p.b, p.size)
			m.Jump(p.resume)
		case rareMinusOneDivisor:
			m.divideByMinusOne(p.enc, p.variant, p.dst)
			m.Jump(p.resume)
		case rareEqualOrNaN:
			m.minMaxOfEqualOrNaN(&p)
		case rareSignedTruncation:
			m.truncateSignedEdge(&p)
		case rareUnsignedTruncation:
			m.truncateUnsignedEdge(&p)
		case rareLargeUnsigned:
			m.convertLargeUnsigned(&p)
		}
	}
}
