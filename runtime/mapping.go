package runtime

import (
	"slices"
	"sync"

	"github.com/wasmjit/wasmjit/wasm"
)

const (
	// memoryGuard follows a memory's limit, and covers any 32-bit offset plus the
	// width of an access. So a 32-bit address needs no check.
	memoryGuard = 4<<30 + wasm.PageSize
	// Beyond its first smallMemory bytes a memory gets huge pages. A small guest
	// never pays for one, and a large one touches 128 MiB in 14 ms instead of 88.
	smallMemory = 2 << 20

	maxPooledMappings = 64
	// Up to residentMemory bytes, clearing a memory is cheaper than faulting it in again.
	residentMemory = 2 * wasm.PageSize
)

// mapping is the addresses of a memory. Its first size bytes can be used.
type mapping struct {
	base        uintptr
	size, limit uint64
	huge        bool
	// image, unless nil, is mapped into it, and is what those pages go back to.
	image *dataImage
}

func (m *mapping) reservation() uint64 { return m.limit + memoryGuard }

// mappings is the pool. A mapping in it holds nothing but zeros and its image.
var mappings struct {
	sync.Mutex
	idle []*mapping // oldest first
}

// takeMapping returns size bytes that are zero, but for the given image if it is there already.
func takeMapping(limit, size uint64, image *dataImage) (*mapping, error) {
	m := takeIdle(limit, size, image)
	if m == nil {
		base, err := reserve(limit + memoryGuard)
		if err != nil {
			return nil, err
		}
		m = &mapping{base: base, limit: limit}
	}
	if err := m.resize(size); err != nil {
		unmap(m.base, m.reservation())
		return nil, err
	}
	return m, nil
}

// takeIdle prefers the newest mapping that needs no system call.
func takeIdle(limit, size uint64, image *dataImage) *mapping {
	mappings.Lock()
	defer mappings.Unlock()
	best := -1
	for i, m := range slices.Backward(mappings.idle) {
		if m.limit != limit || m.image != nil && m.image != image {
			continue
		}
		if m.size == size && m.image == image {
			best = i
			break
		}
		best = max(best, i)
	}
	if best < 0 {
		return nil
	}
	m := mappings.idle[best]
	mappings.idle = slices.Delete(mappings.idle, best, best+1)
	return m
}

func (m *mapping) resize(size uint64) (err error) {
	if !m.huge && size >= smallMemory+hugePage {
		m.huge = true
		advise(m.base+smallMemory, uintptr(m.limit-smallMemory), adviseHugePages)
	}
	if size > m.size {
		err = protect(m.base+uintptr(m.size), uintptr(size-m.size), writable)
	} else if size < m.size {
		err = protect(m.base+uintptr(size), uintptr(m.size-size), inaccessible)
	}
	if err == nil {
		m.size = size
	}
	return err
}

// release wipes the mapping and pools it. One with huge pages would make the
// next guest pay for them, so it is not kept.
func (m *mapping) release() {
	switch {
	case m.huge:
	case m.size <= residentMemory && m.image == nil:
		clear(bytesAt(m.base, uintptr(m.size)))
		m = m.pool()
	case wipe(m.base, uintptr(m.size)) == nil:
		m = m.pool()
	}
	if m != nil {
		unmap(m.base, m.reservation())
	}
}

// pool returns the mapping that has to make room, if any.
func (m *mapping) pool() (evicted *mapping) {
	mappings.Lock()
	defer mappings.Unlock()
	if len(mappings.idle) == maxPooledMappings {
		evicted = mappings.idle[0]
		mappings.idle = slices.Delete(mappings.idle, 0, 1)
	}
	mappings.idle = append(mappings.idle, m)
	return evicted
}

// abandon frees the pages but keeps their addresses, for a slice that may still be used.
func (m *mapping) abandon() {
	advise(m.base, uintptr(m.size), adviseZero)
	unmap(m.base+uintptr(m.size), m.reservation()-m.size)
}

// dropMappings frees the idle mappings of an image that is no longer needed.
func dropMappings(image *dataImage) {
	mappings.Lock()
	defer mappings.Unlock()
	mappings.idle = slices.DeleteFunc(mappings.idle, func(m *mapping) bool {
		if m.image == image {
			unmap(m.base, m.reservation())
		}
		return m.image == image
	})
}

// load prepares a new memory for its data, and reports whether that is in place.
func (m *mapping) load(image *dataImage) bool {
	switch {
	case image == nil:
		return false
	case m.image == image:
		return true
	case image.isReused() && image.mapAt(m.base) == nil:
		m.image = image
		return true
	}
	if m.size > residentMemory {
		advise(m.base+image.start, image.size, advisePopulate)
	}
	return false
}
