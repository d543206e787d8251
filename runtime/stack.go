package runtime

import (
	"fmt"
	"slices"
	"sync"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// A guest stack lies at the top of a slot that is aligned to its size, so the
// signal handler finds the header from SP alone. From high addresses to low:
// the header, the stack, and unmapped pages, of which the first are the guard.
const (
	slotSize   = 256 << 20
	headerSize = 128
	// MaxStack is the largest size of a guest stack.
	MaxStack = slotSize - 1<<20

	// A stack takes two of the 65,530 mappings that Linux allows a process, and Go dies
	// without any. So only the first stores keep theirs between calls.
	maxKeptStacks, maxStacks = 4 << 10, 16 << 10
	maxPooledStacks          = 64
	// A pooled stack keeps its top resident, and more of it if guests have used that.
	leastWarm, mostWarm = 16 << 10, 64 << 10
)

// stackHeader is what the assembly code and the signal handler know of a guest.
type stackHeader struct {
	// The goroutine's registers, as enter found them. Its stack may move during a
	// host call, so they are saved again after each.
	//lint:ignore U1000 only assembly code uses them
	goSP, goFP, goLink uintptr
	limit              uintptr // the lowest address of the stack
	// count is the register that counts instructions, while Go runs.
	count int64
	fault fault
}

// fault is what the signal handler saw when it stopped a guest.
type fault struct {
	signal, addr uintptr
	pc, sp, fp   uintptr
	link         uintptr
}

type stack struct {
	size   uintptr // with the header
	warm   uintptr // the part that is cleared rather than given back
	header *stackHeader
}

func (s *stack) top() uintptr { return addressOf(s.header) }

func (s *stack) inGuard(addr uintptr) bool { return s.header.limit-1-addr < abi.StackGuard }

func (s *stack) unmap() { unmap(s.header.limit-abi.StackGuard, uint64(s.size+abi.StackGuard)) }

// stacks is the pool. A Store takes a stack when it is first called.
var stacks struct {
	sync.Mutex
	idle  []*stack
	inUse int
}

func takeStack(size uintptr) (s *stack, mayKeep bool, err error) {
	stacks.Lock()
	defer stacks.Unlock()
	if stacks.inUse == maxStacks {
		return nil, false, fmt.Errorf("%w: %d guest stacks are in use", ErrLimit, maxStacks)
	}
	if i := slices.IndexFunc(stacks.idle, func(s *stack) bool { return s.size == size }); i >= 0 {
		s = stacks.idle[i]
		stacks.idle = slices.Delete(stacks.idle, i, i+1)
	} else if s, err = mapStack(size); err != nil {
		return nil, false, fmt.Errorf("%w: cannot map a guest stack: %w", ErrLimit, err)
	}
	stacks.inUse++
	startBackstop()
	return s, stacks.inUse <= maxKeptStacks, nil
}

func mapStack(size uintptr) (*stack, error) {
	// Some of these addresses end a slot, with room for the stack and its guard below.
	span := slotSize + size + abi.StackGuard
	start, err := reserve(uint64(span))
	if err != nil {
		return nil, err
	}
	end := alignUp(start+abi.StackGuard+size, slotSize)
	if err := protect(end-size, size, writable); err != nil {
		unmap(start, uint64(span))
		return nil, err
	}
	unmap(start, uint64(end-size-abi.StackGuard-start))
	unmap(end, uint64(start+span-end))
	advise(end-size, size, adviseSmallPages) // or some systems spend 2 MiB on the first frame
	s := &stack{size: size, warm: min(size, max(leastWarm, pageSize)), header: at[stackHeader](end - headerSize)}
	s.header.limit = end - size
	setStackMapped(s.top(), true)
	return s, nil
}

// wipe zeroes the stack. No code reads a slot that it has not written, but the next guest should not depend on that.
func (s *stack) wipe() {
	const sampled = 128 // words at the end of the warm part, of which a guest that passes by writes some
	end := s.top() + headerSize
	if slices.Max(sliceAt[uint64](end-s.warm, sampled)) != 0 {
		s.warm = min(s.size, mostWarm)
	}
	if s.size > s.warm {
		advise(s.header.limit, s.size-s.warm, adviseZero)
	}
	clear(bytesAt(end-s.warm, s.warm-headerSize))
}

func (s *stack) release() {
	s.wipe()
	stacks.Lock()
	defer stacks.Unlock()
	if stacks.inUse--; stacks.inUse == 0 {
		stopBackstopSoon()
	}
	if len(stacks.idle) == maxPooledStacks {
		oldest := stacks.idle[0]
		setStackMapped(oldest.top(), false)
		oldest.unmap()
		stacks.idle = slices.Delete(stacks.idle, 0, 1)
	}
	stacks.idle = append(stacks.idle, s)
}

// takeStack gives the store a stack. Only one that it keeps allows the quickest calls.
func (s *Store) takeStack() error {
	stack, mayKeep, err := takeStack(alignUp(uintptr(s.limits.Stack)+s.stackSlack(), pageSize))
	if err != nil {
		return err
	}
	s.stack, s.held.stack, stack.header.count, s.meter.count = stack, stack, 0, &stack.header.count
	if mayKeep {
		s.stackTop = stack.top()
	}
	for _, in := range s.instances {
		in.setAddress(abi.ContextStackLimit, s.stackLimit())
	}
	return nil
}

// returnStack gives back a borrowed stack at the end of an outermost call. That is safe
// during a panic too, since dispatchLinked has by then taken it out of the chain of frames.
func (s *Store) returnStack() {
	if s.stack != nil && s.stackTop == 0 {
		s.meter = meter{reserve: s.meter.total()}
		s.stack.release()
		s.stack, s.held.stack = nil, nil
	}
}

func (s *Store) stackLimit() uintptr {
	if s.stack == nil {
		return 0
	}
	return s.stack.header.limit + s.stackSlack()
}

// stackSlack is the room that signalless code needs to report an overflow.
func (s *Store) stackSlack() uintptr {
	if s.limits.Checks.Signalless {
		return abi.StackSlack
	}
	return 0
}
