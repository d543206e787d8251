package arm64

import "github.com/wasmjit/wasmjit/wasm"

// ops gives each scalar operation its form, and its instruction or its emitter.
var ops = [wasm.NumOps]operation{
	wasm.F32Abs: {emit: oneInput, enc: FABS},
	wasm.F32Add: {emit: twoInputs, enc: FADD},
}
