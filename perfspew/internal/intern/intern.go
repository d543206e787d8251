// Package intern numbers distinct values, as the tables of a profile need.
package intern

// Table numbers keys in the order in which it first sees them. The zero Table is empty.
type Table[K comparable] struct {
	Keys  []K
	index map[K]int
}

// Add returns the index of key in Keys, and whether it was new.
func (t *Table[K]) Add(key K) (index int, added bool) {
	index, known := t.index[key]
	if !known {
		if t.index == nil {
			t.index = make(map[K]int)
		}
		index = len(t.Keys)
		t.Keys, t.index[key] = append(t.Keys, key), index
	}
	return index, !known
}

// Index is Add for a caller that treats new keys no differently.
func (t *Table[K]) Index(key K) int {
	index, _ := t.Add(key)
	return index
}
