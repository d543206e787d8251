package main

import (
	"fmt"
	"strings"

	"github.com/wasmjit/wasmjit/wasm"
)

// A benchCase is code that leaves nothing on the stack. In it, $at is a changing address
// below 1024, and $size has been loaded, so that no compiler knows it.
type benchCase struct {
	name, code string
	size       int
}

// unrolled is how often a turn of the loop runs the code.
const unrolled = 4

// Operands lie in a region of 4 KiB for each kind, and results go to the one after those.
const regionSize, results = 4096, 8 * 4096

const preamble = `
(type $unary (func (param i32) (result i32)))
(type $base (sub (struct (field (mut i32)))))
(type $pair (sub final $base (struct (field (mut i32)) (field (mut (ref null $base))))))
(type $bytes (array (mut i8)))
(type $refs (array (mut (ref null $base))))
(memory 300) (tag $tag (param i32))
(table $funcs 140000 funcref) (table $objects 1024 anyref)
(global $count (mut i32) (i32.const 0))
(global $bytes (mut (ref null $bytes)) (ref.null none)) (global $refs (mut (ref null $refs)) (ref.null none))
(data $data "DATA") (elem $elem func ELEMS)
(func $next (type $unary) (i32.add (local.get 0) (i32.const 1)))
(func $deep (type $unary) (if (result i32) (local.get 0) (then (i32.add (call $deep (i32.sub (local.get 0) (i32.const 1))) (i32.load (local.get 0)))) (else (i32.const 0))))
(func $tail (type $unary) (if (local.get 0) (then (return_call $tail (i32.sub (local.get 0) (i32.const 1))))) (i32.const 0))
(func $throw (type $unary) (if (result i32) (local.get 0) (then (i32.add (call $throw (i32.sub (local.get 0) (i32.const 1))) (i32.const 1))) (else (throw $tag (i32.const 0)))))
(func $prepare (local $i i32)
  (global.set $bytes (array.new_default $bytes (i32.const 140000)))
  (global.set $refs (array.new $refs (struct.new_default $pair) (i32.const 140000)))
  (table.fill $funcs (i32.const 0) (ref.func $next) (i32.const 140000))
  (table.fill $objects (i32.const 0) (struct.new_default $pair) (i32.const 1024))
  (loop
    (i32.store offset=4096 (local.get $i) (i32.add (i32.mul (local.get $i) (i32.const 977)) (i32.const 3)))
    (i64.store offset=8192 (i32.and (local.get $i) (i32.const -8)) (i64.add (i64.mul (i64.extend_i32_u (local.get $i)) (i64.const 99991999919)) (i64.const 3)))
    (f32.store offset=12288 (local.get $i) (f32.add (f32.convert_i32_u (local.get $i)) (f32.const 1.5)))
    (f64.store offset=16384 (i32.and (local.get $i) (i32.const -8)) (f64.add (f64.convert_i32_u (local.get $i)) (f64.const 1.5)))
    (f32.store offset=20480 (local.get $i) (f32.add (f32.convert_i32_u (local.get $i)) (f32.const 1.5)))
    (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 4))) (i32.const 4096)))))
(start $prepare)
`

const object = "(table.get $objects (local.get $at))"

// keep makes code that yields an i32 count.
func keep(code string) string {
	return fmt.Sprintf("(i32.store offset=%d (local.get $at) %s)", results, code)
}

var singles = []benchCase{
	{name: "select", code: keep("(select (local.get $at) (local.get $size) (i32.load offset=4096 (local.get $at)))")},
	{name: "global", code: "(global.set $count (i32.add (global.get $count) (local.get $at)))"},
	{name: "br_table", code: "(block (block (block (block (br_table 0 1 2 3 0 1 2 3 (i32.shr_u (local.get $at) (i32.const 7)))) " + keep("(i32.const 1)") + ") " + keep("(i32.const 2)") + ") " + keep("(i32.const 3)") + ")"},
	{name: "call_indirect", code: keep("(call_indirect $funcs (type $unary) (local.get $at) (local.get $at))")},
	{name: "call_ref", code: keep("(call_ref $unary (local.get $at) (ref.cast (ref $unary) (table.get $funcs (local.get $at))))")},
	{name: "memory.size", code: keep("(memory.size)")},
	{name: "memory.grow 0", code: keep("(memory.grow (local.get $size))")},
	{name: "table.size", code: keep("(table.size $funcs)")},
	{name: "table.grow 0", code: keep("(table.grow $funcs (ref.null func) (local.get $size))")},
	{name: "table.get", code: keep("(ref.is_null (table.get $funcs (local.get $at)))")},
	{name: "table.set", code: "(table.set $funcs (local.get $at) (ref.func $next))"},
	{name: "table.set object", code: "(table.set $objects (local.get $at) " + object + ")"},
	{name: "ref.i31", code: "(table.set $objects (i32.const 1) (ref.i31 (local.get $at)))"},
	{name: "ref.test", code: keep("(ref.test (ref $base) " + object + ")")},
	{name: "struct.get", code: keep("(struct.get $pair 0 (ref.cast (ref $pair) " + object + "))")},
	{name: "struct.set", code: "(struct.set $pair 1 (ref.cast (ref $pair) " + object + ") (array.get $refs (global.get $refs) (local.get $at)))"},
	{name: "struct.new", code: "(array.set $refs (global.get $refs) (local.get $at) (struct.new $pair (local.get $at) (ref.null none)))"},
	{name: "array.get", code: keep("(array.get_u $bytes (global.get $bytes) (local.get $at))")},
	{name: "array.set", code: "(array.set $bytes (global.get $bytes) (local.get $at) (local.get $at))"},
	{name: "i8x16.shuffle", code: "(v128.store offset=32768 (local.get $at) (i8x16.shuffle 3 17 0 9 30 4 4 22 15 1 28 7 16 2 11 19 (v128.load offset=4096 (local.get $at)) (v128.load offset=8192 (local.get $at))))"},
}

var sized = []struct {
	name, code string
	most       int
}{
	{"memory.copy", "(memory.copy (i32.const 0x900000) (i32.const 0x100003) (local.get $size))", 1 << 22},
	{"memory.copy up", "(memory.copy (i32.const 0x100003) (i32.const 0x100000) (local.get $size))", 1 << 22},
	{"memory.copy down", "(memory.copy (i32.const 0x100000) (i32.const 0x100003) (local.get $size))", 1 << 22},
	{"memory.fill", "(memory.fill (i32.const 0x100003) (local.get $at) (local.get $size))", 1 << 22},
	{"memory.init", "(memory.init $data (i32.const 0x100000) (i32.const 0) (local.get $size))", segmentSize},
	{"table.copy", "(table.copy $funcs $funcs (i32.const 70000) (i32.const 0) (local.get $size))", 1 << 16},
	{"table.fill", "(table.fill $funcs (i32.const 0) (ref.func $next) (local.get $size))", 1 << 16},
	{"table.init", "(table.init $funcs $elem (i32.const 0) (i32.const 0) (local.get $size))", segmentSize},
	{"array.new", "(table.set $objects (i32.const 1) (array.new $bytes (local.get $at) (local.get $size)))", 1 << 16},
	{"array.new_data", "(table.set $objects (i32.const 1) (array.new_data $bytes $data (i32.const 0) (local.get $size)))", segmentSize},
	{"array.copy", "(array.copy $bytes $bytes (global.get $bytes) (i32.const 70000) (global.get $bytes) (i32.const 0) (local.get $size))", 1 << 16},
	{"array.copy refs", "(array.copy $refs $refs (global.get $refs) (i32.const 70000) (global.get $refs) (i32.const 0) (local.get $size))", 1 << 16},
	{"array.fill", "(array.fill $bytes (global.get $bytes) (i32.const 0) (local.get $at) (local.get $size))", 1 << 16},
	{"array.fill refs", "(array.fill $refs (global.get $refs) (i32.const 0) (ref.cast (ref $base) " + object + ") (local.get $size))", 1 << 16},
	{"call, depth", keep("(call $deep (local.get $size))"), 1 << 12},
	{"return_call, depth", keep("(call $tail (local.get $size))"), 1 << 12},
	{"throw, depth", keep("(block (result i32) (try_table (result i32) (catch $tag 0) (call $throw (local.get $size))))"), 1 << 12},
}

const segmentSize = 1 << 12

func allCases() []benchCase {
	cases := append([]benchCase(nil), singles...)
	for op := range wasm.Op(wasm.NumOps) {
		if code, ok := plainCode(op); ok {
			cases = append(cases, benchCase{name: op.String(), code: code})
		}
	}
	for _, s := range sized {
		for _, size := range []int{1, 7, 24, 100, 500, 1 << 12, 1 << 16, 1 << 22} {
			if size <= s.most {
				cases = append(cases, benchCase{fmt.Sprint(s.name, " ", size), s.code, size})
			}
		}
	}
	return cases
}

// plainCode applies an instruction whose row gives its types to operands from memory, and stores the result.
func plainCode(op wasm.Op) (code string, ok bool) {
	info, immediates, first := op.Info(), "", 0
	switch info.Class {
	case wasm.ClassUnary, wasm.ClassEqz, wasm.ClassBinary, wasm.ClassCompare, wasm.ClassTernary:
	case wasm.ClassExtractLane, wasm.ClassReplaceLane:
		immediates = "1"
	case wasm.ClassLoadLane, wasm.ClassStoreLane:
		immediates, first = "offset=40960 1 (local.get $at)", 1
	case wasm.ClassLoad, wasm.ClassStore, wasm.ClassAtomic:
		immediates, first = "offset=40960 (local.get $at)", 1
	default:
		return "", false
	}
	code = fmt.Sprintf("(%s %s", op, immediates)
	for i := first; i < info.Arity(); i++ {
		code += fmt.Sprintf(" (%s.load offset=%d (local.get $at))", info.In[i], int(info.In[i])*regionSize+1024*i)
	}
	if code += ")"; info.Out != wasm.KindNone {
		code = fmt.Sprintf("(%s.store offset=%d (local.get $at) %s)", info.Out, results, code)
	}
	return code, !strings.Contains(info.Name, "wait")
}

func moduleText(cases []benchCase) string {
	var b strings.Builder
	b.WriteString(strings.NewReplacer("DATA", strings.Repeat("x", segmentSize), "ELEMS", strings.Repeat("$next ", segmentSize)).Replace(preamble))
	for _, c := range cases {
		step := c.code + " (local.set $at (i32.and (i32.add (local.get $at) (i32.const 16)) (i32.const 1023)))\n"
		fmt.Fprintf(&b, `(func (export %q) (param $turns i32) (result i32) (local $at i32) (local $size i32)
			(local.set $size (i32.add (i32.load (i32.const 0)) (i32.const %d)))
			(loop %s (br_if 0 (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))))) (local.get $at))
			`, c.name, c.size, strings.Repeat(step, unrolled))
	}
	return b.String()
}
