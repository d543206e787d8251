package debuginfo

import (
	"encoding/binary"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// must stops the test at an error: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func load(t testing.TB, path string) *wasm.Module {
	t.Helper()
	return decode(t, must(os.ReadFile(path))(t))
}

func decode(t testing.TB, binary []byte) *wasm.Module {
	t.Helper()
	return must(wasm.Decode(binary))(t)
}

func parseFile(t testing.TB, name, src string) *wasm.Module {
	t.Helper()
	return decode(t, must(text.ParseFile(name, []byte(src)))(t))
}

func write(t testing.TB, path, contents string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func libraryGuest(t testing.TB, flags ...string) string {
	t.Helper()
	return testenv.CGuest(t, "testdata/library.cpp", append(flags, "-fno-exceptions", "-lc++", "-lc++abi")...)
}

func optimized(t *testing.T, path string) *wasm.Module {
	t.Helper()
	output := filepath.Join(t.TempDir(), "optimized.wasm")
	must(exec.Command(testenv.Tool(t, "wasm-opt", "binaryen"), "-O2", "--all-features", path, "-o", output).Output())(t)
	return load(t, output)
}

func sized(out []byte, data string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

func withSection(module []byte, name string, data []byte) []byte {
	return sized(append(module[:len(module):len(module)], 0), string(sized(nil, name))+string(data))
}

// hideSections renames the custom sections whose names start with prefix.
func hideSections(t testing.TB, m *wasm.Module, prefix string) *wasm.Module {
	binary := []byte(string(m.Bytes))
	for _, s := range m.Customs {
		if strings.HasPrefix(s.Name, prefix) {
			binary[int(s.Offset)-len(s.Name)] = 'x'
		}
	}
	return decode(t, binary)
}

func definedFuncs(m *wasm.Module) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for index := m.ImportedFuncs; int(index) < len(m.Funcs) && yield(index); index++ {
		}
	}
}

func instructions(t testing.TB, m *wasm.Module, index uint32) iter.Seq2[uint32, *wasm.Instruction] {
	return func(yield func(uint32, *wasm.Instruction) bool) {
		_, offset, err := m.ReadLocals(index)
		if err != nil {
			t.Fatal(err)
		}
		var inst wasm.Instruction
		for offset < m.Funcs[index].End {
			next := must(m.ReadInstruction(offset, &inst))(t)
			if !yield(offset, &inst) {
				return
			}
			offset = next
		}
	}
}

func funcNamed(t testing.TB, in *Info, name string) uint32 {
	t.Helper()
	for index := range definedFuncs(in.module) {
		if in.FuncName(index) == name {
			return index
		}
	}
	t.Fatalf("no function is named %s", name)
	return 0
}

func isHarmless(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// checkAll reads every table of a module that may open no file, checks what the
// package promises of any input, and returns how many functions have lines.
func checkAll(t testing.TB, in *Info) (withLines int) {
	t.Helper()
	checked := map[Frame]bool{}
	for index := range uint32(len(in.module.Funcs)) + 1 {
		table := in.Table(index)
		if table.HasLines() {
			withLines++
		}
		offsets := []uint32{0}
		for i, r := range table.rows {
			if r.offset < table.start || r.offset >= table.end || i > 0 && r.offset <= table.rows[i-1].offset {
				t.Fatalf("function %d: row %d is out of place", index, i)
			}
			offsets = append(offsets, r.offset)
		}
		for _, offset := range offsets {
			frames := table.Frames(offset)
			if len(frames) > maxInlineDepth || frames[0] != table.At(offset) || frames[len(frames)-1].Func != in.FuncName(index) {
				t.Fatalf("function %d at %#x: frames %v", index, offset, frames)
			}
			for _, f := range frames {
				hidden := f.File == "" && f.Line == 0 || strings.HasPrefix(f.File, "/dev/null/")
				if f.Line, f.Column = 0, 0; !hidden || !checked[f] && (f.Func == "" || len(f.Func) > maxName || !isHarmless(f.Func+f.File)) {
					t.Fatalf("function %d at %#x: frame %#v", index, offset, f)
				}
				checked[f] = true
			}
		}
	}
	return withLines
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
