package codegen

import "encoding/binary"

// JumpTable is where an index leads. Several jumps of one function may share it.
type JumpTable struct {
	// Targets ends with the one for every index that the others leave.
	Targets []Label
	label   Label
}

// Cases returns the targets that have an index of their own, and the last one.
func (t *JumpTable) Cases() (cases []Label, fallback Label) {
	return t.Targets[:len(t.Targets)-1], t.Targets[len(t.Targets)-1]
}

// JumpTables holds the jump tables of the open function until its code is final.
type JumpTables struct {
	tables  []placedTable
	targets []Label
}

// placedTable is a table whose cases are the next count of JumpTables.targets.
type placedTable struct {
	label Label
	count int
}

// Place returns the label at which the cases of a table will be.
func (t *JumpTables) Place(a *Assembler, table *JumpTable) Label {
	if table.label == NoLabel {
		cases, _ := table.Cases()
		table.label = a.NewLabel()
		t.tables, t.targets = append(t.tables, placedTable{table.label, len(cases)}), append(t.targets, cases...)
	}
	return table.label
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
