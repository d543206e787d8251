package wasmjit_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/wasmjit/wasmjit"
)

const benchGuest = `(module
  (import "host" "typed" (func $typed (param i64) (result i64)))
  (import "host" "raw" (func $raw (param i64) (result i64)))
  (memory (export "memory") 1)
  (func (export "next") (param i64) (result i64) (i64.add (local.get 0) (i64.const 1)))
  (func (export "trap") (param i64) (result i64) unreachable)
  (func (export "typed") (param i64) (result i64) (loop (br_if 0 (i64.ne (local.tee 0 (call $typed (local.get 0))) (i64.const 0)))) (local.get 0))
  (func (export "raw") (param i64) (result i64) (loop (br_if 0 (i64.ne (local.tee 0 (call $raw (local.get 0))) (i64.const 0)))) (local.get 0))
  (func (export "copy") (param i32 i32 i32 i32)
    (loop (memory.copy (local.get 0) (local.get 1) (local.get 2)) (br_if 0 (local.tee 3 (i32.sub (local.get 3) (i32.const 1))))))
  (func (export "fill") (param i32 i32 i32 i32)
    (loop (memory.fill (local.get 0) (local.get 1) (local.get 2)) (br_if 0 (local.tee 3 (i32.sub (local.get 3) (i32.const 1)))))))`

func benchModule(b *testing.B) (*wasmjit.Module, wasmjit.Imports) {
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(b.Context(), binary(benchGuest)))
	b.Cleanup(func() { module.Close() })
	i64 := []wasmjit.ValType{wasmjit.I64}
	return module, wasmjit.Imports{"host": wasmjit.Externs{
		"typed": wasmjit.Host1(func(_ *wasmjit.Caller, n int64) (int64, error) { return n - 1, nil }),
		"raw": wasmjit.NewRawHostFunc(wasmjit.FuncType{Params: i64, Results: i64}, func(_ *wasmjit.Caller, slots []uint64) error {
			slots[0]--
			return nil
		}),
	}}
}

func benchInstance(b *testing.B) *wasmjit.Instance {
	module, imports := benchModule(b)
	instance := must(module.Instantiate(b.Context(), imports))
	b.Cleanup(func() { instance.Close() })
	return instance
}

// All calls run under a context that can be cancelled.
func BenchmarkCall(b *testing.B) {
	instance, ctx := benchInstance(b), b.Context()
	typed := func(name string) func(context.Context, int64) (int64, error) {
		return must(wasmjit.Typed1[int64, int64](instance.Func(name)))
	}
	for _, name := range []string{"next", "trap"} {
		b.Run("guest/"+name, func(b *testing.B) {
			f := typed(name)
			for range b.N {
				f(ctx, 1)
			}
		})
	}
	b.Run("guest/untyped", func(b *testing.B) {
		f := instance.Func("next")
		for range b.N {
			must(f.Call(ctx, wasmjit.I64Value(1)))
		}
	})
	for _, name := range []string{"typed", "raw"} {
		b.Run("host/"+name, func(b *testing.B) { must(typed(name)(ctx, int64(b.N))) })
	}
}

func BenchmarkInstantiate(b *testing.B) {
	module, imports := benchModule(b)
	for b.Loop() {
		instance := must(module.Instantiate(b.Context(), imports))
		must(instance.Func("next").Call(b.Context(), wasmjit.I64Value(1)))
		instance.Close()
	}
}

func BenchmarkBulkMemory(b *testing.B) {
	instance := benchInstance(b)
	must(instance.Memory("memory").Grow(2100))
	for _, size := range []int32{3, 12, 24, 48, 100, 256, 1 << 10, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 64 << 20} {
		run := func(name, export string, to, from int32) {
			f := must(wasmjit.Typed4[int32, int32, int32, int32, wasmjit.Void](instance.Func(export)))
			must(f(b.Context(), from, to, size, 1)) // maps the pages
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				must(f(b.Context(), to, from, size, int32(b.N)))
			})
		}
		run("fill", "fill", 8, 1)
		run("copy", "copy", 8, size+2072)
		run("copy-aligned", "copy", 0, size&^63+2048)
		run("copy-backward", "copy", 1032, 8)
	}
}
