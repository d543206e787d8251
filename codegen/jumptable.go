package codegen

import "encoding/binary"

// JumpTables holds the jump tables of the open function until its code is final.
type JumpTables struct {
	tables  []jumpTable
	targets []Label
}

// jumpTable is a table whose targets are the next count of JumpTables.targets.
type jumpTable struct {
	label Label
	count int
}

// Add records a table that will be bound to a label.
func (t *JumpTables) Add(label Label, targets []Label) {
	t.tables, t.targets = append(t.tables, jumpTable{label, len(targets)}), append(t.targets, targets...)
}

// Entries returns the number of entries in all the tables.
func (t *JumpTables) Entries() int { return len(t.targets) }

// Reset forgets the tables.
func (t *JumpTables) Reset() { t.tables, t.targets = t.tables[:0], t.targets[:0] }

// Emit appends the tables. Each entry has size bytes, and counts from its table's start.
func (t *JumpTables) Emit(a *Assembler, size uint32, fill byte) {
	targets := t.targets
	for _, table := range t.tables {
		a.Align(size, fill)
		a.Bind(table.label)
		start := a.PC()
		for _, l := range targets[:table.count] {
			binary.LittleEndian.PutUint64(a.Window()[:], uint64(a.Resolve(l))-uint64(start))
			a.Advance(size)
		}
		targets = targets[table.count:]
	}
}
