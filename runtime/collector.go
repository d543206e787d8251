package runtime

import (
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// collector is one collection, by Cheney's algorithm: the objects that have been
// copied but not yet scanned are the queue. It runs on the goroutine that holds
// the store, while every guest frame is stopped at a call.
type collector struct {
	*Store
	// The objects that move lie in one of two ranges.
	young, old span
	top        uint64
	shapes     []atomic.Pointer[abi.Object]
	// hostsReached is nil in a minor collection.
	hostsReached []bool
}

type span struct{ start, size uint64 }

func (s span) has(addr uint64) bool { return addr-s.start < s.size }

// moved marks a header that holds the object's new address instead.
const moved = 1 << 63

func (c *collector) minor() {
	h := &c.heap
	c.begin(h.oldTop)
	for _, field := range sliceAt[uint64](uintptr(h.log), int(h.logTop-h.log)/8) {
		c.visit(at[uint64](uintptr(field)))
	}
	c.finish(h.unscanned)
}

// major leaves room for need more bytes, or fails and changes nothing. It works
// without a heap too, for the sake of the host values.
func (c *collector) major(need uint64) (ok bool) {
	h := &c.heap
	c.old, c.hostsReached = span{h.old, h.oldBytes()}, make([]bool, len(c.hosts.values))
	freeOld := c.flip(need)
	if freeOld == nil {
		return false
	}
	c.begin(h.old)
	roots := c.finish(h.old)
	freeOld()
	c.hosts.sweep(c.hostsReached, roots+int(h.oldBytes()/8))
	return true
}

func (c *collector) begin(to uint64) {
	c.young, c.top, c.shapes = span{c.heap.nursery, c.heap.top - c.heap.nursery}, to, shapes.snapshot()
}

// finish visits the roots, which it counts, and scans the objects from an address on.
func (c *collector) finish(from uint64) (roots int) {
	roots = c.visitRoots()
	for from < c.top {
		from += c.scan(from)
	}
	h := &c.heap
	if c.limits.CollectAlways {
		// A stale reference must not go on working.
		for i := range c.young.size {
			*at[byte](uintptr(h.nursery + i)) = 0xd8
		}
	}
	if h.nursery != 0 {
		h.top, h.end, h.logTop, h.unscanned, h.oldTop = h.nursery, h.nursery, h.log, c.top, c.top
	}
	return roots
}

func (c *collector) visitRoots() (count int) {
	c.handles.sweep()
	all := func(refs []uint64) {
		count += len(refs)
		for i := range refs {
			c.visit(&refs[i])
		}
	}
	all(c.handles.refs)
	all(c.temporaries)
	for _, cell := range c.tracedGlobals {
		all(cell)
	}
	for _, t := range c.tables {
		if t.traced {
			all(t.elems)
		}
	}
	for _, in := range c.instances {
		for _, segment := range in.segments {
			all(segment)
		}
	}
	if m := c.caller.machine; m != nil {
		m.VisitRefs(c.visit)
	}
	c.visitStack(c.caller.sp)
	for _, sp := range c.suspended {
		c.visitStack(sp)
	}
	return count
}

// visitStack visits the frames of one call from Go, whose guest has called Go at sp.
func (c *collector) visitStack(sp uintptr) {
	if sp == 0 {
		return
	}
	for f := range frames(leftAt(sp)) {
		if f.Points == nil {
			continue
		}
		for list := f.point(false).Refs; list != 0; {
			run := f.Points.Slots[list-1]
			for i := range run.Count {
				c.visit(at[uint64](f.fp + uintptr(run.Offset+8*i)))
			}
			list = run.Next
		}
	}
}

// scan visits the references in an object, and returns its size.
func (c *collector) scan(ref uint64) uint64 {
	shape := c.shapes[headerOf(ref).id].Load()
	if shape.Flags != abi.FlagArray {
		for _, offset := range shape.Refs {
			c.visit(at[uint64](uintptr(ref) + uintptr(offset)))
		}
		return uint64(shape.Size)
	}
	length := *lengthOf(ref)
	if shape.RefElems {
		elems := sliceAt[uint64](uintptr(ref)+abi.ArrayElems, int(length))
		for i := range elems {
			c.visit(&elems[i])
		}
	}
	return shape.SizeWith(length)
}

// visit updates a reference. A function's lies in neither range.
func (c *collector) visit(slot *uint64) {
	if *slot != 0 {
		c.follow(slot)
	}
}

func (c *collector) follow(slot *uint64) {
	switch ref := *slot; {
	case ref&abi.TagMask != 0:
		if ref&abi.TagMask == abi.TagHost && c.hostsReached != nil {
			c.hostsReached[hostIndex(ref)] = true
		}
	case c.young.has(ref) || c.old.has(ref):
		word := at[uint64](uintptr(ref))
		if *word&moved == 0 {
			*word = c.copy(ref) | moved
		}
		*slot = *word &^ moved
	}
}

func (c *collector) copy(ref uint64) (to uint64) {
	const mostByWords = 64
	shape := c.shapes[headerOf(ref).id].Load()
	size := uint64(shape.Size)
	if shape.Flags == abi.FlagArray {
		size = shape.SizeWith(*lengthOf(ref))
	}
	to, c.top = c.top, c.top+size
	if size > mostByWords {
		copy(bytesAt(uintptr(to), uintptr(size)), bytesAt(uintptr(ref), uintptr(size)))
	} else {
		for i := uint64(0); i < size; i += 8 {
			*at[uint64](uintptr(to + i)) = *at[uint64](uintptr(ref + i))
		}
	}
	headerOf(to).flags |= abi.FlagOld
	return to
}
