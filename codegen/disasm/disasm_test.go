package disasm

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/compiler/baseline"
	"github.com/wasmjit/wasmjit/compiler/opt"
	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/tests/wasmgen"
	"github.com/wasmjit/wasmjit/wasm"
	"github.com/wasmjit/wasmjit/wasm/text"
)

func unhex(t *testing.T, digits string) []byte {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestSymbolsAndData(t *testing.T) {
	code := unhex(t, "ff1500000000 832d0000000001 c5fa58050b000000 4c8d1d0c000000 75e8 06 c3"+
		"0000803f cccccccc e5ffffffffffffff f6ffffffffffffff")
	want := []string{
		"0 call helper", "6 sub dword [counter], 1", "d vaddss xmm0, xmm0, dword [rel 0x20]", "15 lea r11, [rel 0x28]",
		"1c jne 0x6", "1e .byte 0x6", "1f ret", "20 .quad 0xcccccccc3f800000", "28 .case 0xd", "30 .case 0x1e",
	}
	var got []string
	for _, in := range Func(code, 32, map[uint32]string{0: "helper", 6: "counter"}) {
		got = append(got, fmt.Sprintf("%x %s", in.Offset, in))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestPrefixesAtomicsAndFusedArithmetic(t *testing.T) {
	checkWithObjdump(t, unhex(t, "67e800000000 2ee900000000 2eff2500000000 2e41ffe3 41870407 41860c07 6641870407"+
		"f0410fc10407 f0490fb10c07 f066410fc10407 f0410fb03407 c4e271b8c2 c4e2f1b8c2 c4e271bc4508 c4e2f1bcc2 c5f877 0faef0 c3"))
}

func TestStubs(t *testing.T) {
	batch, _ := target.Stubs(0x1234567890)
	checkWithObjdump(t, batch.Code)
}

func TestGeneratedModules(t *testing.T) {
	var code []byte
	for seed := uint64(1000); seed < 1010; seed++ {
		code = appendCode(code, wasmgen.Generate(seed, wasmgen.Size(seed)).Bytes)
	}
	checkWithObjdump(t, code)
}

func TestSuite(t *testing.T) {
	scripts, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "*.wast"))
	proposals, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "proposals", "*", "*.wast"))
	var code []byte
	for _, path := range append(scripts, proposals...) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		commands, _ := text.ParseScript(source)
		for _, c := range commands {
			if m, ok := c.(*text.Module); ok {
				code = appendCode(code, m.Binary)
			}
		}
	}
	checkWithObjdump(t, code)
}

// appendCode adds the instructions that both tiers make of each function that they accept.
func appendCode(code, binary []byte) []byte {
	decoded, err := wasm.Decode(binary)
	if err != nil {
		return code
	}
	m, masm := codegen.NewModule(decoded, &target.Convention), new(target.Masm)
	m.TailCalls = true
	quick := baseline.New(m, masm)
	quick.Counting = true
	for _, compile := range []func(uint32) error{quick.Compile, opt.New(m, masm).Compile} {
		for index := m.ImportedFuncs; int(index) < len(m.Funcs); index++ {
			if masm.Reset(); compile(index) == nil {
				code = append(code, masm.Batch().Code[:masm.CodeSize()]...)
			}
		}
	}
	return code
}

func checkWithObjdump(t *testing.T, code []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testenv.Tool(t, "objdump", "binutils"),
		"-Dz", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	insts, names, failed := Func(code, len(code), nil), map[string]bool{}, map[string]bool{}
	agreed, count := map[string]string{}, 0
	for line := range strings.Lines(string(out)) {
		offset, theirs, ok := strings.Cut(strings.TrimSpace(line), ":\t")
		if !ok {
			continue
		}
		if count == len(insts) || strconv.FormatUint(uint64(insts[count].Offset), 16) != offset {
			t.Fatalf("no instruction at %s: %s; the last was %s", offset, theirs, insts[max(count-1, 0)])
		}
		in := insts[count]
		count++
		ours := in.String()
		names[in.Name] = true
		if agreed[ours] == theirs || same(ours, respell(theirs)) {
			agreed[ours] = theirs
		} else if !failed[in.Name] {
			failed[in.Name] = true
			t.Errorf("at %s: got %q; objdump has %q", offset, ours, theirs)
		}
	}
	if count == 0 || count != len(insts) {
		t.Errorf("%d instructions; objdump has %d", len(insts), count)
	}
	t.Logf("%d instructions with %d names", count, len(names))
}

var (
	relative    = regexp.MustCompile(`\[rip\+\w+\](.*?) *# (\w+)`)
	absolute    = regexp.MustCompile(`ds:(0x\w+)`)
	operandless = regexp.MustCompile(`(nop|movs|stos) .*`)
	spelling    = strings.NewReplacer("xmmword ptr ", "", "ymmword ptr ", "", " ptr", "", "*1", "", "+0x0]", "]",
		"movabs", "mov", "addr32 ", "", "cs ", "", "xchg   ax,ax", "nop", "int3", "int 3", "pushf", "pushfq", "popf", "popfq")
)

// respell removes what is only objdump's manner.
func respell(s string) string {
	s = relative.ReplaceAllString(strings.ToLower(s), "[rel $2]$1")
	s = operandless.ReplaceAllString(absolute.ReplaceAllString(s, "[$1]"), "$1")
	if strings.HasPrefix(s, "rep") {
		return s + "b"
	}
	return spelling.Replace(s)
}

// same compares token by token. objdump prints a negative immediate as unsigned.
func same(ours, theirs string) bool {
	split := strings.NewReplacer(",", " , ", "[", " [ ", "]", " ] ", "+", " ", "-", " -")
	return slices.EqualFunc(strings.Fields(split.Replace(ours)), strings.Fields(split.Replace(theirs)), func(a, b string) bool {
		x, isNumber := parseNumber(a)
		y, alsoNumber := parseNumber(b)
		return a == b || isNumber && alsoNumber && (x == y || x == int64(int32(y)) && y>>32 == 0 ||
			x == int64(int16(y)) && y>>16 == 0 || x == int64(int8(y)) && y>>8 == 0)
	})
}

func parseNumber(s string) (int64, bool) {
	if n, err := strconv.ParseInt(s, 0, 64); err == nil {
		return n, true
	}
	n, err := strconv.ParseUint(s, 0, 64)
	return int64(n), err == nil
}
