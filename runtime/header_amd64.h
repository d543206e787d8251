// HEADER turns an address in a guest stack into that of the stack's header.
#define HEADER(r) \
	ORQ  $(const_slotSize-1), r \
	SUBQ $(const_headerSize-1), r
