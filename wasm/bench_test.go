package wasm_test

import (
	"path/filepath"
	"testing"

	"github.com/wasmjit/wasmjit/wasm"
)

func BenchmarkDecode(b *testing.B) {
	for _, path := range corpusFiles(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			bytes := readFile(b, path)
			b.ReportAllocs()
			for b.Loop() {
				mustDecode(b, bytes)
			}
		})
	}
}

func BenchmarkValidate(b *testing.B) {
	for _, path := range corpusFiles(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			m := mustDecode(b, readFile(b, path))
			size, instructions := measureCode(m)
			b.SetBytes(size)
			for b.Loop() {
				if _, err := wasm.Validate(m); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(instructions), "ns/instruction")
		})
	}
}

func measureCode(m *wasm.Module) (size, instructions int64) {
	var r wasm.Reader
	for i := m.ImportedFuncs; i < uint32(len(m.Funcs)); i++ {
		size += int64(m.Funcs[i].End - m.Funcs[i].Start)
		for r.Reset(m, i); r.Depth() > 0; r.Skip(r.Next()) {
			instructions++
		}
	}
	return size, instructions
}
