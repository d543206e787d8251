package wasm

// plainAccess returns the immediate of an access of size bytes, with the alignment in its
// low byte, if it takes two bytes and is valid for a 32-bit memory 0. Otherwise it returns -1.
func (r *Reader) plainAccess(size uint8) int {
	if p := uint(r.pos); p < uint(len(r.b)) && p+1 < uint(len(r.b)) && r.memory32 {
		if imm := int(r.b[p]) | int(r.b[p+1])<<8; imm&0x80f8 == 0 && uint32(size)>>(imm&7) != 0 {
			return imm
		}
	}
	return -1
}

func plainMemArg(imm int) MemArg { return MemArg{Offset: uint64(imm >> 8), Align: uint8(imm)} }

// access reads the immediate of any access, and returns the address's type.
func (r *Reader) access(info *Info) (MemArg, ValType) {
	if p := r.pos; r.memory32 && p < len(r.b) && info.Size>>r.b[p] != 0 {
		r.pos++
		if offset, size := r.word(); size <= 8 && offset>>32 == 0 {
			r.pos += size
			return MemArg{Offset: offset, Align: r.b[p]}, I32
		}
		r.pos = p
	}
	arg := r.memArg()
	r.checkIndex(arg.Memory, len(r.m.Memories), "memory")
	address := r.m.Memories[arg.Memory].AddressType()
	if info.Size>>arg.Align == 0 {
		r.invalid("alignment must not be larger than natural in %s: expected at most %d, found %d",
			info.Name, info.Size, uint64(1)<<arg.Align)
	}
	if address == I32 && arg.Offset>>32 != 0 {
		r.invalid("offset out of range in %s: expected at most 32 bits, found %#x", info.Name, arg.Offset)
	}
	return arg, address
}

// Load reads an instruction of ClassLoad.
func (r *Reader) Load(op Op) MemArg {
	info, top := op.Info(), &r.stack[len(r.stack)-1]
	if imm := r.plainAccess(info.Size); imm >= 0 && *top == I32 {
		*top = ValType(info.Out)
		r.pos += 2
		return plainMemArg(imm)
	}
	arg, address := r.access(info)
	r.replace(address, ValType(info.Out))
	return arg
}

// Store reads an instruction of ClassStore.
func (r *Reader) Store(op Op) MemArg {
	info, top := op.Info(), (*[2]ValType)(r.stack[len(r.stack)-2:])
	if imm := r.plainAccess(info.Size); imm >= 0 && top[0] == I32 && top[1] == ValType(info.In[1]) {
		r.stack = r.stack[:len(r.stack)-2]
		r.pos += 2
		return plainMemArg(imm)
	}
	arg, address := r.access(info)
	r.pop(ValType(info.In[1]))
	r.pop(address)
	return arg
}

// LoadLane reads an instruction of ClassLoadLane and also returns the lane.
func (r *Reader) LoadLane(op Op) (MemArg, uint8) {
	info := op.Info()
	arg, address := r.access(info)
	lane := r.checkLane(r.byte(), info.Lanes)
	r.apply(info, address)
	return arg, lane
}

// StoreLane reads an instruction of ClassStoreLane and also returns the lane.
func (r *Reader) StoreLane(op Op) (MemArg, uint8) { return r.LoadLane(op) }

// Atomic reads an instruction of ClassAtomic.
func (r *Reader) Atomic(op Op) MemArg {
	info := op.Info()
	arg, address := r.access(info)
	if 1<<arg.Align != info.Size {
		r.invalid("atomic alignment must be natural in %s: expected %d, found %d", op, info.Size, 1<<arg.Align)
	}
	r.apply(info, address)
	return arg
}

// AtomicFence reads an atomic.fence.
func (r *Reader) AtomicFence() { r.byteUpTo(0, "fence ordering") }

// memory reads a memory's index, and also returns the type of its addresses.
func (r *Reader) memory() (uint32, ValType) {
	i := r.index(len(r.m.Memories), "memory")
	return i, r.m.Memories[i].AddressType()
}

func (r *Reader) checkData(index uint32) uint32 {
	if !r.m.HasDataCount {
		fail(Malformed, r.at, "data count section required by %s", r.current())
	}
	r.checkIndex(index, len(r.m.Datas), "data segment")
	return index
}

// MemorySize reads a memory.size and returns the memory.
func (r *Reader) MemorySize() uint32 {
	i, address := r.memory()
	r.push(address)
	return i
}

// MemoryGrow reads a memory.grow and returns the memory.
func (r *Reader) MemoryGrow() uint32 {
	i, address := r.memory()
	r.replace(address, address)
	return i
}

// MemoryFill reads a memory.fill and returns the memory.
func (r *Reader) MemoryFill() uint32 {
	i, address := r.memory()
	r.pop3(address, I32, address)
	return i
}

// MemoryCopy reads a memory.copy.
func (r *Reader) MemoryCopy() (dst, src uint32) {
	dst, to := r.memory()
	src, from := r.memory()
	r.popCopy(to, from)
	return dst, src
}

// popCopy removes two addresses and a length, which has the narrower type.
func (r *Reader) popCopy(to, from ValType) { r.pop3(to, from, min(to, from)) }

// MemoryInit reads a memory.init.
func (r *Reader) MemoryInit() (data, memory uint32) {
	data = r.u32()
	memory, address := r.memory()
	r.checkData(data)
	r.pop3(address, I32, I32)
	return data, memory
}

// DataDrop reads a data.drop and returns the segment.
func (r *Reader) DataDrop() uint32 { return r.checkData(r.u32()) }

func (r *Reader) table() (uint32, *Table) {
	i := r.index(len(r.m.Tables), "table")
	return i, &r.m.Tables[i]
}

func (r *Reader) typeOfElem(index uint32) ValType {
	r.checkIndex(index, len(r.m.Elems), "elem segment")
	return r.m.Elems[index].Type
}

// TableGet reads a table.get and returns the table.
func (r *Reader) TableGet() uint32 {
	i, t := r.table()
	r.replace(t.AddressType(), t.Elem)
	return i
}

// TableSet reads a table.set and returns the table.
func (r *Reader) TableSet() uint32 {
	i, t := r.table()
	r.pop(t.Elem)
	r.pop(t.AddressType())
	return i
}

// TableSize reads a table.size and returns the table.
func (r *Reader) TableSize() uint32 {
	i, t := r.table()
	r.push(t.AddressType())
	return i
}

// TableGrow reads a table.grow and returns the table.
func (r *Reader) TableGrow() uint32 {
	i, t := r.table()
	r.pop(t.AddressType())
	r.replace(t.Elem, t.AddressType())
	return i
}

// TableFill reads a table.fill and returns the table.
func (r *Reader) TableFill() uint32 {
	i, t := r.table()
	r.pop3(t.AddressType(), t.Elem, t.AddressType())
	return i
}

// TableCopy reads a table.copy.
func (r *Reader) TableCopy() (dst, src uint32) {
	dst, to := r.table()
	src, from := r.table()
	r.checkSubtype(from.Elem, to.Elem)
	r.popCopy(to.AddressType(), from.AddressType())
	return dst, src
}

// TableInit reads a table.init.
func (r *Reader) TableInit() (elem, table uint32) {
	elem = r.u32()
	table, t := r.table()
	r.checkSubtype(r.typeOfElem(elem), t.Elem)
	r.pop3(t.AddressType(), I32, I32)
	return elem, table
}

// ElemDrop reads an elem.drop and returns the segment.
func (r *Reader) ElemDrop() uint32 { return r.index(len(r.m.Elems), "elem segment") }
