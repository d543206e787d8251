package opt

import "github.com/wasmjit/wasmjit/wasm"

// Reader returns the reader of the bodies, whose Interrupt can stop Compile.
func (c *Compiler) Reader() *wasm.Reader { return &c.translator.Reader }
