package wasmjit_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit"
)

// Where nothing can be mapped, a shared memory's room for growth is Go's own memory.
func TestSharedMemoriesTakeRoomOnlyWithinTheLimit(t *testing.T) {
	const limit = 8 << 20
	engine := must(wasmjit.NewEngine(wasmjit.Config{Tier: wasmjit.TierInterpreter}))
	module := must(engine.Compile(t.Context(), binary(`(memory (export "first") 0 65536 shared)`+strings.Repeat("(memory 0 65536 shared)", 5))))
	defer module.Close()
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	store, before := must(engine.NewStore(wasmjit.Limits{Memory: limit})), live()
	instance := must(store.Instantiate(t.Context(), module, nil))
	if taken := live() - before; taken > 2*limit {
		t.Errorf("a store that may have %d bytes takes %d", limit, taken)
	}
	if _, err := instance.Memory("first").Grow(limit / wasmjit.PageSize); err != nil {
		t.Error(err)
	}
	store.Close()

	store = must(engine.NewStore(wasmjit.Limits{}))
	must(store.NewMemory(wasmjit.MemoryType{Max: 4 * limit / wasmjit.PageSize, HasMax: true, Shared: true}))
	store.Close()
	if kept := live() - before; kept > 2*limit {
		t.Errorf("%d bytes outlast their store", kept)
	}
}
