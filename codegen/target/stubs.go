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
// takesOver says that it starts with its frame in place.
func FrameState(code []byte, pc uint32, takesOver bool) abi.FrameState {
	return amd64.FrameState(code, pc, takesOver)
}

// ThunkSize is the distance between thunks.
const ThunkSize = amd64.ThunkSize

// Thunks fills code with the thunks of the function indexes from first on.
// abi.StubCompile lies delta bytes from its start.
func Thunks(code []byte, first uint32, delta int64) { amd64.Thunks(code, first, delta) }
