// Package explain is where package wasmjit hands a compiler to package perfspew,
// which imports none and keeps the engine's own types out of its API.
//
// The API of this package may change.
package explain

import (
	"github.com/wasmjit/wasmjit/codegen"
)

// Func compiles a function again and lists its code. It is safe for concurrent
// use, and is set during initialization: before any code exists.
var Func func(m *codegen.Module, f *codegen.Func, counting bool) (codegen.Listing, error)
