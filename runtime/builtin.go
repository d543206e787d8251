package runtime

import (
	"context"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// builtin carries out an instruction whose operands are in the image of a host exit.
func (c *Caller) builtin(b abi.Builtin, image uintptr) error {
	if b == abi.Stop {
		return stopped(leftAt(c.sp))
	}
	err := c.carryOut(b, c.store.instanceAt(*at[uintptr](image + abi.ImageContext)), at[[5]uint64](image+abi.ImageGeneral))
	if trap, ok := err.(*Trap); ok {
		trap.trace(leftAt(c.sp))
	}
	return err
}

// carryOut leaves any result in place of the first operand.
func (c *Caller) carryOut(b abi.Builtin, in *Instance, regs *[5]uint64) (err error) {
	ctx, s := c.ctx, c.store
	a, result := *regs, &regs[0]
	switch b {
	case abi.Allocate:
		*result, err = in.allocate(uint32(a[1]), uint32(a[0]))
	case abi.Throw:
		err = c.throw(a[0])
	case abi.MemoryCopyAny:
		err = copyPart(ctx, in.memories[a[3]].bytes(), in.memories[a[4]].bytes(), a[0], a[1], a[2], abi.TrapMemoryBounds)
	case abi.MemoryFillAny:
		err = fillPart(ctx, in.memories[a[3]].bytes(), a[0], a[2], byte(a[1]), abi.TrapMemoryBounds)
	case abi.MemoryGrow:
		m := in.memories[a[1]]
		*result = grown(m.limits)(m.Grow(a[0]))
	case abi.MemoryInit:
		err = copyPart(ctx, in.memories[a[4]].bytes(), in.data(uint32(a[3])), a[0], a[1], a[2], abi.TrapMemoryBounds)
	case abi.DataDrop:
		in.droppedData[a[0]] = true
	case abi.Wait:
		*result, err = in.memories[a[4]].wait(ctx, a[0], a[3], a[1], int64(a[2]))
	case abi.Notify:
		*result, err = in.memories[a[2]].notify(a[0], a[1])
	case abi.TableGrow:
		t := in.tables[a[2]]
		*result = grown(t.limits)(t.Grow(ctx, a[1], a[0]))
	case abi.TableFill:
		err = fillPart(ctx, in.tables[a[3]].elems, a[0], a[2], a[1], abi.TrapTableBounds)
	case abi.TableCopy:
		err = copyPart(ctx, in.tables[a[3]].elems, in.tables[a[4]].elems, a[0], a[1], a[2], abi.TrapTableBounds)
	case abi.TableInit:
		err = in.initTable(ctx, in.tables[a[4]], uint32(a[3]), a[0], a[1], a[2])
	case abi.ElemDrop:
		in.dropElems(uint32(a[0]))
	case abi.ArrayNewData, abi.ArrayNewElem:
		*result, err = in.newArray(ctx, b == abi.ArrayNewData, a[0], a[1], uint32(a[2]), uint32(a[3]))
	case abi.ArrayFill:
		err = s.fillArray(ctx, a[0], a[1], a[3], [2]uint64{a[2], a[4]})
	case abi.ArrayCopy:
		err = s.copyArray(ctx, a[0], a[1], a[2], a[3], a[4])
	case abi.ArrayInitData, abi.ArrayInitElem:
		err = in.initArray(ctx, b == abi.ArrayInitData, a[0], a[1], a[2], a[3], uint32(a[4]))
	case abi.Poll:
		c.sampleAtPoll()
		err = s.poll()
	case abi.TierUp:
		*result = uint64(in.module.supplier.TierUp(uint32(a[0]), uint32(a[1])))
	}
	return err
}

// leftAt returns the position of a guest whose last frame record on the way to Go is at sp.
func leftAt(sp uintptr) position {
	exit := at[frameRecord](sp)
	return position{pc: exit.returnPC, fp: exit.caller}
}

// grown returns the function that makes the result of a grow instruction.
func grown(l wasm.Limits) func(former uint64, err error) uint64 {
	return func(former uint64, err error) uint64 {
		if err != nil {
			return meaningfulBits(l.AddressType().Kind())
		}
		return former
	}
}

// within reports whether count items from start lie among the first size.
func within(start, count, size uint64) bool { return count <= size && start <= size-count }

func copyPart[T any](ctx context.Context, dst, src []T, to, from, count uint64, outOfBounds abi.Trap) error {
	if !within(to, count, uint64(len(dst))) || !within(from, count, uint64(len(src))) {
		return &Trap{Kind: outOfBounds}
	}
	return move(ctx, dst[to:][:count], src[from:][:count], to > from)
}

func fillPart[T any](ctx context.Context, dst []T, to, count uint64, value T, outOfBounds abi.Trap) error {
	if !within(to, count, uint64(len(dst))) {
		return &Trap{Kind: outOfBounds}
	}
	return repeat(ctx, dst[to:][:count], []T{value})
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

// repeat fills dst with a pattern whose length is a power of two.
func repeat[T any](ctx context.Context, dst, pattern []T) error {
	return inChunks(ctx, len(dst), func(start, end int) {
		part := dst[start:end]
		for n := copy(part, pattern); n < len(part); {
			n += copy(part[n:], part[:n])
		}
	})
}
