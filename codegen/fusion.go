package codegen

import "github.com/wasmjit/wasmjit/wasm"

// Fusion is two operations that a machine may have one instruction for. It stands for
// Outer(Other, Inner(x, Y)), or for Outer(Inner(x, Y), Other) if Other is an immediate.
// x is a register. Y and Other are registers or immediates; Y is absent if Inner is unary.
type Fusion struct {
	Outer, Inner wasm.Op
	Y, Other     Operand
}
