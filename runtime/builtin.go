package runtime

import (
	"context"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// builtin carries out an instruction whose operands are in the image of a host exit.
func (c *Caller) builtin(b abi.Builtin, image uintptr) error {
	in := c.store.instanceAt(*at[uintptr](image + abi.ImageContext))
	regs := at[[5]uint64](image + abi.ImageGeneral)
	arg := func(i int) uint32 { return uint32(regs[i]) }
	var err error
	switch b {
	case abi.MemoryGrow:
		regs[0] = grown(in.memory.Grow(uint64(arg(0))))
	case abi.MemoryInit:
		err = in.initMemory(c.ctx, arg(3), arg(0), arg(1), arg(2))
	case abi.DataDrop:
		in.droppedData[arg(0)] = true
	case abi.TableGrow:
		regs[0] = grown(in.tables[arg(2)].Grow(c.ctx, uint64(arg(1)), regs[0]))
	case abi.TableFill:
		err = in.tables[arg(3)].fill(c.ctx, arg(0), regs[1], arg(2))
	case abi.TableCopy:
		err = in.tables[arg(3)].copyFrom(c.ctx, in.tables[arg(4)], arg(0), arg(1), arg(2))
	case abi.TableInit:
		err = in.initTable(c.ctx, in.tables[arg(4)], arg(3), arg(0), arg(1), arg(2))
	case abi.ElemDrop:
		in.droppedElems[arg(0)] = true
	case abi.TierUp:
		regs[0] = uint64(in.module.supplier.TierUp(arg(0), arg(1)))
	}
	if trap, ok := err.(*Trap); ok {
		exit := at[frameRecord](c.sp)
		trap.trace(position{pc: exit.returnPC, fp: exit.caller})
	}
	return err
}

// grown returns the result of a grow instruction.
func grown(former uint64, err error) uint64 {
	if err != nil {
		return 1<<32 - 1
	}
	return former
}

// part returns count elements of s from start, if it has them.
func part[T any](s []T, start, count uint32) ([]T, bool) {
	end := uint64(start) + uint64(count)
	if end > uint64(len(s)) {
		return nil, false
	}
	return s[start:end], true
}

func (in *Instance) initMemory(ctx context.Context, segment, to, from, count uint32) error {
	var data []byte
	if !in.droppedData[segment] {
		data = in.module.DataBytes(segment)
	}
	src, hasSrc := part(data, from, count)
	dst, hasDst := part(in.memory.Bytes(), to, count)
	if !hasSrc || !hasDst {
		return &Trap{Kind: abi.TrapMemoryBounds}
	}
	return move(ctx, dst, src, false)
}

// initTable evaluates the segment's expressions, whose values never change.
func (in *Instance) initTable(ctx context.Context, t *Table, segment, to, from, count uint32) error {
	exprs := in.module.Elems[segment].Init
	if in.droppedElems[segment] {
		exprs = nil
	}
	src, hasSrc := part(exprs, from, count)
	dst, hasDst := part(t.elems, to, count)
	if !hasSrc || !hasDst {
		return &Trap{Kind: abi.TrapTableBounds}
	}
	return inChunks(ctx, len(dst), func(start, end int) {
		for i := start; i < end; i++ {
			dst[i] = in.evaluate(src[i])[0]
		}
	})
}

func (t *Table) fill(ctx context.Context, to uint32, ref uint64, count uint32) error {
	dst, ok := part(t.elems, to, count)
	if !ok {
		return &Trap{Kind: abi.TrapTableBounds}
	}
	return fill(ctx, dst, ref)
}

func (t *Table) copyFrom(ctx context.Context, other *Table, to, from, count uint32) error {
	src, hasSrc := part(other.elems, from, count)
	dst, hasDst := part(t.elems, to, count)
	if !hasSrc || !hasDst {
		return &Trap{Kind: abi.TrapTableBounds}
	}
	return move(ctx, dst, src, to > from)
}

// inChunks has work do count items a few at a time, because Go cannot preempt a
// copy, and stops early if ctx ends.
func inChunks(ctx context.Context, count int, work func(start, end int)) error {
	const chunk = 256 << 10
	for start := 0; ; start += chunk {
		if work(start, min(start+chunk, count)); start+chunk >= count {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// move copies between slices of one length; backward suits a dst that starts inside src.
func move[T any](ctx context.Context, dst, src []T, backward bool) error {
	return inChunks(ctx, len(dst), func(start, end int) {
		if backward {
			start, end = len(dst)-end, len(dst)-start
		}
		copy(dst[start:end], src[start:end])
	})
}

func fill(ctx context.Context, dst []uint64, ref uint64) error {
	return inChunks(ctx, len(dst), func(start, end int) {
		for i := range dst[start:end] {
			dst[start+i] = ref
		}
	})
}
