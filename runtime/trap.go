package runtime

import (
	"fmt"
	"sort"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
)

const maxTraceFrames = 100

// Trap reports that a guest did something that WebAssembly forbids.
type Trap struct {
	Kind      abi.Trap
	Stack     []Frame // innermost first, up to the call from Go
	Truncated bool
}

func (t *Trap) Error() string { return t.Kind.String() }

// Frame is a call of a guest function.
type Frame struct {
	Module *Module
	Func   uint32
	Offset uint32 // of the current instruction in the module, or else of the body
}

// trace fills in the stack of a guest that stopped at p.
func (t *Trap) trace(p position) *Trap {
	trapping := p.interrupted && t.Kind != abi.TrapStackOverflow
	for f := range frames(p) {
		if m := f.Batch.Module; m != nil {
			for index, offset := range f.Calls(f.point(trapping).Pos) {
				if t.Truncated = len(t.Stack) == maxTraceFrames; t.Truncated {
					return t
				}
				t.Stack = append(t.Stack, Frame{m, index, m.Funcs[index].Start + offset})
			}
		}
		trapping = false
	}
	return t
}

// point describes the frame's site, or its function's start if it has none.
func (f frame) point(trapping bool) codegen.Point {
	site, _ := f.site(trapping)
	return f.Point(site)
}

// site returns the frame's trap site, or the site of the call that returns to it.
func (f frame) site(trapping bool) (codegen.Site, bool) {
	first := sort.Search(len(f.Sites), func(i int) bool { return f.Sites[i].PC >= f.offset })
	for _, s := range f.Sites[first:] {
		if s.PC != f.offset {
			break
		}
		if trapping == (s.Trap() != abi.NoTrap) {
			return s, true
		}
	}
	return codegen.Site{}, false
}

// stopped returns the trap of code that has called abi.Stop, whose host exit is at p.
func stopped(p position) *Trap {
	p = p.caller(nil, abi.FrameLinked)
	code, _ := Lookup(p.instruction())
	offset := uint32(p.pc - code.Addr())
	site := code.Sites[sort.Search(len(code.Sites), func(i int) bool { return code.Sites[i].PC >= offset })-1]
	return (&Trap{Kind: site.Trap()}).trace(position{pc: code.Addr() + uintptr(site.PC), fp: p.fp, interrupted: true})
}

// faultError returns the trap that the last fault stands for. A fault that the
// compilers did not plan is a bug in them, and never passes for a trap.
func (s *Store) faultError() error {
	f := s.stack.header.fault
	if kind := s.classify(f); kind != abi.NoTrap {
		return (&Trap{Kind: kind}).trace(position{pc: f.pc, sp: f.sp, fp: f.fp, link: f.link, interrupted: true})
	}
	place := "outside every function"
	if code, ok := Lookup(f.pc); ok && code.Batch.Module != nil {
		place = fmt.Sprintf("at offset %#x in the code of function %d", f.pc-code.Addr(), code.Index)
	} else if ok {
		place = "in the stub " + code.StubName()
	}
	return fmt.Errorf("internal error: signal %d for address %#x %s", f.signal, f.addr, place)
}

func (s *Store) classify(f fault) abi.Trap {
	code, ok := Lookup(f.pc)
	if !ok {
		return abi.NoTrap
	}
	site, _ := frame{Code: code, offset: uint32(f.pc - code.Addr())}.site(true)
	switch {
	case isTrapInstruction(f.signal):
		return site.Trap()
	case !isMemoryFault(f.signal):
	case s.stack.inGuard(f.addr):
		return abi.TrapStackOverflow
	case site.Trap() == abi.TrapMemoryBounds && f.addr < 2*abi.NullGuard:
		return abi.TrapNull
	case site.Trap() == abi.TrapMemoryBounds:
		for _, m := range s.memories {
			if m.reserves(f.addr) {
				return abi.TrapMemoryBounds
			}
		}
	}
	return abi.NoTrap
}
