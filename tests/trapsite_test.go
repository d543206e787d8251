package tests

import (
	"errors"
	"fmt"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm"
)

// The baseline notes a position only where it may be needed, and the optimizer fuses
// loads into operations. Both depend on the machine.
func TestRuntimeStackTracesPlaceEveryNumericTrap(t *testing.T) {
	interpreter := newSandbox(t, wasmjit.TierInterpreter)
	inSandboxes(t, func(s sandbox) {
		for op := range wasm.Op(wasm.NumOps) {
			info := op.Info()
			operands := map[wasm.Class]string{wasm.ClassUnary: "(%[1]s.store (i32.const 8) (%[1]s.const nan)) (%[1]s.load offset=8 (local.get 0))", wasm.ClassBinary: "%[1]s.const 1 (%[1]s.load (local.get 0))"}[info.Class]
			if !info.Traps || operands == "" {
				continue
			}
			source := fmt.Sprintf(`(memory 1) (func (export "f") (param i32) (result i32) (drop (i32.load (local.get 0))) %s %s drop i32.const 0)`,
				fmt.Sprintf(operands, info.In[0]), op)
			trace := func(s sandbox) string {
				trap, ok := errors.AsType[*wasmjit.Trap](errorOf(i32Func(s.load(source, nil), "f")(s.Context(), 0)))
				if !ok {
					s.Fatalf("%s did not trap", op)
				}
				return op.String() + ": " + trap.StackTrace()
			}
			s.equal(trace(s), trace(interpreter))
		}
	})
}
