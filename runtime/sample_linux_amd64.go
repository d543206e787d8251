package runtime

import (
	"bytes"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// preempted returns the code that p, the first instruction of Go's preemption or of ours, has displaced.
func (p position) preempted(from *snapshot) position { return p.caller(from, abi.FrameAbsent) }

// guessGoFrame reads the state of a Go function's frame from its instructions.
func guessGoFrame(entry, pc uintptr) abi.FrameState {
	// The record is pushed first, or after a check of the stack.
	const pushRecord, maxStackCheck, ret = "\x55\x48\x89\xe5", 32, 0xc3
	before := bytesAt(entry, min(pc-entry, maxStackCheck)+uintptr(len(pushRecord))-1)
	switch push := bytes.Index(before, []byte(pushRecord)); {
	case push < 0, *at[byte](pc) == ret:
		return abi.FrameAbsent
	case pc-entry == uintptr(push)+1:
		return abi.FramePushed
	}
	return abi.FrameLinked
}
