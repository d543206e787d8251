package arm64

import (
	"math/bits"

	"github.com/wasmjit/wasmjit/codegen"
)

// here returns a label bound to the next instruction.
func (m *Masm) here() Label {
	l := m.NewLabel()
	m.Bind(l)
	return l
}

// Jump continues at l.
func (m *Masm) Jump(l Label) { m.refer(B, l) }

// JumpTo continues at the address in a register.
func (m *Masm) JumpTo(address Reg) { m.put(BR | rn(address)) }

// Branch continues at l if c holds. It must be the last use of c, since a branch
// that tests a register takes the place of the comparison.
func (m *Masm) Branch(c Cond, l Label) {
	e := BCOND | Enc(c&^fusible)
	if c&fusible != 0 && m.tested.end == m.PC() && m.followsOn() {
		m.replaceLast()
		if e, m.tested.end = m.tested.branch, 0; c&1 != 0 {
			e = opposite(e)
		}
	}
	m.refer(e, l)
}

// registerTest is the latest comparison that returned a fusible condition.
type registerTest struct {
	end    uint32
	branch Enc // taken under the even condition of the two
}

// offer returns c, the outcome of the last instruction, as a condition that branch can stand for.
func (m *Masm) offer(c Cond, branch Enc) Cond {
	m.tested = registerTest{m.PC(), branch}
	return c | fusible
}

// ifClear returns the branch that is taken if r lacks the one bit of mask.
func ifClear(r Reg, mask uint64) Enc {
	bit := Enc(bits.TrailingZeros64(mask))
	return TBZ | bit>>5<<31 | bit&31<<19 | rd(r)
}

// AlignLoop does nothing: padding would be run on the way into every loop, and
// Arm's cores fetch across a boundary at little cost.
func (m *Masm) AlignLoop() {}

// JumpTable continues where a table leads. It preserves index, which is zero-extended.
func (m *Masm) JumpTable(index Reg, t *codegen.JumpTable) {
	cases, fallback := t.Cases()
	if len(cases) <= 2 {
		for i, l := range cases {
			m.Branch(m.compareImm(0, Equal, index, int32(i)), l)
		}
		m.Jump(fallback)
		return
	}
	table := m.jumpTables.Place(&m.Assembler, t)
	m.Branch(m.compareImm(0, AboveEqual, index, int32(len(cases))), fallback)
	m.refer(ADR|rd(ScratchReg), table) // from which the entries count
	m.access(LDRSW, temp, indexed(ScratchReg, index, 2))
	m.inst3(ADD|X, temp, ScratchReg, temp)
	m.JumpTo(temp)
}
