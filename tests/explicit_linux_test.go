//go:build amd64 || arm64

package tests

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/internal/testenv"
)

// limitAddresses leaves the process so many bytes of address space beyond what it has.
func limitAddresses(t *testing.T, room uint64) {
	testenv.Native(t, "the limit is ignored")
	pages := succeeded(strconv.ParseUint(strings.Fields(string(succeeded(os.ReadFile("/proc/self/statm"))))[0], 10, 64))
	limit := pages*uint64(os.Getpagesize()) + room
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
}

const growingGuest = `
  (func (export "store") (param i32) (result i32) (i32.store (local.get 0) (i32.const 7)) (i32.load (local.get 0)))
  (func $grow (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "across") (param i32) (result i32)
    (i32.store (i32.const 8) (local.get 0)) (drop (call $grow (i32.const 100)))
    (i32.store (i32.const 6553600) (i32.const 1))
    (i32.add (i32.load (i32.const 8)) (i32.load (i32.const 6553600))))`

// expectConfined has the first instance grow a memory of one page, which all of them use.
func (s sandbox) expectConfined(instances ...*wasmjit.Instance) {
	s.Helper()
	check := func(size int32) {
		for _, in := range instances {
			store := i32Func(in, "store")
			s.equal(succeeded(store(s.Context(), size-4)), int32(7))
			for _, address := range []int32{size - 3, size, 2 * size, 1 << 30, -4, -1} {
				s.expect(errorOf(store(s.Context(), address)), wasmjit.TrapMemoryBounds)
			}
		}
	}
	check(1 << 16)
	s.equal(succeeded(i32Func(instances[0], "across")(s.Context(), 41)), int32(42))
	check(101 << 16)
}

func TestUncheckedCodeNeverMeetsAnUnguardedMemory(t *testing.T) {
	for _, tier := range []wasmjit.Tier{wasmjit.TierAuto, wasmjit.TierBaseline, wasmjit.TierOptimized} {
		t.Run(tier.String(), func(t *testing.T) {
			isolated(t, func() {
				const owner, importer = `(memory (export "memory") 1)` + growingGuest, `(import "host" "memory" (memory 1))` + growingGuest
				config := wasmjit.Config{Tier: tier, Bounds: wasmjit.BoundsGuard, TierUpAfter: 1, CacheDir: filepath.Join(t.TempDir(), "cache")}
				start := func() sandbox { return sandbox{T: t, engine: engineWith(t, config)}.limited(wasmjit.Limits{}) }
				warming := start()
				first := warming.load(owner, nil)
				warming.expectConfined(first, warming.load(importer, first))
				warming.expect(warming.engine.Close(), nil)

				limitAddresses(t, 2<<30)
				s := start()
				if cached := s.compile(importer).Stats().Cached; cached == 0 {
					t.Error("the cache has no unchecked code")
				}
				first = s.load(owner, nil)
				s.expectConfined(s.load(importer, first), first)
				host := wasmjit.Externs{"memory": succeeded(s.store.NewMemory(wasmjit.MemoryType{Min: 1}))}
				s.expectConfined(s.load(importer, host), s.load(importer, host))
			})
		})
	}
}

func TestShortOfAddressesChoosesExplicitChecks(t *testing.T) {
	isolated(t, func() {
		limitAddresses(t, 1<<30)
		inSandboxes(t, func(s sandbox) {
			s.equal(s.engine.Bounds(), wasmjit.BoundsExplicit)
			s.expectConfined(s.load(`(memory 1)`+growingGuest, nil))
			in := s.load(`(memory 1) (type $box (struct (field i32)))
			  (func (export "box") (param i32) (result i32) (struct.get $box 0 (struct.new $box (local.get 0))))`+growingGuest, nil)
			s.equal(succeeded(i32Func(in, "box")(s.Context(), 5)), int32(5))
			s.equal(succeeded(i32Func(in, "grow")(s.Context(), 60000)), int32(-1))
			s.expectConfined(in)
		})
	})
}

func TestExplicitChecksInstallNoHandler(t *testing.T) {
	isolated(t, func() {
		handlers := func() (actions [32][4]uintptr) {
			for signal := range actions {
				unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&actions[signal])), 8, 0, 0)
			}
			return actions
		}
		before := handlers()
		s := sandbox{T: t, engine: engineWith(t, wasmjit.Config{Bounds: wasmjit.BoundsExplicit})}.limited(wasmjit.Limits{Stack: 64 << 10})
		in := s.loadFaulting(func(*wasmjit.Caller, int32) (int32, error) { return 0, nil })
		for name, want := range map[string]error{"load": wasmjit.TrapMemoryBounds, "endless": wasmjit.TrapStackOverflow, "host": wasmjit.TrapStackOverflow} {
			s.expect(errorOf(i32Func(in, name)(s.Context(), 1<<16)), want)
		}
		s.outwait(s.loadEndless(), "loop", "tree", "fill")
		s.equal(handlers(), before)
	})
}
