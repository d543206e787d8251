// HEADER sets r to the address of the header of the guest stack in which in lies.
#define HEADER(in, r) \
	ORR $(const_slotSize-1), in, r \
	SUB $(const_headerSize-1), r
