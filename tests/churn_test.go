package tests

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// Modules with different layouts and data come and go at once, and so inherit
// each other's type ids, code addresses and memories.
func TestNothingCarriesOverFromClosedModules(t *testing.T) {
	source := func(n int) []byte {
		return succeeded(text.Parse(fmt.Appendf(nil, `(module
		  (type $base (sub (struct %[1]s))) (type $derived (sub $base (struct %[1]s (field (mut anyref)))))
		  (memory 1) (data (i32.const 4096) "%[2]s")
		  (func (export "run") (result i32) (local $sum i32) (local $i i32) (local $kept (ref $derived))
		    (local.set $kept (struct.new_default $derived))
		    (loop
		      (struct.set $derived %[3]d (local.get $kept) (struct.new_default $base))
		      (drop (struct.new_default $derived))
		      (if (ref.test (ref $derived) (ref.cast (ref $base) (struct.get $derived %[3]d (local.get $kept)))) (then (unreachable)))
		      (local.set $sum (i32.add (local.get $sum) (i32.load8_u (local.get $i))))
		      (br_if 0 (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 4096))) (i32.const 65536))))
		    (memory.fill (i32.const 0) (i32.const 255) (i32.const 65536))
		    (local.get $sum)))`, strings.Repeat("(field i64)", n), strings.Repeat(string(rune('a'+n)), 8*4096), n)))
	}
	engine := succeeded(wasmjit.NewEngine(wasmjit.Config{TierUpAfter: 9}))
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for round := range 12 {
				n := (worker + round) % 7
				m := succeeded(engine.Compile(t.Context(), source(n)))
				for range 3 {
					store := succeeded(engine.NewStore(wasmjit.Limits{CollectAlways: true, Heap: math.MaxUint64}))
					got, err := succeeded(store.Instantiate(t.Context(), m, nil)).Func("run").Call(t.Context())
					if want := int32(8 * ('a' + n)); err != nil || got[0].I32() != want {
						t.Errorf("got %v, %v; want %d", got, err, want)
					}
					store.Close()
				}
				m.Close()
			}
		})
	}
	workers.Wait()
}
