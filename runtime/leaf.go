package runtime

import (
	"context"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// A host function may panic, so a call from Go defers its release of the store. That
// is a fifth of the call's cost, and is wasted on a leaf: a function that has returned
// without ever calling the host. A leaf is called with nothing deferred, and if it does
// leave for Go, the release is deferred there instead.

// What a Direct has seen its function do.
const (
	untried uint32 = iota
	leaf
	notLeaf
)

// Call calls the function through the direct entry, and returns its result
// register. It needs no Store.Use.
func (d *Direct) Call(ctx context.Context, args *Args) (uint64, error) {
	s, c := d.store, &d.store.caller
	if d.habit.Load() != leaf || !atomic.CompareAndSwapUintptr(&s.user, unused, inLeaf) {
		return d.callGuarded(ctx, args)
	}
	if !c.watches(ctx) || c.ended.Load()|uint32(profilers.Load()) != 0 || s.hosts.due {
		s.release()
		return d.callGuarded(ctx, args)
	}
	general, vector, stopped := enter(c, stubs[abi.StubDirectEntry], addressOf(d.record), s.stackTop, 0, args, args)
	if stopped || c.callee != nil {
		return d.finishLeaf(d.result(general, vector), stopped)
	}
	s.leave()
	return d.result(general, vector), nil
}

// finishLeaf ends a call that was stopped, or that did call the host.
func (d *Direct) finishLeaf(result uint64, stopped bool) (uint64, error) {
	defer d.store.leave()
	if d.observe(); stopped {
		return 0, d.store.caller.failure()
	}
	return result, nil
}

// observe learns from a call whose guest has just ended.
func (d *Direct) observe() {
	switch habit := d.habit.Load(); {
	case habit == notLeaf:
	case d.store.caller.callee != nil || d.mixed != nil: // a leaf's arguments are passed as they are
		d.habit.Store(notLeaf)
	case habit == untried:
		d.habit.Store(leaf)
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
