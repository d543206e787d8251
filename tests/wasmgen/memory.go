package wasmgen

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/wasmjit/wasmjit/wasm"
)

// Memory begins with a region of initial data for each type. Pointers aim at a
// few bytes around hotBase, so that accesses often overlap.
const (
	regionSize = 128
	hotBase    = 64
	maxPages   = 3
)

// The data segments.
const (
	initialData = iota
	keptData
	droppedData // by data.drop, at any time
	numDatas

	passiveDataSize = 64
)

func (g *generator) declareData() {
	var data []byte
	for _, t := range valueTypes[:numPlainTypes] {
		for end := len(data) + regionSize; len(data) < end; {
			for _, slot := range g.slotsOf(t) {
				data = binary.LittleEndian.AppendUint64(data, slot)[:len(data)+width(t)/8]
			}
		}
	}
	g.datas = [...][]byte{initialData: data, keptData: data[regionSize:][:passiveDataSize], droppedData: data[:passiveDataSize]}
}

// dataAddress returns where an initial value of type t lies.
func (g *generator) dataAddress(t wasm.ValType) int {
	size := int(opNamed(t, "load").Info().Size)
	return int(t-wasm.I32)*regionSize + size*g.IntN(regionSize/size)
}

// aim pops any i32 and makes a pointer of it.
func (f *function) aim(pointer *local) {
	f.apply(wasm.I32And, oneOf(f.random, 4, 12, 24, 15))
	f.apply(wasm.I32Add, hotBase)
	f.set(pointer)
}

func (f *function) movePointer(wasm.ValType) bool {
	if f.pointers == nil {
		return false
	}
	p := pick(f.random, f.pointers)
	if f.oneIn(2) {
		f.get(p)
		f.apply(wasm.I32Add, 4)
	} else {
		f.value(wasm.I32)
	}
	f.aim(p)
	return true
}

func (f *function) pointer() {
	if f.pointers == nil || f.oneIn(5) {
		f.i32(hotBase + 4*f.IntN(4))
	} else {
		f.get(pick(f.random, f.pointers))
	}
}

// nearbyOffset returns one of a few offsets, most of them aligned.
func (f *function) nearbyOffset() uint32 {
	return uint32(oneOf(f.random, 0, 0, 4, 8, 16, f.IntN(20)))
}

// addressIdioms stay within the first page. Some wrap around on the way, and so
// must not become address modes; some carry junk in the upper half of a register.
var addressIdioms = [...]string{
	"x 63|255|1020|32767 and",
	"x 15|63 and 1|2|3|4 shl",
	"x 15 and 1|2|3 shl 64|4096 add",
	"x 24|26 shr_u",
	"x -64 or 128 add",
	"x -16 or 1|2|3 shl 192 add",
	"x 31 and -2147483648 add -2147483584 add",
	"x 31 and 1073741824 or 2|3 shl",
	"x 31 and -16 add 80 add",
	"128 x 63 and sub",
	"i64.x i64.-4294967169 i64.and wrap_i64",
	"x 63 and i64.extend_i32_u i64.8|i64.4294967304 i64.add wrap_i64",
	"load8_u",
	"64 80 ? select",
}

// address pushes an address for op and returns the offset to go with it.
func (f *function) address(op wasm.Op) uint32 {
	size := int(op.Info().Size)
	if f.hazard() && f.oneIn(2) {
		return f.wildAddress(size)
	}
	switch n := f.IntN(16); {
	case n < 5:
		f.pointer()
	case n < 7:
		f.pointer()
		f.apply(oneOf(f.random, wasm.I32Add, wasm.I32Sub), oneOf(f.random, 4, 8, -4, -16, 1))
	case n < 8:
		f.pointer()
		f.expand(wasm.I32, "x 7 and add", "x 3|7 and 1|2|3 shl add", "x 3 and 2 shl add 8|-8 add", "x -4 or 2 shl add")
	case n < 10:
		f.i32(f.dataAddress(wasm.ValType(max(op.Info().Out, op.Info().In[1]))))
	case n < 11: // the last bytes of the first page, or of the memory
		if f.oneIn(2) {
			f.i32(0)
			return uint32(wasm.PageSize - size)
		}
		f.memoryEnd(-size)
		return 0
	case n < 12:
		f.pointer()
		return uint32(oneOf(f.random, 127, 128, f.IntN(wasm.PageSize/2)))
	default:
		f.expand(wasm.I32, addressIdioms[:]...)
	}
	return f.nearbyOffset()
}

func (f *function) memoryEnd(plus int) {
	f.emit(wasm.MemorySize, 0)
	f.apply(wasm.I32Shl, 16)
	f.apply(wasm.I32Add, plus)
}

// wildAddress is like address, for an access that is probably out of bounds.
func (f *function) wildAddress(size int) uint32 {
	switch f.IntN(4) {
	case 0:
		f.memoryEnd(f.between(-size, 0))
		return 1
	case 1:
		f.pointer()
		return oneOf[uint32](f.random, wasm.PageSize, math.MaxInt32, 1<<31, math.MaxUint32-hotBase+1, math.MaxUint32)
	case 2:
		f.i32(oneOf(f.random, -1, -size, math.MinInt32, wasm.PageSize-size+1))
	default:
		f.value(wasm.I32)
	}
	return oneOf[uint32](f.random, 0, 16, math.MaxUint32)
}

// access emits a load or store whose address is on the stack. If op takes a
// value as well, it generates one.
func (f *function) access(op wasm.Op, offset uint32) {
	if kind := op.Info().In[1]; kind != wasm.KindNone {
		f.value(wasm.ValType(kind))
	}
	f.memoryOp(op, offset)
}

func (f *function) memoryOp(op wasm.Op, offset uint32) {
	f.emit(op, uint32(f.IntN(bits.Len8(op.Info().Size))), offset)
	f.laneImmediates(op)
}

func (f *function) load(t wasm.ValType) bool {
	if t.IsRef() {
		return false
	}
	op := pick(f.random, ops().loads[t])
	f.access(op, f.address(op))
	return true
}

func (f *function) store(t wasm.ValType) bool {
	if t.IsRef() {
		return false
	}
	op := pick(f.random, ops().stores[t])
	f.access(op, f.address(op))
	return true
}

// matchingLoad returns a load of type t that mostly has the size of a store.
func (f *function) matchingLoad(t wasm.ValType, store wasm.Op) wasm.Op {
	loads := ops().loads[t]
	return loads[pickWhere(f.random, loads, func(op wasm.Op) bool {
		return op.Class() == wasm.ClassLoad && (op.Info().Size == store.Info().Size || f.oneIn(16))
	})]
}

// modifyMemory reads, changes and writes one place, or nearly the same one.
func (f *function) modifyMemory(t wasm.ValType) bool {
	if t.IsRef() {
		return false
	}
	store := pick(f.random, ops().stores[t])
	load := f.matchingLoad(t, store)
	offset := f.address(opNamed(t, "load"))
	address := f.keep(wasm.I32)
	reversed := f.oneIn(4)
	if reversed {
		f.value(t)
	}
	f.get(address)
	f.memoryOp(load, offset)
	switch {
	case reversed:
		f.combine(t)
	case isInteger(t):
		f.expand(t, "x|c|1 add|sub|and|or|xor", "s shl|shr_u|shr_s")
	default:
		f.value(t)
		f.combine(t)
	}
	if v := f.writable(t); v != nil && f.oneIn(4) {
		f.tee(v)
	}
	if f.oneIn(10) {
		offset /= 2
	}
	f.memoryOp(store, offset)
	f.release(address)
	return true
}

// overlappingAccesses tempts a compiler to reuse a loaded or stored value, or to
// remove a store, across something that forbids it.
func (f *function) overlappingAccesses(t wasm.ValType) bool {
	if t.IsRef() {
		return false
	}
	f.pointer()
	address := f.pop(wasm.I32)
	store, offset := pick(f.random, ops().stores[t]), f.nearbyOffset()
	var loaded []wasm.ValType
	for range f.between(3, 6) {
		if f.oneIn(4) {
			if u := pick(f.random, f.palette); !u.IsRef() {
				t, store = u, pick(f.random, ops().stores[u])
			}
		}
		at := oneOf(f.random, offset, offset, offset+uint32(f.IntN(8)), f.nearbyOffset())
		if f.oneIn(6) {
			f.pointer()
		} else {
			f.get(address)
		}
		if f.oneIn(2) {
			f.access(store, at)
		} else {
			f.memoryOp(f.matchingLoad(t, store), at)
			loaded = append(loaded, t)
		}
		if f.oneIn(6) {
			f.someStatements(1)
		}
	}
	f.sink(loaded...)
	f.release(address)
	return true
}

// length pushes a constant or variable count up to limit, a power of two.
func (f *function) length(limit int) {
	switch {
	case f.hazard():
		f.expand(wasm.I32, "x", "-1|65536|196608")
	case f.oneIn(2):
		f.i32(min(oneOf(f.random, f.IntN(18), f.IntN(70), 1<<f.IntN(8), f.IntN(limit+1)), limit))
	default:
		f.value(wasm.I32)
		f.apply(wasm.I32And, min(oneOf(f.random, 8, 64, limit), limit)-1)
	}
}

func (f *function) bulkAddress() {
	switch {
	case f.hazard():
		f.memoryEnd(f.between(-8, 1))
	case f.oneIn(2):
		f.pointer()
		f.apply(wasm.I32Add, f.between(-20, 40))
	default:
		f.expand(wasm.I32, addressIdioms[:]...)
	}
}

func (f *function) bulkMemory(wasm.ValType) bool {
	if f.oneIn(12) {
		f.emit(wasm.DataDrop, droppedData)
		return true
	}
	f.bulkAddress()
	switch f.IntN(6) {
	case 0:
		f.length(passiveDataSize / 2)
		f.length(passiveDataSize / 2)
		segment := uint32(keptData)
		if f.hazard() {
			segment = droppedData // not initialData: wazero 1.12 fails to drop an active segment
		}
		f.emit(wasm.MemoryInit, segment, 0)
	case 1, 2:
		f.expand(wasm.I32, "x|c|0")
		f.length(oneOf(f.random, 32, 32, 256))
		f.emit(wasm.MemoryFill, 0)
	default:
		f.bulkAddress()
		f.length(oneOf(f.random, 64, 256, 8192))
		f.emit(wasm.MemoryCopy, 0, 0)
	}
	return true
}

// sizeValue asks for the size of the memory, or grows it.
func (f *function) sizeValue(t wasm.ValType) bool {
	if t != wasm.I32 {
		return false
	}
	if f.oneIn(2) {
		f.emit(wasm.MemorySize, 0)
	} else {
		f.expand(t, "0|1|1|-1|65536", "x 1 and")
		f.emit(wasm.MemoryGrow, 0)
	}
	return true
}
