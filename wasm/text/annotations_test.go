package text_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

func decodeText(t *testing.T, src string) *wasm.Module {
	t.Helper()
	m, err := wasm.Decode(mustParse(t, src))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestCustomSectionsArePlaced(t *testing.T) {
	m := decodeText(t, `(@custom "f") (@custom "e" (after code)) (@custom "d" (before global))
		(func) (@custom "b" (after func) "1" "2") (@custom "c" (after func)) (@custom "a" (before first))`)
	var order string
	for _, c := range m.Customs {
		if order += c.Name + string(c.Data); (c.Offset > m.CodeOffset) != (c.Name >= "e") {
			t.Errorf("section %s is on the wrong side of the code", c.Name)
		}
	}
	if order != "ab12cdef" {
		t.Errorf("order %s", order)
	}
}

func TestNameAnnotations(t *testing.T) {
	m := decodeText(t, `(module $m (@name "M") (func $f (@name "a b") (export "f") (param (@name "p q") i32) call $f) (func $g))`)
	if m.Name() != "M" || m.FuncName(0) != "a b" || m.FuncName(1) != "g" || !strings.Contains(mustPrint(t, m.Bytes), `$"p q"`) {
		t.Errorf("wrong names in\n%s", mustPrint(t, m.Bytes))
	}
}

func TestBranchHints(t *testing.T) {
	m := decodeText(t, `(import "" "" (func)) (func) (func (param i32)
		(@metadata.code.branch_hint "\01") (if (local.get 0) (then
			local.get 0 (@metadata.code.branch_hint "\00") br_if 0)))`)
	want := []wasm.BranchHint{{Pos: 3, Likely: true}, {Pos: 7}}
	if got := m.BranchHints(2); !slices.Equal(got, want) || m.BranchHints(0) != nil || m.BranchHints(1) != nil {
		t.Errorf("hints %v, want %v and only in function 2", got, want)
	}
	if err := m.CheckBranchHints(); err != nil {
		t.Error(err)
	}
}

func TestDamagedBranchHints(t *testing.T) {
	for name, section := range map[string]string{
		"empty":            ``,
		"cut short":        `\01\00\01\03\01`,
		"huge count":       `\ff\ff\ff\ff\0f`,
		"unknown function": `\01\01\01\03\01\01`,
		"repeated offset":  `\01\00\02\03\01\01\03\01\01`,
		"beyond the body":  `\01\00\01\06\01\01`,
		"unknown hint":     `\01\00\01\03\01\02`,
		"trailing byte":    `\01\00\01\03\01\01\00`,
	} {
		m := decodeText(t, `(func (br_if 0 (i32.const 0))) (@custom "metadata.code.branch_hint" "`+section+`")`)
		if m.BranchHints(0) != nil || m.CheckBranchHints() == nil {
			t.Errorf("%s: hints %v, error %v", name, m.BranchHints(0), m.CheckBranchHints())
		}
	}
}
