package target

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/amd64"
)

// PreemptBytes bounds the stack that abi.StubPreempt uses.
const PreemptBytes = amd64.PreemptBytes

// Stubs returns the code of every abi.Stub, whose number is its Func.Index. They
// leave for Go by calling exit. Only code from offset preemptible on may be preempted.
func Stubs(exit uint64) (batch *codegen.Batch, preemptible uint32) { return amd64.Stubs(exit) }

// FrameState returns the state of a function or stub that is about to run code[pc:].
func FrameState(code []byte, pc uint32) abi.FrameState { return amd64.FrameState(code, pc) }
