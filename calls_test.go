package wasmjit_test

import (
	"context"
	"errors"
	"testing"

	"github.com/wasmjit/wasmjit"
)

// uncomparable would make == panic.
type uncomparable struct {
	context.Context
	_ []byte
}

func TestEachCallHeedsItsOwnContext(t *testing.T) {
	var onCall func()
	calls := 0
	host := wasmjit.Host0(func(*wasmjit.Caller) (wasmjit.Void, error) {
		calls++
		onCall()
		return wasmjit.Void{}, nil
	})
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(t.Context(),
		binary(`(import "host" "f" (func $f)) (func (export "twice") (call $f) (call $f))`)))
	instance := must(module.Instantiate(t.Context(), wasmjit.Imports{"host": wasmjit.Externs{"f": host}}))
	twice := must(wasmjit.Typed0[wasmjit.Void](instance.Func("twice")))
	expect := func(ctx context.Context, wantCalls int, want error) {
		t.Helper()
		calls = 0
		if _, err := twice(ctx); calls != wantCalls || !errors.Is(err, want) {
			t.Errorf("%d host calls and %v, want %d and %v", calls, err, wantCalls, want)
		}
	}
	for _, wrap := range []func(context.Context) context.Context{
		func(ctx context.Context) context.Context { return ctx },
		func(ctx context.Context) context.Context { return uncomparable{Context: ctx} },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		ctx, onCall = wrap(ctx), func() {}
		expect(ctx, 2, nil)
		expect(ctx, 2, nil)
		if allocs := testing.AllocsPerRun(10, func() { twice(ctx) }); allocs != 0 {
			t.Errorf("a call allocates %v times", allocs)
		}
		onCall = cancel
		expect(ctx, 1, context.Canceled)
		expect(ctx, 0, context.Canceled)
		expect(context.Background(), 2, nil)
		expect(ctx, 0, context.Canceled)
	}
}
