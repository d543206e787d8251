package runtime

import (
	"context"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// A host function may panic, so a call from Go defers its release of the store. That
// is a fifth of the call's cost, and is wasted on a leaf: a function that has lately returned
// without calling the host. A leaf is called with nothing deferred, and if it does
// leave for Go, it takes a detour that defers the release there instead.

// A leaf that calls the host is a leaf again only after enough calls without it to pay for its detours.
const leastDebt, debtPerDetour = 64, 4

// Call calls the function through the direct entry, and returns its result
// register. It needs no Store.Use.
func (d *Direct) Call(ctx context.Context, args *Registers) (uint64, error) {
	s, c := d.store, &d.store.caller
	if !d.isLeaf.Load() || !atomic.CompareAndSwapUintptr(&s.user, unused, inLeaf) {
		return d.callGuarded(ctx, args)
	}
	if !c.watches(ctx) || c.ended.Load()|uint32(profilers.Load()) != 0 || s.hosts.due {
		s.release()
		return d.callGuarded(ctx, args)
	}
	general, vector, stopped := enter(c, stubs[abi.StubDirectEntry], addressOf(d.record), s.stackTop, 0, &args.generals, &args.vectors)
	if stopped || c.callee != nil {
		return d.finishLeaf(d.result(general, vector), stopped)
	}
	s.leave()
	return d.result(general, vector), nil
}

// finishLeaf ends a call that was stopped, or that did call the host.
func (d *Direct) finishLeaf(result uint64, stopped bool) (uint64, error) {
	s := d.store
	defer s.leave()
	if s.caller.callee != nil {
		d.debt, s.detours = leastDebt+debtPerDetour*s.detours, 0
		d.isLeaf.Store(false)
	}
	if stopped {
		return 0, s.caller.failure()
	}
	return result, nil
}

// observe learns from a call that deferred its release, and whose guest has just ended.
func (d *Direct) observe() {
	switch {
	case d.store.caller.callee != nil:
		d.debt = max(d.debt, leastDebt)
	case d.debt > 0:
		d.debt--
	case !d.isLeaf.Load():
		d.isLeaf.Store(true)
	}
}

// leave ends a direct call that found the store at rest.
func (s *Store) leave() {
	if s.caller.sp = 0; s.caller.callee != nil {
		s.caller.callee = nil
	}
	s.release()
}

// dispatchFromLeaf is dispatch for a call that has deferred nothing.
func dispatchFromLeaf(c *Caller, callee, guestFrame uintptr) (stop bool) {
	s, returned := c.store, false
	s.claim()
	if int(callee) >= int(abi.NumStubs) {
		s.detours++
	}
	defer func() {
		if returned {
			storeRelease(&s.user, inLeaf)
		} else {
			s.leave()
		}
	}()
	stop, returned = dispatch(c, callee, guestFrame), true
	return stop
}
