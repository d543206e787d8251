package runtime

import (
	"context"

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

// Caller is a call from Go into a guest, as its host functions see it. A store
// keeps one for each depth that it has reached.
type Caller struct {
	store        *Store
	outer, inner *Caller
	depth        int

	ctx       context.Context
	top, link uintptr // for enter
	// sp is the guest's while it calls Go. An inner call goes on below it.
	sp       uintptr
	instance *Instance // that imported the host function now running
	slots    []uint64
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

// begin starts a call that has a stack area of the given size. If it succeeds,
// end must follow.
func (s *Store) begin(ctx context.Context, stackBytes uintptr) (*Caller, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	outer := s.active
	c := outer.inner
	if c == nil {
		var err error
		if c, err = s.deepen(); err != nil {
			return nil, err
		}
	}
	c.top, c.link = outer.sp&^(abi.FrameAlign-1), 0
	if c.top < s.stack.header.limit+entryBytes+stackBytes {
		return nil, &Trap{Kind: abi.TrapStackOverflow}
	}
	if profilers.Load() > 0 {
		c.top = copyChain(framePointer(), c.top)
		c.link = c.top
	}
	c.ctx, s.active = ctx, c
	return c, nil
}

// deepen adds a Caller below the active one.
func (s *Store) deepen() (*Caller, error) {
	outer := s.active
	if outer.depth == maxDepth {
		return nil, &Trap{Kind: abi.TrapStackOverflow}
	}
	if s.stack == nil {
		stack, err := takeStack(alignUp(uintptr(s.limits.Stack), pageSize))
		if err != nil {
			return nil, err
		}
		s.stack, outer.sp = stack, stack.top()
	}
	outer.inner = &Caller{store: s, outer: outer, depth: outer.depth + 1}
	return outer.inner, nil
}

func (c *Caller) end() { c.ctx, c.store.active = nil, c.outer }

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
	p := f.imagePlan()
	c, err := f.store.begin(ctx, p.stackBytes)
	if err != nil {
		return err
	}
	defer c.end()
	image := c.top - recordSize - abi.EntryFrame - p.stackBytes - abi.ImageStack
	p.params.write(image, slots)
	args := Args{uint64(image)}
	if _, _, stopped := enter(c, stubs[abi.StubInterpreterEntry], addressOf(f.record), c.top, c.link, &args, &args); stopped {
		return c.failure()
	}
	p.results.read(image, slots)
	return nil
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
	s := d.store
	outermost, err := s.acquire()
	if err != nil {
		return 0, err
	}
	var c *Caller
	defer func() {
		if c != nil {
			c.end()
		}
		s.release(outermost)
	}()
	if c, err = s.begin(ctx, 0); err != nil {
		return 0, err
	}
	vectors := args
	if d.mixed != nil {
		vectors = new(Args)
		d.separate(args, vectors)
	}
	result, floatResult, stopped := enter(c, stubs[abi.StubDirectEntry], addressOf(d.record), c.top, c.link, args, vectors)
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
		if len(c.slots) < p.slots {
			c.slots = make([]uint64, 2*p.slots)
		}
		slots := c.slots[:p.slots:p.slots]
		p.params.read(image, slots)
		c.instance = h.instance
		if err = h.fn.call(c, slots); err == nil {
			p.results.write(image, slots)
			if p.paramBytes != 0 {
				popParams(at[frameRecord](guestFrame), p.paramBytes)
			}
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
