package codegen

import "github.com/wasmjit/wasmjit/codegen/abi"

// Kind says what a range of code is.
type Kind uint8

const (
	BaselineFunc Kind = iota + 1
	OptimizedFunc
	InterpreterEntry
	DirectEntry
	HostExit
	OtherStub
)

// Func is the finished-code record: the one description of a function's code,
// read by traps, stack traces and profilers. Nothing in it but Start depends on
// the function's place in its batch.
type Func struct {
	Index uint32 // in the module's function index space
	Start uint32 // offset in the batch
	Size  uint32
	Kind  Kind
	Sites []Site // ascending by PC
}

// Site is an instruction that may trap, or the return address of a call.
type Site struct {
	PC   uint32 // relative to the function's start
	what uint32
}

const trapBits = 5

// NewSite describes the code at pc; trap is abi.NoTrap for a return address.
func NewSite(pc, pos uint32, trap abi.Trap) Site {
	return Site{PC: pc, what: pos<<trapBits | uint32(trap)}
}

// Pos returns the offset of the wasm instruction in its function's body.
func (s Site) Pos() uint32 { return s.what >> trapBits }

// Trap returns what a fault here means. A return address has abi.NoTrap; it
// precedes the trap site of the same PC, if there is one.
func (s Site) Trap() abi.Trap { return abi.Trap(s.what & (1<<trapBits - 1)) }

// Callee is the target of a direct call: a function of the same module, or a builtin.
type Callee uint32

const builtinBit Callee = 1 << 31

// FuncCallee names a function that the module defines.
func FuncCallee(index uint32) Callee { return Callee(index) }

// BuiltinCallee names a builtin.
func BuiltinCallee(b abi.Builtin) Callee { return builtinBit | Callee(b) }

// Builtin returns the builtin that c names; if there is none, c is a function index.
func (c Callee) Builtin() (abi.Builtin, bool) { return abi.Builtin(c &^ builtinBit), c&builtinBit != 0 }

// Reloc is a direct call that remains to be linked.
type Reloc struct {
	Offset uint32 // of the call instruction, in the batch
	Callee Callee
}

// Batch is the output of one assembler. Its slices belong to that assembler and
// last until its next Reset; the Sites of each function may be kept.
type Batch struct {
	Code   []byte
	Funcs  []Func
	Relocs []Reloc
}

// Listing explains a function's code, in the order of the code.
type Listing []Line

// Line explains the code from PC up to the next line's.
type Line struct {
	PC   uint32 // relative to the function's start
	Pos  uint32 // offset of the wasm instruction in its function's body
	Text string // an IR operation, or in the baseline tier a wasm instruction
}

// Add appends a line, in place of the last one if that covers no code.
func (l Listing) Add(line Line) Listing {
	if n := len(l); n > 0 && l[n-1].PC == line.PC {
		l = l[:n-1]
	}
	return append(l, line)
}
