package wasm_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm"
	"github.com/wasmjit/wasmjit/wasm/text"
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

// load decodes and validates a module.
func load(b []byte) (*wasm.Module, wasm.Features, error) {
	m, err := wasm.Decode(b)
	if err != nil {
		return nil, 0, err
	}
	features, err := wasm.Validate(m)
	return m, features, err
}

func assemble(t testing.TB, source string) []byte {
	t.Helper()
	b, err := text.Parse([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// The functions below spell out binaries that the text format cannot, or only slowly.

func module(sections ...string) []byte {
	return []byte(wasm.Magic + "\x01\x00\x00\x00" + strings.Join(sections, ""))
}

func leb(n int) string                   { return string(binary.AppendUvarint(nil, uint64(n))) }
func sized(s string) string              { return leb(len(s)) + s }
func vector(items ...string) string      { return leb(len(items)) + strings.Join(items, "") }
func repeated(n int, item string) string { return leb(n) + strings.Repeat(item, n) }

func section(id byte, contents string) string { return string([]byte{id}) + sized(contents) }

// withBody returns a module whose one function has type 0, which is [] -> [].
func withBody(body string, moreTypes ...string) []byte {
	types := slices.Insert(moreTypes, 0, "\x60\x00\x00")
	return module(section(1, vector(types...)), section(3, vector("\x00")), section(10, vector(sized(body))))
}
