package ir

// Uses counts how often each value is used by instructions that matter. An
// instruction that is not Required and has no uses is dead: so are phis that
// only feed each other.
type Uses struct {
	Count []uint32
	work  []Value
}

// Find counts the uses in f, which must be in SSA form.
func (u *Uses) Find(f *Func) {
	u.Count = Zeroed(u.Count, len(f.Insts))
	var buf [3]Value
	for _, id := range f.Order {
		b := &f.Blocks[id]
		for v := b.Start + Value(b.Phis); v < b.End; v++ {
			if in := &f.Insts[v]; Properties(in.Op).Has(Required) {
				u.add(f, f.Operands(in, &buf))
			}
		}
	}
	for len(u.work) > 0 {
		v := u.work[len(u.work)-1]
		u.work = u.work[:len(u.work)-1]
		in := &f.Insts[v]
		if in.Op != Phi {
			u.add(f, f.Operands(in, &buf))
			continue
		}
		b := &f.Blocks[in.PhiBlock()]
		for _, e := range f.Preds(b) {
			u.add(f, f.List(f.Edges[e].Args)[v-b.Start:][:1])
		}
	}
}

func (u *Uses) add(f *Func, values []Value) {
	for _, v := range values {
		if u.Count[v]++; u.Count[v] == 1 && !Properties(f.Insts[v].Op).Has(Required) {
			u.work = append(u.work, v)
		}
	}
}
