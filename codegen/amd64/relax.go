package amd64

import (
	"encoding/binary"

	"github.com/wasmjit/wasmjit/codegen"
)

// span is a branch, or the padding before a loop, whose size depends on the
// layout. It holds its longest size in the buffer, so code only ever moves
// down, and no distance ends up longer than it was emitted.
type span struct {
	at     uint32
	target Label // NoLabel for padding
	rank   int32 // the number of spans before the target
	cond   Cond
	size   uint8
	long   uint8
}

// maxRelaxRounds bounds chains in which each branch that grows pushes another out of range.
const maxRelaxRounds = 8

// addSpan records a span at the next instruction.
func (m *Masm) addSpan(s span) {
	s.at = m.PC()
	m.spans = append(m.spans, s)
}

// relax gives each span its size, starting with every branch short and growing
// those that do not reach, and then moves the code once.
func (m *Masm) relax() {
	m.offsets.Reset()
	for _, s := range m.spans {
		m.offsets.Add(codegen.Cut{End: s.at + uint32(s.long)})
	}
	for i := range m.spans {
		if s := &m.spans[i]; s.target != codegen.NoLabel {
			s.rank = int32(m.offsets.Rank(m.Resolve(s.target)))
		}
	}
	m.layOut()
	for round := 1; m.growBranches(); round++ {
		if round == maxRelaxRounds {
			m.growDoubtfulBranches()
		}
		m.layOut()
	}
	m.compact()
	m.Remap(&m.offsets)
}

// layOut sizes the padding and updates the offset map for the branches' present sizes.
func (m *Masm) layOut() {
	removed := uint32(0)
	for i := range m.spans {
		s := &m.spans[i]
		if s.target == codegen.NoLabel {
			s.size = uint8(-(s.at - removed) & (loopAlign - 1))
		}
		removed += uint32(s.long - s.size)
		m.offsets.Cuts[i].Removed = removed
	}
}

// reach returns the distance from branch i to its target in the present layout.
func (m *Masm) reach(i int) int32 {
	s := &m.spans[i]
	return int32(m.LabelPC(s.target) - m.offsets.Removed(int(s.rank)) - (s.at - m.offsets.Removed(i)))
}

func (s *span) isShortBranch() bool { return s.target != codegen.NoLabel && s.size == shortBranch }

// growBranches lengthens the branches that do not reach, and reports whether there were any.
func (m *Masm) growBranches() (grew bool) {
	for i := range m.spans {
		if s := &m.spans[i]; s.isShortBranch() && !fitsInt8(m.reach(i)-shortBranch) {
			s.size, grew = s.long, true
		}
	}
	return grew
}

// growDoubtfulBranches leaves short only the branches that reach in any layout.
func (m *Masm) growDoubtfulBranches() {
	for i := range m.spans {
		if s := &m.spans[i]; s.isShortBranch() && !fitsInt8(int32(m.LabelPC(s.target)-s.at)-shortBranch) {
			s.size = s.long
		}
	}
}

// compact writes each span in its final form and closes the gaps.
func (m *Masm) compact() {
	code := m.Bytes()
	from, to := m.spans[0].at, m.spans[0].at
	for i, s := range m.spans {
		to += uint32(copy(code[to:], code[from:s.at]))
		room := code[to : to+uint32(s.size)]
		if s.target == codegen.NoLabel {
			fillWithNops(room)
		} else {
			var branch [8]byte
			word, _ := branchWord(s.cond, s.isShortBranch(), m.reach(i))
			binary.LittleEndian.PutUint64(branch[:], word)
			copy(room, branch[:])
		}
		from, to = s.at+uint32(s.long), to+uint32(s.size)
	}
	copy(code[to:], code[from:])
}
