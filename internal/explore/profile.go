package explore

// Profile holds the samples that fell in the code of guest functions.
type Profile struct {
	total int // wherever they fell
	code  []*sampledCode
}

type sampledCode struct {
	Version
	size    uint32
	samples map[uint32]int // by offset in the code
	total   int
}
