package abi

import "github.com/wasmjit/wasmjit/wasm"

// Builtin is work that generated code leaves to a call, mostly an instruction. It
// is called like a function of the same instance, with the instruction's operands
// and then its immediates as arguments, all of which fit in registers.
type Builtin uint8

const (
	MemoryCopy Builtin = iota
	MemoryFill
	MemoryGrow
	MemoryInit
	DataDrop
	TableGrow
	TableFill
	TableCopy
	TableInit
	ElemDrop
	// TierUp is called by baseline code whose counter has run out, with its
	// function's index and the position of the loop that it is in, or 0 if it
	// cannot move there. It resets the counter, and returns 0 or the address of
	// optimized code that takes over the frame at that loop.
	TierUp
	NumBuiltins
)

var (
	i32s    = []wasm.ValType{wasm.I32, wasm.I32, wasm.I32, wasm.I32, wasm.I32}
	refArgs = []wasm.ValType{wasm.I32, wasm.FuncRef, wasm.I32, wasm.I32} // any reference is passed alike
)

var builtins = [NumBuiltins]struct {
	name            string
	params, results []wasm.ValType
}{
	MemoryCopy: {"memory.copy", i32s[:3], nil},                  // to, from, count
	MemoryFill: {"memory.fill", i32s[:3], nil},                  // to, byte, count
	MemoryGrow: {"memory.grow", i32s[:2], i32s[:1]},             // pages; memory
	MemoryInit: {"memory.init", i32s[:5], nil},                  // to, from, count; segment, memory
	DataDrop:   {"data.drop", i32s[:1], nil},                    // segment
	TableGrow:  {"table.grow", refArgs[1:4], i32s[:1]},          // value, count; table
	TableFill:  {"table.fill", refArgs, nil},                    // to, value, count; table
	TableCopy:  {"table.copy", i32s[:5], nil},                   // to, from, count; to table, from table
	TableInit:  {"table.init", i32s[:5], nil},                   // to, from, count; segment, table
	ElemDrop:   {"elem.drop", i32s[:1], nil},                    // segment
	TierUp:     {"tier-up", i32s[:2], []wasm.ValType{wasm.I64}}, // function, loop
}

// Type returns the builtin's signature.
func (b Builtin) Type() wasm.FuncType {
	return wasm.FuncType{Params: builtins[b].params, Results: builtins[b].results}
}

func (b Builtin) String() string { return builtins[b].name }

// BuiltinCall is an instruction as a call: the immediates follow its operands.
type BuiltinCall struct {
	Builtin    Builtin
	Count      uint8
	Immediates [2]uint32
}

// ReadBuiltin reads the instruction op, which a builtin must carry out.
func ReadBuiltin(r *wasm.Reader, op wasm.Op) (call BuiltinCall) {
	imm := &call.Immediates
	switch op {
	case wasm.MemoryCopy:
		call.Builtin = MemoryCopy
		r.MemoryCopy()
	case wasm.MemoryFill:
		call.Builtin = MemoryFill
		r.MemoryFill()
	case wasm.MemoryGrow:
		call.Builtin, call.Count, imm[0] = MemoryGrow, 1, r.MemoryGrow()
	case wasm.MemoryInit:
		call.Builtin, call.Count = MemoryInit, 2
		imm[0], imm[1] = r.MemoryInit()
	case wasm.DataDrop:
		call.Builtin, call.Count, imm[0] = DataDrop, 1, r.DataDrop()
	case wasm.TableGrow:
		call.Builtin, call.Count, imm[0] = TableGrow, 1, r.TableGrow()
	case wasm.TableFill:
		call.Builtin, call.Count, imm[0] = TableFill, 1, r.TableFill()
	case wasm.TableCopy:
		call.Builtin, call.Count = TableCopy, 2
		imm[0], imm[1] = r.TableCopy()
	case wasm.TableInit:
		call.Builtin, call.Count = TableInit, 2
		imm[0], imm[1] = r.TableInit()
	case wasm.ElemDrop:
		call.Builtin, call.Count, imm[0] = ElemDrop, 1, r.ElemDrop()
	default:
		panic("abi: no builtin for " + op.String())
	}
	return call
}
