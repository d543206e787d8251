package debuginfo

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm"
)

// What runtime.Callers says does not depend on the machine, so a native run of
// the same program is a reference that needs no engine.
func TestGoCallSites(t *testing.T) {
	output := must(exec.Command("go", "run", "./testdata/callers").Output())(t)
	want := slices.Compact(slices.Sorted(strings.Lines(string(output))))

	in := New(load(t, testenv.GoGuest(t, "testdata/callers")), Options{})
	probe := funcNamed(t, in, "main.probe")
	var got []string
	for index := range definedFuncs(in.module) {
		for offset, inst := range instructions(t, in.module, index) {
			if inst.Op == wasm.Call && inst.X == probe {
				got = append(got, brief(in.Frames(index, offset))+"\n")
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(want) != 11 {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestGoNamesMatchNameSection(t *testing.T) {
	m := load(t, testenv.GoGuest(t, "testdata/callers"))
	in, punctuation := New(m, Options{}), regexp.MustCompile(`[^\w.]`)
	for index := range definedFuncs(m) {
		name, _, generic := strings.Cut(in.FuncName(index), "[...]")
		got, want := punctuation.ReplaceAllString(name, "_"), m.FuncName(index)
		if got != want && !(generic && strings.HasPrefix(want, got)) {
			t.Errorf("function %d is %s, but the name section says %s", index, in.FuncName(index), want)
		}
	}
	funcNamed(t, in, "main.(*counter).method")
}
