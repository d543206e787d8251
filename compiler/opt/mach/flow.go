package mach

import (
	"math"
	"slices"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/ir"
	"github.com/wasmjit/wasmjit/wasm"
)

// flow is what the Emitter needs to connect blocks. The moves of an edge go in
// line where they can, and otherwise in a stub: near by if the edge is hot, and
// at the function's end if not.
type flow struct {
	labels  []codegen.Label // by block
	forward []ir.BlockID    // by block: where a jump to it really goes
	emitted []ir.BlockID
	next    ir.BlockID

	hotStubs, coldStubs []stub
	succLabels, table   []codegen.Label
}

type stub struct {
	label codegen.Label
	edge  ir.EdgeID
}

const noBlock ir.BlockID = math.MaxUint32

// planFlow leaves out the blocks that only jump onward.
func (e *Emitter) planFlow() {
	e.labels, e.forward = ir.Zeroed(e.labels, len(e.Blocks)), ir.Zeroed(e.forward, len(e.Blocks))
	for _, id := range slices.Backward(e.IR.Order) {
		e.forward[id] = id
		b, source := &e.Blocks[id], &e.IR.Blocks[id]
		if b.Insts.End-b.Insts.First > 1 || b.Moves.First < b.Moves.End ||
			e.IR.Terminator(source).Op != wasm.Br || e.hasMoves(source.FirstSucc) {
			continue
		}
		// The target of a retreating edge is not settled yet, so it must be one that stays.
		if edge := &e.IR.Edges[source.FirstSucc]; !e.IR.Retreats(edge) {
			e.forward[id] = e.forward[edge.To]
		} else if e.Blocks[edge.To].Insts.End-e.Blocks[edge.To].Insts.First > 1 {
			e.forward[id] = edge.To
		}
	}
	e.emitted = e.emitted[:0]
	for _, id := range e.IR.Layout {
		if e.forward[id] == id {
			e.emitted = append(e.emitted, id)
		}
	}
}

func (e *Emitter) label(id ir.BlockID) codegen.Label {
	if e.labels[id] == codegen.NoLabel {
		e.labels[id] = e.masm.NewLabel()
	}
	return e.labels[id]
}

func (e *Emitter) shouldAlign(id ir.BlockID) bool {
	b := &e.IR.Blocks[id]
	return e.IR.IsHeader(id) && !e.IR.Loops[b.Loop].HasInner && !b.HasCall && b.Freq >= 1
}

func (e *Emitter) hasMoves(edge ir.EdgeID) bool {
	return e.Edges[edge].Moves.First < e.Edges[edge].Moves.End
}

func (e *Emitter) destination(edge ir.EdgeID) ir.BlockID { return e.forward[e.IR.Edges[edge].To] }

// labelFor returns a label from which an edge is taken.
func (e *Emitter) labelFor(edge ir.EdgeID) codegen.Label {
	if !e.hasMoves(edge) {
		return e.label(e.destination(edge))
	}
	stubs := &e.hotStubs
	if source := &e.IR.Edges[edge]; e.IR.Blocks[source.From].Cold || e.IR.Blocks[source.To].Cold {
		stubs = &e.coldStubs
	}
	*stubs = append(*stubs, stub{e.masm.NewLabel(), edge})
	return (*stubs)[len(*stubs)-1].label
}

// take emits an edge in line, and reports whether it falls into the next block.
func (e *Emitter) take(edge ir.EdgeID, mayFall bool) bool {
	if span := e.Edges[edge].Moves; span.First < span.End {
		e.locate(e.IR.Blocks[e.IR.Edges[edge].From].End - 1)
		if e.Lines != nil {
			e.note(e.edgeText(edge))
		}
		for i := span.First; i < span.End; i++ {
			e.masm.AddMove(e.moveOperands(&e.Moves[i]))
		}
		e.masm.EmitMoves()
	}
	if mayFall && e.destination(edge) == e.next {
		return true
	}
	if to := e.destination(edge); e.onlyReturns(to) && !e.IR.Blocks[e.IR.Edges[edge].From].Cold {
		e.returnFrom(to)
	} else {
		e.masm.Jump(e.label(to))
	}
	return false
}

// onlyReturns reports whether a block is about as short as a jump to it.
func (e *Emitter) onlyReturns(id ir.BlockID) bool {
	b := &e.Blocks[id]
	return b.Insts.End-b.Insts.First == 1 && b.Moves.First == b.Moves.End &&
		e.IR.Terminator(&e.IR.Blocks[id]).Op == wasm.Return && len(e.own.Results) <= 1
}

// returnFrom emits a block of which onlyReturns holds, once more.
func (e *Emitter) returnFrom(id ir.BlockID) {
	in := &e.Insts[e.Blocks[id].Insts.First]
	if e.locate(in.Value); e.Lines != nil {
		e.note(e.instText(id, in))
	}
	e.ret(in)
}

func (e *Emitter) ret(in *Inst) {
	sig, results := &e.own, e.Uses(in)
	for i, p := range sig.Results {
		e.masm.AddMove(p.Kind, target.InCallee(p), e.at(results[i].Place(), p.Kind))
	}
	e.masm.EmitMoves()
	e.masm.Return(sig.ParamBytes)
}

// flushStubs emits the waiting stubs where nothing falls into them. One that
// leads to the next block goes last, and needs no jump.
func (e *Emitter) flushStubs(waiting *[]stub) {
	stubs := *waiting
	for i := range stubs {
		if last := len(stubs) - 1; e.destination(stubs[i].edge) == e.next {
			stubs[i], stubs[last] = stubs[last], stubs[i]
		}
	}
	for i, s := range stubs {
		e.masm.Bind(s.label)
		e.take(s.edge, i == len(stubs)-1)
	}
	*waiting = stubs[:0]
}

func (e *Emitter) terminator(b *ir.Block, in *Inst) {
	falls := false
	switch source := e.IR.Terminator(b); source.Op {
	case wasm.ReturnCall, wasm.ReturnCallRef:
		e.call(source, e.Uses(in))
	case wasm.Br, wasm.TryTable:
		falls = e.take(b.FirstSucc, true)
	case wasm.BrIf:
		falls = e.branch(e.test(in), b.FirstSucc, b.FirstSucc+1)
	case wasm.BrTable:
		e.jumpTable(b, e.Uses(in)[0].Reg, e.IR.List(source.C))
	case wasm.Return:
		e.ret(in)
	default:
		e.masm.Trap(abi.TrapUnreachable)
	}
	if !falls {
		e.flushStubs(&e.hotStubs)
	}
}

// branch takes edge yes if cond holds and edge no if not.
func (e *Emitter) branch(cond codegen.Cond, yes, no ir.EdgeID) (falls bool) {
	if e.prefersInLine(yes, no) {
		cond, yes, no = cond.Not(), no, yes
	}
	if !e.hasMoves(yes) || e.IR.Edges[yes].Prob <= e.IR.Edges[no].Prob {
		e.masm.Branch(cond, e.labelFor(yes))
		return e.take(no, true)
	}
	// The likelier edge has moves: going round them saves it a second jump.
	around := e.masm.NewLabel()
	e.masm.Branch(cond.Not(), around)
	e.take(yes, false)
	e.masm.Bind(around)
	return e.take(no, true)
}

// prefersInLine reports whether a, rather than b, should be the edge that is not branched to.
func (e *Emitter) prefersInLine(a, b ir.EdgeID) bool {
	switch {
	case e.destination(a) == e.next || e.destination(b) == e.next:
		return e.destination(b) != e.next
	case e.hasMoves(a) != e.hasMoves(b):
		return e.hasMoves(a)
	}
	return e.IR.Edges[a].Prob > e.IR.Edges[b].Prob == e.hasMoves(a)
}

func (e *Emitter) jumpTable(b *ir.Block, index codegen.Reg, cases []ir.Value) {
	e.succLabels, e.table = e.succLabels[:0], e.table[:0]
	for edge := b.FirstSucc; edge < b.EndSucc; edge++ {
		e.succLabels = append(e.succLabels, e.labelFor(edge))
	}
	for _, succ := range cases {
		e.table = append(e.table, e.succLabels[succ])
	}
	e.masm.JumpTable(index, e.table)
}
