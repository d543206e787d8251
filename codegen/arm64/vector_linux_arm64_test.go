package arm64

import (
	"testing"

	"github.com/wasmjit/wasmjit/codegen/internal/masmtest"
)

func TestLanes(t *testing.T) { newMachine(t).CheckLanes() }

func TestShuffles(t *testing.T) {
	var classes [][]byte
	for _, class := range shuffleClasses {
		classes = append(classes, class.lanes)
	}
	newMachine(t).CheckShuffles(classes)
}

func TestVectorConstants(t *testing.T) {
	m := newMachine(t)
	for _, half := range vectorImmediates() {
		// A near miss of an immediate must not be taken for it.
		for _, v := range []masmtest.Value{{half, half}, {half, 0}, {0, half}, {half ^ 1<<m.Rand.IntN(64), half}, {half ^ 0x100000001<<m.Rand.IntN(32)}} {
			m.Once(V3.Set(), func() { m.loadVector(V3, v.Bytes()) })
			if m.Regs[V3] != v {
				t.Fatalf("got %x, want %x", m.Regs[V3], v)
			}
		}
	}
}
