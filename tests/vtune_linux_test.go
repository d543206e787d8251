package tests

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
)

// The build with the tag is tested in perfspew/vtune.
func TestStockBuildIsStaticAndSaysHowToGetVTune(t *testing.T) {
	file, err := elf.Open(testenv.CommandFor(t, runtime.GOOS, runtime.GOARCH))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, p := range file.Progs {
		if p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC {
			t.Errorf("the command has a %v segment", p.Type)
		}
	}
	cmd := exec.Command(testenv.Command(t), "run", "--vtune", filepath.Join(testenv.Root(t), "examples", "mandelbrot.wat"))
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "-tags vtune") {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
}
