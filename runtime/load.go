package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
)

const (
	batchAlign = 64
	// Room is taken for more machine code than a byte of wasm is likely to give,
	// since what stays untouched costs nothing.
	codePerWasmByte = 6
	maxExtent       = 64 << 20
	// hugeExtent is the least that is given huge pages, so that much of the first is used.
	// They load 48 MiB in 7 ms, against 26 ms for populated pages and 36 ms by faults.
	hugeExtent = 4 << 20
)

// Load has compile deliver the code of all of m's functions, from any number of
// goroutines, and makes it executable. If it fails, nothing stays in the arena.
func Load(m *codegen.Module, compile func(deliver func(*codegen.Batch) error) error) (*Module, error) {
	module := &Module{Module: m, entries: make([]atomic.Uint32, len(m.Funcs))}
	l := &loader{module: module}
	for _, f := range m.Funcs {
		l.expected += uint64(f.End-f.Start) * codePerWasmByte
	}
	defer l.abandon()
	if err := compile(l.add); err != nil {
		return nil, err
	}
	module.typeIDs = types.Register(m.Module)
	if err := l.publish(); err != nil {
		types.Release(module.typeIDs...)
		return nil, err
	}
	return module, nil
}

// A loader gathers batches in writable pages of their own, and publishes them at once.
type loader struct {
	module *Module

	mu       sync.Mutex
	expected uint64 // bytes for which room has yet to be taken
	extents  []extent
	next     uintptr // in the last extent
	huge     bool    // the last extent has huge pages
	placed   []placedBatch
}

type placedBatch struct {
	*Batch
	unlinked []codegen.Reloc
}

func (l *loader) add(code *codegen.Batch) error {
	if len(code.Funcs) == 0 {
		return nil
	}
	size := uintptr(len(code.Code))
	addr, huge, err := l.place(size)
	if err != nil {
		return err
	}
	if first := addr &^ (pageSize - 1); !huge && size > pageSize {
		advise(first, alignUp(addr+size, pageSize)-first, advisePopulate)
	}
	copy(bytesAt(addr, size), code.Code)
	for _, f := range code.Funcs {
		l.module.entries[f.Index].Store(uint32(addr-arenaStart) + f.Start)
	}
	b := placedBatch{Batch: &Batch{Module: l.module, Addr: addr, Size: uint32(size), Funcs: slices.Clone(code.Funcs)}}
	// Calls are cheapest to link now, while the code is in this core's cache.
	b.unlinked = l.link(b.Batch, code.Relocs)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.placed = append(l.placed, b)
	return nil
}

// place returns the address of size bytes, and whether they lie in huge pages.
func (l *loader) place(size uintptr) (addr uintptr, huge bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.extents) == 0 || l.next+size > l.extents[len(l.extents)-1].end {
		if err := l.extend(size); err != nil {
			return 0, false, err
		}
	}
	addr, l.next = l.next, alignUp(l.next+size, batchAlign)
	return addr, l.huge, nil
}

func (l *loader) extend(size uintptr) error {
	l.trim()
	// Past the estimate, extents double, so that there are few.
	var taken uint64
	for _, e := range l.extents {
		taken += uint64(e.size())
	}
	need := alignUp(size, pageSize)
	want, align := max(need, alignUp(uintptr(min(max(l.expected, taken), maxExtent)), pageSize)), uintptr(pageSize)
	if l.huge = want >= hugeExtent; l.huge {
		want, align = alignUp(want, hugePage), hugePage
	}
	e, err := arena.take(need, want, align)
	if err != nil {
		return err
	}
	if l.huge {
		advise(e.start, e.size(), adviseHugePages)
	}
	l.extents, l.next = append(l.extents, e), e.start
	l.expected -= min(l.expected, uint64(e.size()))
	return nil
}

// trim gives back the unused end of the last extent.
func (l *loader) trim() {
	if len(l.extents) > 0 {
		last, end := &l.extents[len(l.extents)-1], alignUp(l.next, pageSize)
		if l.huge {
			end = min(alignUp(end, hugePage), last.end) // splitting one takes a millisecond
		}
		arena.give(extent{end, last.end}, false)
		last.end = end
	}
}

// link points each call in b at its callee, and returns those whose callee is not placed.
func (l *loader) link(b *Batch, relocs []codegen.Reloc) (unlinked []codegen.Reloc) {
	code := bytesAt(b.Addr, uintptr(b.Size))
	for i, r := range relocs {
		var callee uintptr
		if builtin, ok := r.Callee.Builtin(); ok {
			callee = stubs[builtin]
		} else if callee = l.module.entry(uint32(r.Callee)); callee == 0 {
			if unlinked == nil {
				unlinked = make([]codegen.Reloc, 0, (len(relocs)-i+1)/2)
			}
			unlinked = append(unlinked, r)
			continue
		}
		target.Link(code, r.Offset, int64(callee)-int64(b.Addr)-int64(r.Offset))
	}
	return unlinked
}

// publish makes the batches executable and hands them to the module.
func (l *loader) publish() error {
	l.trim()
	batches := make([]*Batch, len(l.placed))
	for i, b := range l.placed {
		if missing := l.link(b.Batch, b.unlinked); len(missing) > 0 {
			return fmt.Errorf("internal error: function %d is called but was not compiled", missing[0].Callee)
		}
		batches[i] = b.Batch
	}
	for _, e := range l.extents {
		if err := protect(e.start, e.size(), executable); err != nil {
			return fmt.Errorf("cannot make generated code executable: %w", err)
		}
	}
	slices.SortFunc(batches, func(a, b *Batch) int { return cmp.Compare(a.Addr, b.Addr) })
	m := l.module
	m.batches, m.extents, l.extents = batches, l.extents, nil
	m.users.Store(1)
	register(batches)
	return nil
}

// abandon frees whatever was not published.
func (l *loader) abandon() {
	for _, e := range l.extents {
		arena.give(e, false)
	}
}
