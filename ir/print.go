package ir

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/wasmjit/wasmjit/wasm"
)

func (v Value) String() string   { return "v" + strconv.Itoa(int(v)) }
func (b BlockID) String() string { return "b" + strconv.Itoa(int(b)) }

// String prints the reachable blocks. Constants appear where they are used.
func (f *Func) String() string {
	var s strings.Builder
	order := f.Layout
	if len(order) == 0 {
		order = f.Order
	}
	for _, id := range order {
		b := &f.Blocks[id]
		fmt.Fprintln(&s, f.BlockText(id))
		for v := b.Start + Value(b.Phis); v < b.End; v++ {
			if !f.Insts[v].IsConst() {
				fmt.Fprintf(&s, "  %s\n", f.InstText(id, v))
			}
		}
	}
	return s.String()
}

// BlockText prints a block's label and parameters.
func (f *Func) BlockText(id BlockID) string {
	b := &f.Blocks[id]
	var phis []string
	for v := b.Start; v < b.Start+Value(b.Phis); v++ {
		phis = append(phis, v.String()+" "+f.Insts[v].Type.String())
	}
	text := id.String() + parenthesized(phis) + ":"
	if len(f.Loops) > 0 && f.IsHeader(id) {
		text += " loop"
	}
	if b.Cold {
		text += " cold"
	}
	return text
}

// maxListed keeps the line of a wide br_table or call readable.
const maxListed = 12

func parenthesized(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// InstText prints instruction v of a block.
func (f *Func) InstText(id BlockID, v Value) string {
	in := &f.Insts[v]
	text := Name(in.Op) + f.immediateText(in)
	if in.IsMacro() {
		text = f.MacroNames[in.Macro()]
	}
	if in.Type != wasm.KindNone {
		text = v.String() + " = " + text
	}
	if operands := f.valueTexts(f.Operands(in, new([3]Value))); len(operands) > 0 {
		text += " " + strings.Join(operands, ", ")
	}
	if b := &f.Blocks[id]; v == b.End-1 {
		for i, e := range f.Succs(b) {
			if i == maxListed {
				return text + " ..."
			}
			text += " " + f.EdgeText(&e)
		}
	}
	return text
}

// EdgeText prints the target of an edge and its arguments.
func (f *Func) EdgeText(e *Edge) string {
	return e.To.String() + parenthesized(f.valueTexts(f.List(e.Args)))
}

func (f *Func) valueTexts(values []Value) []string {
	var texts []string
	for i, v := range values {
		if i == maxListed {
			return append(texts, "...")
		}
		texts = append(texts, f.ValueText(v))
	}
	return texts
}

// ValueText prints a value's name, or a constant itself.
func (f *Func) ValueText(v Value) string {
	in := &f.Insts[v]
	if !in.IsConst() {
		return v.String()
	}
	switch in.Type {
	case wasm.KindI32:
		return strconv.Itoa(int(int32(in.Bits())))
	case wasm.KindI64:
		return strconv.FormatInt(int64(in.Bits()), 10)
	case wasm.KindF32:
		return fmt.Sprint(math.Float32frombits(uint32(in.Bits())))
	case wasm.KindF64:
		return fmt.Sprint(math.Float64frombits(in.Bits()))
	case wasm.KindV128:
		return fmt.Sprintf("[%x]", f.Vector(in))
	}
	return "null"
}

func (f *Func) immediateText(in *Inst) string {
	switch in.Op {
	case Param, Result, wasm.LocalGet, wasm.LocalSet, wasm.GlobalGet, wasm.GlobalSet:
		return fmt.Sprintf("[%d]", in.Index())
	case wasm.Call, wasm.ReturnCall, wasm.CallRef, wasm.ReturnCallRef, CallBuiltin:
		return fmt.Sprintf("[%d]", in.Callee())
	case wasm.CallIndirect:
		return fmt.Sprintf("[type %d, table %d]", in.Callee(), in.CallTable())
	case InBounds:
		return fmt.Sprintf("[memory %d, +%d]", in.B, in.C)
	case wasm.I8x16Shuffle:
		return fmt.Sprint(f.Vector(in))
	}
	text := ""
	if Properties(in.Op).Has(ReadsMemory|WritesMemory) && in.Offset() != 0 {
		text = fmt.Sprintf("[+%d]", in.Offset())
	}
	switch Class(in.Op) {
	case wasm.ClassExtractLane, wasm.ClassReplaceLane, wasm.ClassLoadLane, wasm.ClassStoreLane:
		text += fmt.Sprintf("[lane %d]", in.Lane)
	}
	return text
}
