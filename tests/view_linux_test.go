//go:build amd64 || arm64

package tests

import (
	"context"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasi"
)

// growingWriter has its guest grow the memory before it looks at what it was given.
type growingWriter struct {
	grow    func()
	written []byte
}

func (w *growingWriter) Write(p []byte) (int, error) {
	w.grow()
	w.written = append(w.written, p...)
	return len(p), nil
}

func TestAMemoryStaysPutWhileWASIUsesIt(t *testing.T) {
	isolated(t, func() {
		limitAddresses(t, 1<<30)
		s, out := newSandbox(t, wasmjit.TierAuto), new(growingWriter)
		system := succeeded(wasi.New(wasi.Config{Stdout: out}))
		defer system.Close()
		in := s.load(`(import "host" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		  (memory 1) (data (i32.const 0) "\10\00\00\00\03\00\00\00\13\00\00\00\02\00\00\00hello")
		  (func (export "print") (param i32) (result i32)
		    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 2) (i32.const 32))) (i32.load (i32.const 32)))`+growingGuest, system)
		var answers []int32
		out.grow = func() {
			pages := []int32{1, 100}[len(answers)] // the first fits where the memory is
			answers = append(answers, succeeded(i32Func(in, "grow")(context.Background(), pages)))
		}
		s.equal(succeeded(i32Func(in, "print")(s.Context(), 0)), int32(5))
		s.equal(string(out.written), "hello")
		s.equal(answers, []int32{1, -1})
		s.equal(succeeded(i32Func(in, "grow")(s.Context(), 100)), int32(2))
	})
}
