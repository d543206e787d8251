package tests

import (
	"slices"

	"github.com/wasmjit/wasmjit"
)

// A way is one way to run a module.
type way struct {
	name string
	wasmjit.Config
}

var (
	plainWays = []way{
		{"baseline", wasmjit.Config{Tier: wasmjit.TierBaseline}},
		{"opt", wasmjit.Config{Tier: wasmjit.TierOptimized}},
		{"auto", wasmjit.Config{Tier: wasmjit.TierAuto, TierUpAfter: 2}},
		{"interp", wasmjit.Config{Tier: wasmjit.TierInterpreter}},
	}
	allWays = slices.Concat(plainWays, []way{
		{"baseline,fuel", wasmjit.Config{Tier: wasmjit.TierBaseline, Fuel: true}},
		{"opt,explicit", wasmjit.Config{Tier: wasmjit.TierOptimized, Bounds: wasmjit.BoundsExplicit}},
		{"auto,explicit,fuel", wasmjit.Config{TierUpAfter: 2, Bounds: wasmjit.BoundsExplicit, Fuel: true}},
		{"interp,fuel", wasmjit.Config{Tier: wasmjit.TierInterpreter, Fuel: true}},
	})
)
