package runtime

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Conversions between addresses and pointers. An address is either outside Go's
// memory or in a heap object that a Store keeps alive; chain.go has the exceptions.

func at[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

func bytesAt(addr, size uintptr) []byte { return sliceAt[byte](addr, int(size)) }

func addressOfElems[T any](s []T) uintptr { return addressOf(unsafe.SliceData(s)) }

// Scalar is a number of 4 or 8 bytes, or nothing.
type Scalar interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64 | ~struct{}
}

// Bits returns the bits of v, zero-extended.
func Bits[T Scalar](v T) uint64 {
	switch unsafe.Sizeof(v) {
	case 4:
		return uint64(*(*uint32)(unsafe.Pointer(&v)))
	case 8:
		return *(*uint64)(unsafe.Pointer(&v))
	}
	return 0
}

// FromBits is the inverse of Bits.
func FromBits[T Scalar](bits uint64) T { return lowPart[T](unsafe.Pointer(&bits)) }

func lowPart[T Scalar](word unsafe.Pointer) (v T) {
	if cpu.IsBigEndian && unsafe.Sizeof(v) == 4 {
		word = unsafe.Add(word, 4)
	}
	return *(*T)(word)
}

// Arg returns the argument at one of a typed host function's Places.
func Arg[T Scalar](slots []uint64, place uint8) T {
	return lowPart[T](unsafe.Add(unsafe.Pointer(unsafe.SliceData(slots)), place))
}

// SetResult puts v at one of a typed host function's Places, unless v is nothing.
func SetResult[T Scalar](slots []uint64, place uint8, v T) {
	if unsafe.Sizeof(v) != 0 {
		*(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(slots)), place)) = Bits(v)
	}
}

// SetArg puts v at one of a Direct's Places.
func SetArg[T Scalar](r *Registers, place uint8, v T) {
	*(*uint64)(unsafe.Add(unsafe.Pointer(r), place)) = Bits(v)
}

func sliceAt[T any](addr uintptr, n int) []T { return unsafe.Slice(at[T](addr), n) }

func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}
