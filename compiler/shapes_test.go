package compiler_test

import (
	"fmt"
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
