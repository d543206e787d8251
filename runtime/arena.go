package runtime

import (
	"fmt"
	"slices"
	"sort"
	"sync"
)

const (
	// arenaSize is as far as a direct call reaches.
	arenaSize = 2 << 30
	pageSize  = 4 << 10
	hugePage  = 2 << 20
)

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

// codeArena hands out the pages of the one reservation that holds all code.
type codeArena struct {
	mu   sync.Mutex
	free []extent // ascending, and never adjacent
	// retired holds what was freed while a profiler was on, which may know its addresses.
	retired []extent
}

var arena codeArena

// take returns writable pages of zeros: want bytes of them, or if there is no
// such room, at least need.
func (a *codeArena) take(need, want, align uintptr) (extent, error) {
	e, ok := a.cut(want, align)
	if !ok {
		if e, ok = a.cut(need, pageSize); !ok {
			return e, fmt.Errorf("%w: the process's %d GiB for machine code are in use", ErrLimit, arenaSize>>30)
		}
	}
	if err := protect(e.start, e.size(), writable); err != nil {
		a.give(e, false)
		return e, fmt.Errorf("cannot map generated code: %w", err)
	}
	return e, nil
}

func (a *codeArena) cut(size, align uintptr) (extent, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if profilers.Load() == 0 {
		for _, e := range a.retired {
			a.insert(e)
		}
		a.retired = nil
	}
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
	if e.size() == 0 || discard(e.start, e.size()) != nil {
		return // pages in an unknown state are not used again
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if published && profilers.Load() > 0 {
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
