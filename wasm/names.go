package wasm

type names struct{}
