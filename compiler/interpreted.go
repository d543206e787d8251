package compiler

import (
	"context"
	"time"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/compiler/interp"
	rt "github.com/wasmjit/wasmjit/runtime"
)

// loadInterpreted only validates, since each function is translated when it is first called.
func loadInterpreted(ctx context.Context, m *codegen.Module, o Options) (*Program, error) {
	start := time.Now()
	if _, err := validate(ctx, m.Module, o.jobs()); err != nil {
		return nil, err
	}
	module, err := rt.LoadInterpreted(m, interp.New(m))
	if err != nil {
		return nil, err
	}
	return &Program{Module: module, stats: Stats{ValidateTime: time.Since(start)}}, nil
}
