//go:build amd64 || arm64

package runtime

import (
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

func TestALeafThatCallsTheHostPaysBeforeItIsOneAgain(t *testing.T) {
	host := NewHostFunc(wasm.FuncType{}, func(*Caller, []uint64) error { return nil })
	d := exportedF(t, compiled(t, `(import "" "" (func)) (func (export "f") (param i32)
	  (loop (if (local.get 0) (then (call 0) (local.set 0 (i32.sub (local.get 0) (i32.const 1))) (br 1)))))`, inBaseline), host).Direct()
	call := func(hostCalls uint64) { must(d.Call(t.Context(), &Registers{generals: Args{hostCalls}})) }
	callsUntilLeaf := func() (n uint64) {
		for ; !d.isLeaf.Load() && n < 1e6; n++ {
			call(0)
		}
		return n
	}
	callsUntilLeaf()
	for _, hostCalls := range []uint64{1, 1000, 1} {
		call(hostCalls)
		if got, want := callsUntilLeaf(), leastDebt+debtPerDetour*hostCalls+1; got != want {
			t.Errorf("after %d host calls it takes %d calls without, want %d", hostCalls, got, want)
		}
	}
}
