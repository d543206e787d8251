package runtime

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

const (
	// maxDepth bounds the calls from Go that are active in one store, since each
	// takes some of the goroutine's stack, whose overflow is fatal.
	maxDepth = 1000
	// entryBytes bounds what Go and enter write to the guest stack beside a stack area.
	entryBytes = (maxCopiedRecords+1)*recordSize + abi.EntryFrame + abi.ImageStack
)

// Caller is a store's innermost call from Go, as host functions see it.
type Caller struct {
	store *Store
	ctx   context.Context
	// sp is the guest's while it calls Go, and 0 while no guest runs.
	sp       uintptr
	instance *Instance // that imported the host function now running
	slots    []uint64
	depth    int
	err      error // why dispatch stopped the guest
}

// Store returns the store that is running.
func (c *Caller) Store() *Store { return c.store }

// Instance returns the instance that imported the host function, or nil.
func (c *Caller) Instance() *Instance { return c.instance }

// Context returns the context of the call.
func (c *Caller) Context() context.Context {
	if c.ctx == nil {
		return context.Background()
	}
	return c.ctx
}

// Memory returns the first memory of c.Instance, or nil.
func (c *Caller) Memory() *Memory {
	if c.instance == nil {
		return nil
	}
	return c.instance.memory
}

// nest runs call, which enters a guest, and then restores the store's Caller.
func (s *Store) nest(call func() error) error {
	c := &s.caller
	if c.depth == maxDepth {
		return &Trap{Kind: abi.TrapStackOverflow}
	}
	outer := *c
	if outer.depth == len(s.nestedSlots) {
		s.nestedSlots = append(s.nestedSlots, nil)
	}
	c.depth, c.slots = outer.depth+1, s.nestedSlots[outer.depth]
	defer func() { s.nestedSlots[outer.depth], *c = c.slots, outer }()
	return call()
}

// place returns enter's top and link for a call with a stack area of the given
// size. A call from a host function goes on below the guest that called that.
func (s *Store) place(stackBytes uintptr) (top, link uintptr, err error) {
	if s.stack == nil {
		if s.stack, err = takeStack(alignUp(uintptr(s.limits.Stack), pageSize)); err != nil {
			return 0, 0, err
		}
		s.stackTop = s.stack.top()
	}
	top = cmp.Or(s.caller.sp&^(abi.FrameAlign-1), s.stackTop)
	if top < s.stack.header.limit+entryBytes+stackBytes {
		return 0, 0, &Trap{Kind: abi.TrapStackOverflow}
	}
	if profilers.Load() > 0 {
		top = copyChain(framePointer(), top)
		link = top
	}
	return top, link, nil
}

// failure returns why the guest was stopped.
func (c *Caller) failure() error {
	err := c.err
	if err == nil {
		return c.store.faultError()
	}
	c.err = nil
	return err
}

// Call calls f through the interpreter entry. It reads the arguments from slots
// and leaves the results there; f.Slots says how many it needs.
func (f *Func) Call(ctx context.Context, slots []uint64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, p := f.store, f.imagePlan()
	return s.nest(func() error {
		top, link, err := s.place(p.stackBytes)
		if err != nil {
			return err
		}
		image := top - recordSize - abi.EntryFrame - p.stackBytes - abi.ImageStack
		p.params.write(image, slots)
		c, args := &s.caller, &Args{uint64(image)}
		c.ctx = ctx
		if _, _, stopped := enter(c, stubs[abi.StubInterpreterEntry], addressOf(f.record), top, link, args, args); stopped {
			return c.failure()
		}
		p.results.read(image, slots)
		return nil
	})
}

// Args holds the bits of a direct call's arguments, zero-extended.
type Args [6]uint64

// Direct calls a function whose numbers all fit in Args, and that has at most one result.
type Direct struct {
	store  *Store
	record *funcRecord
	// mixed holds the parameters if some are integers and some floats.
	mixed       []wasm.ValType
	floatResult bool
}

// Direct prepares direct calls of f. It needs no Store.Use.
func (f *Func) Direct() *Direct {
	d := &Direct{store: f.store, record: f.record}
	for _, t := range f.typ.Params {
		if isFloat(t) != isFloat(f.typ.Params[0]) {
			d.mixed = f.typ.Params
		}
	}
	d.floatResult = len(f.typ.Results) > 0 && isFloat(f.typ.Results[0])
	return d
}

func isFloat(t wasm.ValType) bool { return codegen.UsesVector(t.Kind()) }

// Call calls the function through the direct entry, and returns its result
// register. It needs no Store.Use.
func (d *Direct) Call(ctx context.Context, args *Args) (uint64, error) {
	return d.call(ctx, args, false)
}

func (d *Direct) callNested(ctx context.Context, args *Args) (result uint64, err error) {
	err = d.store.Use(func() error {
		return d.store.nest(func() error {
			result, err = d.call(ctx, args, true)
			return err
		})
	})
	return result, err
}

// call is written so that a store's outermost call meets no other function of ours.
func (d *Direct) call(ctx context.Context, args *Args, nested bool) (uint64, error) {
	s := d.store
	c := &s.caller
	if !nested {
		if !atomic.CompareAndSwapUintptr(&s.user, unused, addressOf(currentGoroutine())) {
			return d.callNested(ctx, args)
		}
		defer func() {
			c.ctx, c.sp = nil, 0
			s.release()
		}()
		if s.externs.due {
			s.collectExterns()
		}
	}
	err := ctx.Err()
	top, link := s.stackTop, uintptr(0)
	if err == nil && (nested || top == 0 || profilers.Load() > 0) {
		top, link, err = s.place(0)
	}
	if err != nil {
		return 0, err
	}
	c.ctx = ctx
	vectors := args
	if d.mixed != nil {
		vectors = new(Args)
		d.separate(args, vectors)
	}
	result, floatResult, stopped := enter(c, stubs[abi.StubDirectEntry], addressOf(d.record), top, link, args, vectors)
	if stopped {
		return 0, c.failure()
	}
	if d.floatResult {
		result = floatResult
	}
	return result, nil
}

// separate moves the floats among args to vectors, and the integers to the front.
func (d *Direct) separate(args, vectors *Args) {
	integers := 0
	for i, t := range d.mixed {
		if isFloat(t) {
			vectors[i-integers] = args[i]
		} else {
			args[integers] = args[i]
			integers++
		}
	}
}

// dispatch serves a guest's call of Go, on the goroutine's stack. callee is the
// record of a host function or the number of a stub. guestFrame is the frame
// record that leads back to the host exit, and the image lies just above it.
//
// Its prologue is where the goroutine takes a pending preemption, and so any
// call can absorb one: that is why every call checks the context.
//
//lint:ignore U1000 hostcall calls it
func dispatch(c *Caller, callee, guestFrame uintptr) (stop bool) {
	c.sp = guestFrame
	image := guestFrame + recordSize
	var err error
	if callee >= uintptr(abi.NumStubs) {
		h := at[hostRecord](callee)
		p := &h.fn.plan
		if len(c.slots) <= p.slots {
			c.slots = make([]uint64, p.slots+generalRegs)
		}
		slots, regs := c.slots[:p.slots:p.slots], at[[generalRegs]uint64](image+abi.ImageGeneral)
		if p.simple {
			for i := range slots {
				slots[i] = regs[i%generalRegs] & p.paramMasks[i%generalRegs]
			}
		} else {
			p.params.read(image, slots)
		}
		c.instance = h.instance
		switch err = h.fn.call(c, slots); {
		case err != nil:
		case p.simple:
			regs[0] = c.slots[0] & p.resultMask
		default:
			p.results.write(image, slots)
			popParams(at[frameRecord](guestFrame), p.paramBytes)
		}
	} else if callee != uintptr(abi.StubPreempt) {
		err = c.builtin(abi.Builtin(callee), image)
	}
	if err == nil {
		if err = c.ctx.Err(); err == nil {
			return false
		}
	}
	c.err = err
	return true
}

// popParams moves the frame record of the host exit that r leads to up over its arguments.
func popParams(r *frameRecord, size uintptr) {
	*at[frameRecord](r.caller + size) = *at[frameRecord](r.caller)
	r.caller += size
}
