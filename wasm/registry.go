package wasm

// TypeID identifies a type up to equivalence. It is never zero.
type TypeID uint32
