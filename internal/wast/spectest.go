package wast

import (
	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// spectest is the module that every script may import from. Its functions come
// from the host, so that scripts exercise calls into Go. They print nothing.
const spectest = `
(func (export "print") (import "host" "print"))
(func (export "print_i32") (import "host" "print_i32") (param i32))
(func (export "print_i64") (import "host" "print_i64") (param i64))
(func (export "print_f32") (import "host" "print_f32") (param f32))
(func (export "print_f64") (import "host" "print_f64") (param f64))
(func (export "print_i32_f32") (import "host" "print_i32_f32") (param i32 f32))
(func (export "print_f64_f64") (import "host" "print_f64_f64") (param f64 f64))
(global (export "global_i32") i32 (i32.const 666))
(global (export "global_i64") i64 (i64.const 666))
(global (export "global_f32") f32 (f32.const 666.6))
(global (export "global_f64") f64 (f64.const 666.6))
(table (export "table") 10 20 funcref)
(table (export "table64") i64 10 20 funcref)
(memory (export "memory") 1 2)
(memory (export "shared_memory") 1 2 shared)
`

func (r *runner) registerSpectest() error {
	var source text.Module
	source.Binary, source.Err = text.Parse([]byte(spectest))
	def, err := r.define(&source)
	if err != nil {
		return err
	}
	host := wasmjit.Externs{}
	for _, imp := range def.Imports() {
		host[imp.Name] = wasmjit.NewRawHostFunc(imp.Type.(wasmjit.FuncType), func(*wasmjit.Caller, []uint64) error { return nil })
	}
	r.imports["spectest"], err = r.store.Instantiate(r.ctx, def, wasmjit.Imports{"host": host})
	return err
}
