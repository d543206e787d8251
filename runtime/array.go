package runtime

import (
	"context"

	"github.com/wasmjit/wasmjit/codegen/abi"
)

// array is a view of an array's elements, which holds until something is allocated. It
// has four words, so that Go keeps it in registers.
type array struct {
	ref         uint64
	shape       *abi.Object
	start, size uintptr
}

// arrayPart returns count elements of an array from start.
func arrayPart(ref, start, count uint64) (array, error) {
	if ref == 0 {
		return array{}, &Trap{Kind: abi.TrapNull}
	}
	if start+count > uint64(*lengthOf(ref)) {
		return array{}, &Trap{Kind: abi.TrapArrayBounds}
	}
	shape := shapeOf(ref)
	return array{ref, shape, uintptr(ref + abi.ArrayElems + start<<shape.Shift), uintptr(count << shape.Shift)}, nil
}

func (a array) bytes() []byte  { return bytesAt(a.start, a.size) }
func (a array) refs() []uint64 { return sliceAt[uint64](a.start, int(a.size/8)) }

// written must follow any write to the view, even one that was cut short.
func (s *Store) written(a array) {
	if a.shape.RefElems {
		s.heap.logFields(a.ref, a.refs())
	}
}

func (s *Store) fillArray(ctx context.Context, ref, to, count uint64, value [2]uint64) error {
	dst, err := arrayPart(ref, to, count)
	if err != nil {
		return err
	}
	err = repeat(ctx, dst.bytes(), lowBytes(value[:], dst.shape.Shift))
	s.written(dst)
	return err
}

func (s *Store) copyArray(ctx context.Context, dstRef, to, srcRef, from, count uint64) error {
	if srcRef == 0 {
		return &Trap{Kind: abi.TrapNull}
	}
	dst, err := arrayPart(dstRef, to, count)
	if err != nil {
		return err
	}
	src, err := arrayPart(srcRef, from, count)
	if err != nil {
		return err
	}
	err = move(ctx, dst.bytes(), src.bytes(), to > from)
	s.written(dst)
	return err
}

// initArray copies from a data segment, or else from an element segment.
func (in *Instance) initArray(ctx context.Context, isData bool, ref, to, from, count uint64, segment uint32) error {
	dst, err := arrayPart(ref, to, count)
	if err != nil {
		return err
	}
	if err := in.checkSegment(isData, segment, from, count, dst.shape.Shift); err != nil {
		return err
	}
	if isData {
		defer fromLittleEndian(dst.bytes(), dst.shape.Shift)
		return move(ctx, dst.bytes(), in.data(segment)[from:][:len(dst.bytes())], false)
	}
	err = in.readElems(ctx, dst.refs(), segment, from)
	in.store.written(dst)
	return err
}

func (in *Instance) checkSegment(isData bool, segment uint32, from, count uint64, shift uint8) error {
	switch {
	case isData && !within(from, count<<shift, uint64(len(in.data(segment)))):
		return &Trap{Kind: abi.TrapMemoryBounds}
	case !isData && !within(from, count, in.elemCount(segment)):
		return &Trap{Kind: abi.TrapTableBounds}
	}
	return nil
}

// newArray is initArray for a new array.
func (in *Instance) newArray(ctx context.Context, isData bool, from, count uint64, typeIndex, segment uint32) (uint64, error) {
	if err := in.checkSegment(isData, segment, from, count, in.module.Layout.Objects[typeIndex].Shift); err != nil {
		return 0, err
	}
	ref, err := in.allocate(typeIndex, uint32(count))
	if err != nil {
		return 0, err
	}
	return ref, in.initArray(ctx, isData, ref, 0, from, count, segment)
}

func (in *Instance) allocate(typeIndex, length uint32) (uint64, error) {
	return in.store.allocate(in.module.typeIDs[typeIndex], in.module.Layout.Objects[typeIndex], length)
}
