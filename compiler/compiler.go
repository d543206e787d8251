// Package compiler compiles a module's functions in batches, on all cores.
//
// A batch is a run of neighbouring functions that share one assembler, and a
// worker has one batch at a time. Batches are cut by size alone and each
// function's code depends only on the module, so the output is the same for
// any number of workers.
//
// The API of this package may change.
package compiler

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/compiler/baseline"
	"github.com/wasmjit/wasmjit/compiler/opt"
	"github.com/wasmjit/wasmjit/wasm"
)

// Tier is a compiler.
type Tier uint8

const (
	Baseline Tier = iota
	Optimized
)

// Options say how to compile.
type Options struct {
	Tier Tier
	// Jobs is the number of workers; 0 means one for each core.
	Jobs int
}

// Stats count what was compiled.
type Stats struct {
	Baseline, Optimized int
	// Fallbacks are the baseline functions that were too much work to optimize.
	Fallbacks int
	CodeBytes int64
}

// Compile validates and compiles every function of m. It hands each batch to
// deliver, from several goroutines at once. For a valid module that needs a
// feature that the tiers lack, the error is a *wasm.UnsupportedError.
func Compile(ctx context.Context, m *codegen.Module, o Options, deliver func(*codegen.Batch) error) (Stats, error) {
	if m.Features != 0 {
		return Stats{}, unsupported(ctx, m.Module, o.Jobs)
	}
	workers, err := inBatches(ctx, m.Module, o.Jobs, func() *worker { return newWorker(m) },
		func(w *worker, b span) error {
			if err := w.compile(b, o.Tier); err != nil {
				return err
			}
			return deliver(w.masm.Batch())
		})
	if _, ok := errors.AsType[*wasm.UnsupportedError](err); ok {
		return Stats{}, unsupported(ctx, m.Module, o.Jobs)
	}
	var total Stats
	for _, w := range workers {
		total.Baseline += w.stats.Baseline
		total.Optimized += w.stats.Optimized
		total.Fallbacks += w.stats.Fallbacks
		total.CodeBytes += w.stats.CodeBytes
	}
	return total, err
}

// Explain compiles one function again, as the given kind of code, and lists
// what each piece of it does. It is safe for concurrent use.
func Explain(m *codegen.Module, index uint32, kind codegen.Kind) (codegen.Listing, error) {
	w := newWorker(m)
	if kind == codegen.OptimizedFunc {
		return w.opt.Explain(index)
	}
	return w.baseline.Explain(index)
}

// worker owns an assembler and the tiers that write to it.
type worker struct {
	masm     target.Masm
	baseline *baseline.Compiler
	opt      *opt.Compiler
	stats    Stats
}

func newWorker(m *codegen.Module) *worker {
	w := new(worker)
	w.masm.Reset()
	w.baseline, w.opt = baseline.New(m, &w.masm), opt.New(m, &w.masm)
	return w
}

func (w *worker) compile(b span, tier Tier) error {
	w.masm.Reset()
	for index := b.first; index < b.end; index++ {
		err := w.function(index, tier)
		if errors.Is(err, codegen.ErrFuncTooLarge) {
			err = fmt.Errorf("function %d: %w", index, err)
		}
		if err != nil {
			return err
		}
	}
	w.stats.CodeBytes += int64(len(w.masm.Batch().Code))
	return nil
}

func (w *worker) function(index uint32, tier Tier) error {
	if tier == Optimized {
		if err := w.opt.Compile(index); !errors.Is(err, opt.ErrTooMuchWork) {
			w.stats.Optimized++
			return err
		}
		w.stats.Fallbacks++
	}
	w.stats.Baseline++
	return w.baseline.Compile(index)
}
