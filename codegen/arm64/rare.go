package arm64

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

// rarePath is code that seldom runs, held back until the function's end.
type rarePath struct {
	entry, resume Label
	origin        codegen.Origin
	size          int32 // of a frame, or the offset of a field
	kind          rareKind
	trap          abi.Trap
	a, b          Reg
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
)

// maxRareSize bounds the code of a rare path other than a trap, which is one instruction.
const maxRareSize = 24 * instSize

// branchRare enters p if c holds. The caller binds the label at which p resumes.
func (m *Masm) branchRare(c Cond, p rarePath) (resume Label) {
	p.entry, p.resume, p.origin = m.NewLabel(), m.NewLabel(), m.Origin()
	m.rarePaths = append(m.rarePaths, p)
	m.Branch(c, p.entry)
	return p.resume
}

// TrapIf stops the guest if c holds.
func (m *Masm) TrapIf(c Cond, t abi.Trap) {
	m.rareTraps++
	m.branchRare(c, rarePath{kind: rareTrap, trap: t})
}

func (m *Masm) emitRarePaths() {
	for i := 0; i < len(m.rarePaths); i++ { // a path may ask for more
		p := m.rarePaths[i]
		m.ResumeOrigin(p.origin)
		m.Bind(p.entry)
		switch p.kind {
		case rareTrap:
			m.Trap(p.trap)
			continue
		case rarePoll:
			m.Call(codegen.BuiltinCallee(abi.Poll), nil)
		case rareLargeFrame:
			m.reserveFrame(p.size)
		case rareForeignCall:
			m.callForeign()
		case rareLanding:
			m.addImm(SUB|X, SP, FP, int64(m.frameSize))
			fallthrough
		case rareContext:
			m.loadContext(Frame(abi.FrameContext))
		case rareCalleeContext:
			m.loadContext(codegen.Mem(ScratchReg, abi.FuncContext))
		case rareNull:
			m.movImm(p.a, 0)
		case rareLog:
			m.logField(p.a, p.b, p.size, p.resume)
		}
		m.Jump(p.resume)
	}
	m.rarePaths, m.rareTraps = m.rarePaths[:0], 0
}
