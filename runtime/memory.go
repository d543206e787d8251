package runtime

import (
	"fmt"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/wasm"
)

const (
	maxPages = 1 << 16
	// memoryReservation covers any 32-bit index plus any 32-bit offset plus the
	// width of an access, so generated code needs no bounds check.
	memoryReservation = 8<<30 + wasm.PageSize
	// Beyond its first smallMemory bytes a memory gets huge pages. A small guest
	// never pays for one, and a large one touches 128 MiB in 14 ms instead of 88.
	smallMemory = 2 << 20
)

// memoryRecord is laid out as package abi says.
type memoryRecord struct {
	base uint64
	size atomic.Uint64
}

// Memory is a linear memory. It never moves.
type Memory struct {
	record memoryRecord
	store  *Store
	limits wasm.Limits
	// exposed means that the host may hold a slice of it for ever.
	exposed bool
}

// NewMemory returns a memory of l.Min pages.
func (s *Store) NewMemory(l wasm.Limits) (*Memory, error) {
	if err := checkLimits(l, maxPages); err != nil {
		return nil, err
	}
	base, err := reserve(memoryReservation)
	if err != nil {
		return nil, fmt.Errorf("cannot reserve addresses for a memory: %w", err)
	}
	m := &Memory{store: s, limits: l}
	m.record.base = uint64(base)
	if _, err := m.Grow(l.Min); err != nil {
		m.free()
		return nil, err
	}
	s.memories = append(s.memories, m)
	return m, nil
}

func (m *Memory) base() uintptr { return uintptr(m.record.base) }

func (m *Memory) reserves(addr uintptr) bool { return uint64(addr-m.base()) < memoryReservation }

// Store implements Extern.
func (m *Memory) Store() *Store { return m.store }

// ExternType implements Extern.
func (m *Memory) ExternType() *ExternType {
	t := &ExternType{Kind: wasm.ExternMemory, Limits: m.limits}
	t.Min = m.Size() / wasm.PageSize
	return t
}

// Size returns the size in bytes. It needs no Store.Use.
func (m *Memory) Size() uint64 { return m.record.size.Load() }

// Bytes returns the memory in place, until the store is closed.
func (m *Memory) Bytes() []byte { return bytesAt(m.base(), uintptr(m.Size())) }

// Expose is Bytes for a slice that may outlive the store.
func (m *Memory) Expose() []byte {
	m.exposed = true
	return m.Bytes()
}

// Grow adds pages and returns how many there were.
func (m *Memory) Grow(pages uint64) (uint64, error) {
	s, size := m.store, m.Size()
	if err := checkGrowth(m.limits, maxPages, size/wasm.PageSize, pages, "pages"); err != nil {
		return 0, err
	}
	added := pages * wasm.PageSize
	if added > s.limits.Memory-s.memoryUsed {
		return 0, fmt.Errorf("%w: the store may have %d bytes of linear memory", ErrLimit, s.limits.Memory)
	}
	if size < smallMemory+hugePage && size+added >= smallMemory+hugePage {
		const most = maxPages * wasm.PageSize
		advise(m.base()+smallMemory, uintptr(min(most, s.limits.Memory)-smallMemory), adviseHugePages)
	}
	if added > 0 {
		if err := protect(m.base()+uintptr(size), uintptr(added), writable); err != nil {
			return 0, fmt.Errorf("%w: %w", ErrLimit, err)
		}
	}
	s.memoryUsed += added
	m.record.size.Store(size + added)
	return size / wasm.PageSize, nil
}

func (m *Memory) free() {
	size := m.record.size.Swap(0)
	if !m.exposed {
		unmap(m.base(), memoryReservation)
		return
	}
	advise(m.base(), uintptr(size), adviseZero)
	unmap(m.base()+uintptr(size), memoryReservation-size)
}
