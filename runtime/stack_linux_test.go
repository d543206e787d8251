//go:build amd64 || arm64

package runtime

import (
	goruntime "runtime"
	"sync"
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

func TestABorrowedStackIsReturnedHoweverTheCallEnds(t *testing.T) {
	pretendInUse := func(n int) {
		stacks.Lock()
		defer stacks.Unlock()
		stacks.inUse += n
	}
	pretendInUse(maxKeptStacks)
	defer pretendInUse(-maxKeptStacks)
	var end func()
	host := NewHostFunc(wasm.FuncType{}, func(*Caller, []uint64) error { end(); return nil })
	f := exportedF(t, compiled(t, `(import "" "" (func)) (func (export "f") (call 0))`, inBaseline), host)
	for name, how := range map[string]func(){"return": func() {}, "panic": func() { panic("host") }, "Goexit": goruntime.Goexit} {
		borrowed := false
		end = func() {
			borrowed = f.store.stack != nil
			how()
		}
		var caller sync.WaitGroup
		caller.Go(func() {
			defer func() { recover() }()
			f.Direct().Call(t.Context(), new(Registers))
		})
		if caller.Wait(); !borrowed || f.store.stack != nil {
			t.Errorf("after a %s: borrowed %v, still held %v", name, borrowed, f.store.stack != nil)
		}
	}
}
