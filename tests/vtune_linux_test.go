package tests

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
)

// The build with the tag is tested in perfspew/vtune.
func TestStockBuildIsStaticAndSaysHowToGetVTune(t *testing.T) {
	command := testenv.Command(t)
	file, err := elf.Open(command)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, p := range file.Progs {
		if p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC {
			t.Errorf("the command has a %v segment", p.Type)
		}
	}
	cmd := exec.Command(command, "run", "--vtune", filepath.Join(testenv.Root(t), "examples", "mandelbrot.wat"))
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "-tags vtune") {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
}
