package tests

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/wasmjit/wasmjit/internal/testenv"
)

const isolatedVariable = "WASMJIT_TEST_ISOLATED"

// isolatedOutput runs test in a child process with the added environment.
func isolatedOutput(t *testing.T, test func(), env ...string) (string, error) {
	if os.Getenv(isolatedVariable) == t.Name() {
		test()
		t.SkipNow() // the parent judges the outcome
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.Self(t), "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	// glibc would reserve 64 MiB for each new thread, out of the addresses that some tests ration.
	cmd.Env = append(append(os.Environ(), env...), isolatedVariable+"="+t.Name(), "MALLOC_ARENA_MAX=1")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func isolated(t *testing.T, test func(), env ...string) {
	if output, err := isolatedOutput(t, test, env...); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
