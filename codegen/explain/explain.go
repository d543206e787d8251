// Package explain is where package wasmjit hands over what describing code takes:
// a compiler for package perfspew, which imports none and keeps the engine's own
// types out of its API, and the folders of each module's source.
//
// The API of this package may change.
package explain

import (
	"runtime"
	"sync"
	"weak"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/wasm"
)

// Func compiles a function again and lists its code. It is safe for concurrent
// use, and is set during initialization: before any code exists.
var Func func(m *codegen.Module, f *codegen.Func, counting bool) (codegen.Listing, error)

var sourceDirs sync.Map // from weak.Pointer[wasm.Module] to []string

// AllowSources names the folders below which the source of m may be read. It
// must precede the loading of m, during which observers may ask for them.
func AllowSources(m *wasm.Module, dirs []string) {
	if len(dirs) > 0 {
		key := weak.Make(m)
		sourceDirs.Store(key, dirs)
		runtime.AddCleanup(m, func(key weak.Pointer[wasm.Module]) { sourceDirs.Delete(key) }, key)
	}
}

// SourceDirs returns the folders that AllowSources gave m, if any.
func SourceDirs(m *wasm.Module) []string {
	found, _ := sourceDirs.Load(weak.Make(m))
	dirs, _ := found.([]string)
	return dirs
}
