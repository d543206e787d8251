package runtime

import (
	"fmt"
	"os"
	"slices"
	"sort"
	"sync"
)

const (
	// arenaSize is as far as a direct call reaches.
	arenaSize = 2 << 30
	// One part in slotsShare, at the end of the arena, holds what code writes.
	slotsShare = 8
	hugePage   = 2 << 20
)

// pageSize is 4, 16 or 64 KiB.
var pageSize = uintptr(os.Getpagesize())

// access is what may be done with a page.
type access uint8

const (
	writable access = iota
	executable
	inaccessible
)

// advice tells the system how pages will be used. It may be ignored.
type advice uint8

const (
	adviseHugePages advice = iota
	adviseSmallPages
	// advisePopulate maps writable pages now, which is cheaper than faulting on each.
	advisePopulate
	// adviseZero frees the pages, which then read as zeros.
	adviseZero
)

func alignUp(v, align uintptr) uintptr { return (v + align - 1) &^ (align - 1) }

// extent is a range of whole pages.
type extent struct{ start, end uintptr }

func (e extent) size() uintptr { return e.end - e.start }

// codeArena hands out pages of the one reservation that holds all code.
type codeArena struct {
	holdsData bool

	mu   sync.Mutex
	free []extent // ascending, and never adjacent
	// retired holds addresses that a profiler or a core may still know.
	retired []extent
}

// Slots and counters are kept apart from code, because on Apple silicon a thread
// that executes code cannot write to its region.
var arena, slotArena = codeArena{}, codeArena{holdsData: true}

// take returns pages that writeCode can write, or zeros for data: want bytes of them,
// or if there is no such room, at least need.
func (a *codeArena) take(need, want, align uintptr) (extent, error) {
	e, ok := a.cut(want, align)
	if !ok {
		if e, ok = a.cut(need, pageSize); !ok {
			return e, fmt.Errorf("%w: the process's room for machine code is in use", ErrLimit)
		}
	}
	if err := a.open(e); err != nil {
		a.give(e, false)
		return e, fmt.Errorf("cannot map generated code: %w", err)
	}
	return e, nil
}

func (a *codeArena) open(e extent) error {
	if a.holdsData {
		return protect(e.start, e.size(), writable)
	}
	return openCode(e)
}

func (a *codeArena) close(e extent) error {
	if a.holdsData {
		return discard(e.start, e.size())
	}
	return freeCode(e)
}

// reclaim frees the retired addresses, unless a profiler is on.
func (a *codeArena) reclaim() {
	if len(a.retired) > 0 && profilers.Load() == 0 {
		forgetCode()
		for _, e := range a.retired {
			a.insert(e)
		}
		a.retired = nil
	}
}

func (a *codeArena) cut(size, align uintptr) (extent, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reclaim()
	for i, room := range a.free {
		start := alignUp(room.start, align)
		if e := (extent{start, start + size}); e.end <= room.end {
			a.free = slices.Delete(a.free, i, i+1)
			a.insert(extent{room.start, e.start})
			a.insert(extent{e.end, room.end})
			return e, true
		}
	}
	return extent{}, false
}

// give takes pages back; published says that they held registered code.
func (a *codeArena) give(e extent, published bool) {
	if e.size() == 0 || a.close(e) != nil {
		return // pages in an unknown state are not used again
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if published {
		a.retired = append(a.retired, e)
	} else {
		a.insert(e)
	}
}

func (a *codeArena) insert(e extent) {
	if e.size() == 0 {
		return
	}
	from := sort.Search(len(a.free), func(i int) bool { return a.free[i].end >= e.start })
	to := from
	for ; to < len(a.free) && a.free[to].start <= e.end; to++ {
		e = extent{min(e.start, a.free[to].start), max(e.end, a.free[to].end)}
	}
	a.free = slices.Replace(a.free, from, to, e)
}
