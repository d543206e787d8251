package runtime

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/wasm"
)

const (
	elemSize = 8
	// maxElems holds under any heap limit, since Go cannot recover from a failure to allocate.
	maxElems = 1 << 28
)

func mostElems(l wasm.Limits) uint64 { return meaningfulBits(l.AddressType().Kind()) }

// tableRecord is laid out as package abi says.
type tableRecord struct {
	elems  uint64
	length atomic.Uint64
}

// Table is an array of references.
type Table struct {
	record *tableRecord // in the context of the instance that defines it
	store  *Store
	elems  []uint64 // zero from its length to its capacity
	elem   wasm.ValType
	limits wasm.Limits
	traced bool
}

// NewTable returns a table of l.Min nulls.
func (s *Store) NewTable(elem wasm.ValType, l wasm.Limits) (*Table, error) {
	return s.newTable(new(tableRecord), elem, l)
}

func (s *Store) newTable(record *tableRecord, elem wasm.ValType, l wasm.Limits) (*Table, error) {
	if err := checkLimits(l, mostElems(l)); err != nil {
		return nil, err
	}
	if err := s.chargeElems(0, l.Min); err != nil {
		return nil, err
	}
	t := &Table{record: record, store: s, elem: elem, limits: l, traced: traced(elem)}
	t.setElems(make([]uint64, l.Min))
	s.tables = append(s.tables, t)
	return t, nil
}

// chargeElems accounts for count more elements in a table of a length.
func (s *Store) chargeElems(length, count uint64) error {
	if count > maxElems-length {
		return fmt.Errorf("%w: a table may have %d elements", ErrLimit, maxElems)
	}
	return s.chargeHeap(count, elemSize)
}

func (t *Table) setElems(elems []uint64) {
	t.elems, t.record.elems = elems, uint64(addressOfElems(elems))
	t.record.length.Store(uint64(len(elems)))
}

// Store implements Extern.
func (t *Table) Store() *Store { return t.store }

// ExternType implements Extern.
func (t *Table) ExternType() *ExternType {
	typ := &ExternType{Kind: wasm.ExternTable, Value: t.elem, Limits: t.limits}
	typ.Min = t.record.length.Load()
	return typ
}

// Elem returns the type of the elements.
func (t *Table) Elem() wasm.ValType { return t.elem }

// Elems returns the elements in place, until the table grows.
func (t *Table) Elems() []uint64 { return t.elems }

// Grow adds count copies of ref and returns the former length. If it fails, or
// ctx ends first, the table is unchanged.
func (t *Table) Grow(ctx context.Context, count, ref uint64) (uint64, error) {
	s, length := t.store, uint64(len(t.elems))
	if err := checkGrowth(t.limits, mostElems(t.limits), length, count, "elements"); err != nil {
		return 0, err
	}
	if err := s.chargeElems(length, count); err != nil {
		return 0, err
	}
	elems, err := t.withRoom(ctx, length+count)
	if err == nil && ref != 0 {
		if err = repeat(ctx, elems[length:], []uint64{ref}); err != nil {
			clear(t.elems[length:cap(t.elems)])
		}
	}
	if err != nil {
		s.heapUsed -= count * elemSize
		return 0, err
	}
	t.setElems(elems)
	return length, nil
}

// withRoom returns the elements, extended with nulls to the given length.
func (t *Table) withRoom(ctx context.Context, length uint64) ([]uint64, error) {
	if length <= uint64(cap(t.elems)) {
		return t.elems[:length], nil
	}
	spare := min(uint64(len(t.elems))/2, (t.store.limits.Heap-t.store.heapUsed)/elemSize)
	elems := make([]uint64, length, length+spare)
	return elems, move(ctx, elems[:len(t.elems)], t.elems, false)
}
