package codegen

// OffsetMap takes offsets in a function to where they lie once some of its
// instructions have shrunk or grown. It is monotone.
type OffsetMap struct {
	// Cuts ascend by End.
	Cuts []Cut
	// last is the previous answer of Rank: most tables are mapped in order.
	last int
}

// Cut is an instruction that may shrink.
type Cut struct {
	End     uint32 // the offset that follows it, before any shrinking
	Removed uint32 // bytes saved by it and by all before it; growth wraps around
}

// Rank returns the number of cuts that end at or before pc.
func (m *OffsetMap) Rank(pc uint32) int {
	low, high := 0, len(m.Cuts)
	if last := m.last; last <= high && (last == 0 || m.Cuts[last-1].End <= pc) {
		low = last
		if near := last + 2; near < high && m.Cuts[near].End > pc {
			high = near
		}
	}
	for low < high {
		if mid := (low + high) >> 1; m.Cuts[mid].End <= pc {
			low = mid + 1
		} else {
			high = mid
		}
	}
	m.last = low
	return low
}

// Removed returns the bytes saved by the first rank cuts.
func (m *OffsetMap) Removed(rank int) uint32 {
	if rank == 0 {
		return 0
	}
	return m.Cuts[rank-1].Removed
}

// Apply returns the new offset of pc, which does not lie inside a cut.
func (m *OffsetMap) Apply(pc uint32) uint32 { return pc - m.Removed(m.Rank(pc)) }
