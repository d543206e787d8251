package bench

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/samyfodil/wazy"
	wazyapi "github.com/samyfodil/wazy/api"
	"github.com/tetratelabs/wazero"
	wazeroapi "github.com/tetratelabs/wazero/api"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// The exports count their argument down: "loop" and "floats" to 0 by calling the host, and
// the others by one. "seldom" calls the host only for the last step.
const callsModule = `(import "host" "step" (func $step (param i64) (result i64)))
  (import "host" "float" (func $float (param i64 f64) (result i64)))
  (memory 1)
  (func (export "floats") (param i64) (result i64)
    (loop (br_if 0 (i64.ne (local.tee 0 (call $float (local.get 0) (f64.const 1))) (i64.const 0))))
    (local.get 0))
  (func (export "step") (param i64) (result i64) (i64.sub (local.get 0) (i64.const 1)))
  (func (export "seldom") (param i64) (result i64)
    (if (result i64) (i64.eq (local.get 0) (i64.const 1)) (then (call $step (local.get 0))) (else (i64.sub (local.get 0) (i64.const 1)))))
  (func (export "both") (param i64) (result i64) (call $step (local.get 0)))
  (func (export "mixed") (param i64 f64) (result i64) (i64.sub (local.get 0) (i64.const 1)))
  (func (export "loop") (param i64) (result i64)
    (loop (br_if 0 (i64.ne (local.tee 0 (call $step (local.get 0))) (i64.const 0))))
    (local.get 0))`

// A contender turns an export into a function that counts down from n.
type contender struct {
	name      string
	countdown func(export string) func(n uint64)
}

// ours runs under a context that can be cancelled, in the zero configuration.
func ours(b *testing.B, binary []byte) contender {
	ctx, cancel := context.WithCancel(context.Background())
	b.Cleanup(cancel)
	module := checked(checked(wasmjit.NewEngine(wasmjit.Config{})).Compile(ctx, binary))
	host := wasmjit.Host1(func(_ *wasmjit.Caller, n uint64) (uint64, error) { return n - 1, nil })
	float := wasmjit.Host2(func(_ *wasmjit.Caller, n uint64, _ float64) (uint64, error) { return n - 1, nil })
	instance := checked(module.Instantiate(ctx, wasmjit.Imports{"host": wasmjit.Externs{"step": host, "float": float}}))
	return contender{"wasmjit", func(export string) func(uint64) {
		if f, err := wasmjit.Typed2[uint64, float64, uint64](instance.Func(export)); err == nil {
			return func(n uint64) {
				for n > 0 {
					n = checked(f(ctx, n, 0))
				}
			}
		}
		f := checked(wasmjit.Typed1[uint64, uint64](instance.Func(export)))
		return func(n uint64) {
			for n > 0 {
				n = checked(f(ctx, n))
			}
		}
	}}
}

type stackCaller interface {
	CallWithStack(context.Context, []uint64) error
}

// peer runs in its fastest mode: with a reused stack, and a context that cannot end.
func peer[F stackCaller](name string, lookup func(export string) F) contender {
	return contender{name, func(export string) func(uint64) {
		ctx, f, stack := context.Background(), stackCaller(lookup(export)), make([]uint64, 2)
		return func(n uint64) {
			for stack[0] = n; stack[0] > 0; {
				checked(0, f.CallWithStack(ctx, stack))
			}
		}
	}}
}

func stepInPlace(_ context.Context, stack []uint64) { stack[0]-- }

func wazeroPeer(binary []byte) contender {
	ctx, i64 := context.Background(), []wazeroapi.ValueType{wazeroapi.ValueTypeI64}
	runtime := wazero.NewRuntime(ctx)
	checked(runtime.NewHostModuleBuilder("host").NewFunctionBuilder().
		WithGoFunction(wazeroapi.GoFunc(stepInPlace), i64, i64).Export("step").NewFunctionBuilder().
		WithGoFunction(wazeroapi.GoFunc(stepInPlace), append(i64, wazeroapi.ValueTypeF64), i64).Export("float").Instantiate(ctx))
	module := checked(runtime.Instantiate(ctx, binary))
	return peer("wazero", module.ExportedFunction)
}

func wazyPeer(name string, binary []byte, define func(wazy.HostFunctionBuilder) wazy.HostFunctionBuilder) contender {
	ctx, i64 := context.Background(), []wazyapi.ValueType{wazyapi.ValueTypeI64}
	runtime := wazy.NewRuntime(ctx)
	checked(define(runtime.NewHostModuleBuilder("host").NewFunctionBuilder()).Export("step").NewFunctionBuilder().
		WithGoFunction(wazyapi.GoFunc(stepInPlace), append(i64, wazyapi.ValueTypeF64), i64).Export("float").Instantiate(ctx))
	module := checked(runtime.Instantiate(ctx, binary))
	return peer(name, module.ExportedFunction)
}

// BenchmarkCalls times calls across the boundary. The engines take short turns, and
// each reports its best, so that other work on the machine favours none of them.
// "x-peer" is the fastest peer's time over ours.
func BenchmarkCalls(b *testing.B) {
	binary, i64 := checked(text.Parse([]byte(callsModule))), []wazyapi.ValueType{wazyapi.ValueTypeI64}
	contenders := []contender{
		ours(b, binary),
		wazeroPeer(binary),
		wazyPeer("wazy", binary, func(f wazy.HostFunctionBuilder) wazy.HostFunctionBuilder {
			return f.WithGoFunction(wazyapi.GoFunc(stepInPlace), i64, i64)
		}),
		wazyPeer("wazy-typed", binary, func(f wazy.HostFunctionBuilder) wazy.HostFunctionBuilder {
			return wazy.HostFunc1(f, func(_ context.Context, _ wazyapi.Module, n uint64) uint64 { return n - 1 })
		}),
	}
	for _, c := range [][2]string{
		{"go-to-wasm", "step"}, {"go-to-wasm-with-float", "mixed"}, {"go-to-wasm-seldom-to-go", "seldom"},
		{"go-to-wasm-to-go", "both"}, {"wasm-to-go", "loop"}, {"wasm-to-go-with-float", "floats"},
	} {
		b.Run(c[0], func(b *testing.B) { race(b, contenders, c[1]) })
	}
}

// race reports the best time for a call of each contender, of which the first is ours.
func race(b *testing.B, contenders []contender, export string) {
	const calls = 10_000
	best, runs := make([]float64, len(contenders)), make([]func(uint64), len(contenders))
	for i, c := range contenders {
		best[i], runs[i] = math.Inf(1), c.countdown(export)
	}
	for b.Loop() {
		for i, run := range runs {
			start := time.Now()
			run(calls)
			best[i] = min(best[i], float64(time.Since(start))/calls)
		}
	}
	for i, c := range contenders {
		b.ReportMetric(best[i], c.name+"-ns")
	}
	b.ReportMetric(slices.Min(best[1:])/best[0], "x-peer")
	b.ReportMetric(testing.AllocsPerRun(10, func() { runs[0](calls) }), "wasmjit-allocs")
	b.ReportMetric(0, "ns/op")
}
