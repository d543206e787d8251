package baseline

// Go inlines a method only if its package is imported directly.
import (
	_ "github.com/wasmjit/wasmjit/codegen/amd64"
	_ "github.com/wasmjit/wasmjit/codegen/arm64"
)
