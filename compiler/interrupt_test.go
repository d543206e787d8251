package compiler_test

import (
	"context"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/compiler"
)

// countdown is a context that ends once it has been asked so often.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestOneFunctionCanBeInterrupted(t *testing.T) {
	body := strings.Repeat("local.get 0 call 0 ", 10_000)
	for name, source := range map[string]string{"live": body, "dead": "unreachable " + body} {
		m := parse(t, "(func (param i32) "+source+")")
		for _, tier := range tiers {
			ctx := &countdown{t.Context(), 10}
			if _, err := compiler.Compile(ctx, m, compiler.Options{Tier: tier.tier, Jobs: 1}, discard); err != context.Canceled || ctx.left != -1 {
				t.Errorf("%s code, %s: %v, with %d polls left", name, tier.name, err, ctx.left)
			}
		}
		if err := compiler.Validate(&countdown{t.Context(), 10}, m.Module, 1); err != context.Canceled {
			t.Errorf("validating %s code: %v", name, err)
		}
	}
}

func TestTheOptimizersPassesCanBeInterrupted(t *testing.T) {
	m := parse(t, "(memory 1) (func "+each(10_000, "loop")+each(10_000, "i32.const 0 i32.load br_if 0 end")+")")
	polls := func(tier compiler.Tier, allowed int) (int, error) {
		ctx := &countdown{t.Context(), allowed}
		_, err := compiler.Compile(ctx, m, compiler.Options{Tier: tier, Jobs: 1}, discard)
		return allowed - ctx.left, err
	}
	toRead, _ := polls(compiler.Baseline, 1<<30)
	const intoPasses = 10
	if n, err := polls(compiler.Optimized, toRead+intoPasses); err != context.Canceled || n != toRead+intoPasses+1 {
		t.Errorf("%v after %d polls, of which reading takes %d", err, n, toRead)
	}
}
