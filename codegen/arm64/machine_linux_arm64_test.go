package arm64

import (
	"testing"
	"unsafe"

	"github.com/wasmjit/wasmjit/codegen/internal/masmtest"
	"github.com/wasmjit/wasmjit/wasm"
)

type machine struct {
	*masmtest.Machine
	Masm
	exit uint32 // in the trampoline
}

func newMachine(t *testing.T) *machine {
	m := &machine{}
	m.Machine = masmtest.New(t, masmtest.Backend{
		Masm: &m.Masm, Form: Form, RegName: RegName, Frame: Frame, MemoryReg: MemoryReg,
		AllRegs: AllRegs, MulHighForm: MulHighForm, SpareVector: vtemp2,
		General: []Reg{X0, X5, 15, 23}, Vector: []Reg{V0, V5, V6, vtemp3 - 1}, Plain: [4]Reg{X1, X3, 8, 20},
		Trampoline: m.trampoline, Leave: m.leave,
		TrapInstruction: "\x00\x00\x00\x00", CallStart: "\xa0\x03\x3f\xd6", // udf; blr x29
	})
	m.Restart()
	return m
}

func (m *machine) trampoline() {
	const saved = AllRegs | 1<<ContextReg | 1<<MemoryReg | 1<<CountReg
	field := func(p *uintptr) Operand { return masmtest.Field(m.Machine, p) }
	m.access(STRX, LR, field(&m.AfterTrap))
	m.exit = m.LabelPC(m.here())
	m.EachSaved(saved, func(k wasm.Kind, r, saved Operand) { m.Move(k, saved, r) })
	m.access(LDRX, X0, field(&m.GoSP))
	m.inst2(ADDI|X, SP, X0)
	m.access(LDRX, LR, field(&m.GoLink))
	m.access(LDRX, FP, field(&m.GoFP))
	m.put(RET)

	m.Mark(0) // Go calls this, with the state in X0
	m.moveGeneral(X, X1, FP)
	m.addImm(ADD|X, FP, X0, int64(unsafe.Sizeof(*m.State)))
	m.access(STRX, X1, field(&m.GoFP))
	m.access(STRX, LR, field(&m.GoLink))
	m.inst2(ADDI|X, X1, SP)
	m.access(STRX, X1, field(&m.GoSP))
	m.addImm(ADD|X, SP, FP, int64(field(&m.GoSP).Disp))
	m.EachSaved(saved, m.Move)
	m.access(LDRX, ScratchReg, field(&m.Entry))
	m.put(BR | rn(ScratchReg))
}

// leave jumps to the trampoline, since emitters may change the link register.
func (m *machine) leave() {
	m.addImm(ADD|X, temp, FP, int64(m.exit))
	m.put(BR | rn(temp))
}
