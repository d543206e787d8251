package codegen

// Shuffle says which input lane each lane of a result takes; the lanes of the
// second input are numbered after those of the first. It starts out as 16 byte
// lanes and may be widened.
type Shuffle struct {
	Lanes [16]byte
	Count byte // of lanes in a vector
}

// NewShuffle returns the byte shuffle of i8x16.shuffle.
func NewShuffle(lanes [16]byte) Shuffle { return Shuffle{lanes, 16} }

// Uses reports which inputs the result depends on.
func (s Shuffle) Uses() (first, second bool) {
	for _, lane := range s.Lanes[:s.Count] {
		first, second = first || lane < s.Count, second || lane >= s.Count
	}
	return first, second
}

// Swapped returns the same shuffle for exchanged inputs.
func (s Shuffle) Swapped() Shuffle {
	for i := range s.Count {
		s.Lanes[i] ^= s.Count
	}
	return s
}

// OfOneInput returns the same shuffle for equal inputs, reading only the first.
func (s Shuffle) OfOneInput() Shuffle {
	for i := range s.Count {
		s.Lanes[i] &= s.Count - 1
	}
	return s
}

// Widest returns the same shuffle with the widest lanes possible, though at least minCount of them.
func (s Shuffle) Widest(minCount byte) Shuffle {
	for s.Count > minCount {
		wide := Shuffle{Count: s.Count / 2}
		for i := range wide.Count {
			low, high := s.Lanes[2*i], s.Lanes[2*i+1]
			if low%2 != 0 || high != low+1 {
				return s
			}
			wide.Lanes[i] = low / 2
		}
		s = wide
	}
	return s
}

// IsSplat reports whether all lanes are the same.
func (s Shuffle) IsSplat() bool {
	for _, lane := range s.Lanes[:s.Count] {
		if lane != s.Lanes[0] {
			return false
		}
	}
	return true
}

// IsWindow reports whether the lanes are consecutive, starting again after the
// last lane of the given number of inputs.
func (s Shuffle) IsWindow(inputs byte) bool {
	for i := range s.Count {
		if s.Lanes[i] != (s.Lanes[0]+i)&(inputs*s.Count-1) {
			return false
		}
	}
	return true
}

// IsInterleave reports whether the lanes alternate between the given number of
// inputs, through the low or the high half of each.
func (s Shuffle) IsInterleave(inputs byte) (high, ok bool) {
	start := s.Lanes[0]
	for i := range s.Count {
		if s.Lanes[i] != start+i/2+i%2*(inputs-1)*s.Count {
			return false, false
		}
	}
	return start != 0, start == 0 || start == s.Count/2
}

// Sources returns a bit for each lane that comes from the second input, and a
// bit for each that changes its position.
func (s Shuffle) Sources() (second, moved uint16) {
	for i := range s.Count {
		if s.Lanes[i] >= s.Count {
			second |= 1 << i
		}
		if s.Lanes[i]&(s.Count-1) != i {
			moved |= 1 << i
		}
	}
	return second, moved
}
