package runtime

import (
	"iter"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
)

// position is a place in generated code, with the registers that lead to its callers.
type position struct {
	pc, sp, fp uintptr
	// interrupted means that pc is any instruction. Otherwise it is a return
	// address, the frame is complete, and sp is not used.
	interrupted bool
}

// frame is a function or stub on a guest stack.
type frame struct {
	Code
	offset uint32  // of the position in the code
	fp     uintptr // its own frame pointer, unless it was interrupted
}

// frames yields the frames from p outward, ending with the entry stub. It is
// the one walker of guest stacks, and works from any instruction.
func frames(p position) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		for {
			inside := p.pc
			if !p.interrupted {
				inside-- // a call may be the last instruction
			}
			code, ok := Lookup(inside)
			if !ok {
				return
			}
			f := frame{code, uint32(p.pc - code.Addr()), p.fp}
			if !yield(f) || code.Kind == codegen.InterpreterEntry || code.Kind == codegen.DirectEntry {
				return
			}
			p = p.caller(f)
		}
	}
}

func (p position) caller(f frame) position {
	state := abi.FrameLinked
	if p.interrupted {
		state = target.FrameState(f.Bytes(), f.offset, f.Loop != 0)
	}
	next := position{interrupted: f.Addr() == stubs[abi.StubPreempt]}
	switch state {
	case abi.FrameAbsent:
		next.pc, next.sp, next.fp = *at[uintptr](p.sp), p.sp+8, p.fp
		return next
	case abi.FramePushed:
		p.fp = p.sp
	}
	record := at[frameRecord](p.fp)
	next.pc, next.sp, next.fp = record.returnPC, p.fp+recordSize, record.caller
	return next
}
