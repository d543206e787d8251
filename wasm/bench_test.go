package wasm_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm"
)

// corpusFiles returns the paths of the corpus's modules.
func corpusFiles(t testing.TB) []string {
	paths, err := filepath.Glob(filepath.Join(testenv.Corpus(t), "*.wasm"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no modules in the corpus (%v)", err)
	}
	return paths
}

func readFile(t testing.TB, path string) []byte {
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func mustDecode(t testing.TB, b []byte) *wasm.Module {
	t.Helper()
	m, err := wasm.Decode(b)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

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
