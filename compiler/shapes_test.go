package compiler_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/compiler"
)

func each(n int, format string) string {
	var s strings.Builder
	for i := range n {
		s.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)) + "\n")
	}
	return s.String()
}

// awkwardShapes are function bodies whose natural cost is the square of n.
var awkwardShapes = []struct {
	name      string
	body      func(n int) string
	optimized bool // the optimizer must not give up
}{
	{"nested blocks", func(n int) string { return each(n, "block local.get 0 br_if #") + each(n, "end") }, true},
	{"nested ifs", func(n int) string { return each(n, "local.get 0 if") + each(n, "call 1 end") }, true},
	{"exits to one block", func(n int) string {
		return "block " + each(n, "local.get 0 i32.load offset=# local.tee 0 br_if 0") + "end local.get 0 call 0"
	}, true},
	{"wide br_table", func(n int) string {
		return each(n, "block") + "local.get 0 br_table " + each(n, "#") + each(n, "end call 1")
	}, true},
	{"deep stack", func(n int) string {
		return each(n, "local.get 0 local.get 0 i32.load local.set 0") + each(n-1, "i32.add") + "call 0"
	}, true},
	{"nested loops", func(n int) string {
		return each(n, "loop") + each(n, "local.get 0 i32.load local.tee 0 br_if 0 end")
	}, false},
	{"locals across joins", func(n int) string {
		return each(n, "(local i32)") + each(n, "local.get 0 if i32.const # i32.load local.set # end") + each(n, "local.get # call 0")
	}, false},
	{"locals times edges", func(n int) string {
		return each(n, "(local i32)") + "loop" + strings.Repeat(" local.get 0 br_if 0 ", n) +
			each(n, "local.get # i32.load local.set #") + "br 0 end"
	}, false},
	{"stack across blocks", func(n int) string {
		return each(n, "i32.const # i32.load") + each(n, "local.get 0 if call 1 end") + each(n, "call 0")
	}, false},
}

// TestAwkwardShapes counts memory, since time cannot be tested: the optimizer
// charges both to one budget, and gives up rather than exceed it.
func TestAwkwardShapes(t *testing.T) {
	const n, maxBytesPerByte = 40_000, 2500
	for _, shape := range awkwardShapes {
		m := parse(t, "(memory 1) (func (param i32) "+shape.body(n)+") (func)")
		for _, tier := range tiers {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			stats, err := compiler.Compile(t.Context(), m, compiler.Options{Tier: tier.tier, Jobs: 1}, discard)
			runtime.ReadMemStats(&after)
			perByte := (after.TotalAlloc - before.TotalAlloc) / uint64(len(m.Bytes))
			if err != nil || perByte > maxBytesPerByte || shape.optimized && stats.Fallbacks > 0 {
				t.Errorf("%s, %s: %d bytes allocated for each, %+v, %v", shape.name, tier.name, perByte, stats, err)
			}
		}
	}
}

func BenchmarkAwkwardShapes(b *testing.B) {
	for _, shape := range awkwardShapes {
		for _, tier := range tiers {
			for _, n := range []int{5000, 40_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", shape.name, tier.name, n), func(b *testing.B) {
					m := parse(b, "(memory 1) (func (param i32) "+shape.body(n)+") (func)")
					b.SetBytes(int64(len(m.Bytes)))
					b.ReportAllocs()
					for b.Loop() {
						if _, err := compiler.Compile(b.Context(), m, compiler.Options{Tier: tier.tier, Jobs: 1}, discard); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

func TestStackMapsDoNotGrowWithTheLocalsDeclared(t *testing.T) {
	m := parse(t, "(func (local"+strings.Repeat(" anyref", 50_000)+") call 0)")
	_, err := compiler.Compile(t.Context(), m, compiler.Options{Tier: compiler.Baseline}, func(b *codegen.Batch) error {
		if runs := b.Funcs[0].Points.Slots; len(runs) != 1 || runs[0].Count != 50_000 {
			t.Errorf("the stack map has %d runs, the first %+v", len(runs), runs[0])
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFunctionOfTooManyInstructionsFallsBack(t *testing.T) {
	wide := strings.Repeat(" i32", 1000)
	m := parse(t, "(type (func (param"+wide+") (result"+wide+"))) (func (type 0) "+
		each(1000, "local.get #")+each(1500, "block (type 0) br 0 end")+each(200_000, "nop")+")")
	stats, err := compiler.Compile(t.Context(), m, compiler.Options{Tier: compiler.Optimized}, discard)
	if err != nil || stats.Fallbacks != 1 {
		t.Errorf("%+v, %v", stats, err)
	}
}
