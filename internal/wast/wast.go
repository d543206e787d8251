// Package wast runs .wast scripts, the format of the WebAssembly test suite,
// through the embedding API.
//
// An assertion passes only if the engine did what it asks. One that the engine
// cannot decide, because it concerns a module with an unsupported feature or
// state that such a module would have changed, is skipped under that feature.
//
// The API of this package may change.
package wast

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// Report is the outcome of one or more scripts.
type Report struct {
	// Passed and Skipped count assertions. Failed also counts other commands.
	Passed, Failed, Skipped int
	// SkippedBy splits Skipped by the missing features, such as "GC, exceptions".
	SkippedBy map[string]int
	// SkippedModules counts the modules that were valid but could not be run.
	SkippedModules int
	Failures       []Failure
	// Compiled sums the statistics of the modules that were compiled.
	Compiled wasmjit.CompileStats
}

// Failure is a command that went wrong.
type Failure struct {
	File    string
	Line    int
	Message string
}

func (f Failure) String() string { return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message) }

// String returns "N passed, N failed, N skipped".
func (r Report) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", r.Passed, r.Failed, r.Skipped)
}

// Add adds the outcome of other scripts to r.
func (r *Report) Add(other Report) {
	r.Passed += other.Passed
	r.Failed += other.Failed
	r.SkippedModules += other.SkippedModules
	r.Failures = append(r.Failures, other.Failures...)
	for features, count := range other.SkippedBy {
		r.skip(features, count)
	}
	r.addStats(other.Compiled)
}

func (r *Report) skip(features string, count int) {
	if r.SkippedBy == nil {
		r.SkippedBy = map[string]int{}
	}
	r.SkippedBy[features] += count
	r.Skipped += count
}

func (r *Report) addStats(s wasmjit.CompileStats) {
	r.Compiled.Baseline += s.Baseline
	r.Compiled.Optimized += s.Optimized
	r.Compiled.Fallbacks += s.Fallbacks
	r.Compiled.CodeBytes += s.CodeBytes
}

// Run runs a script in a store of its own; name stands for it in messages. The
// error is for a script that cannot be read or run to its end, and a command
// that fails is only reported.
func Run(ctx context.Context, engine *wasmjit.Engine, name string, src []byte) (report Report, err error) {
	commands, err := text.ParseScript(src)
	if err != nil {
		return report, fmt.Errorf("%s:%w", name, err)
	}
	r, err := newRunner(ctx, engine)
	if err != nil {
		return report, fmt.Errorf("%s: %w", name, err)
	}
	defer func() { err = errors.Join(err, r.close()) }()
	for _, c := range commands {
		outcome := r.run(c)
		if ctx.Err() != nil {
			return r.report, fmt.Errorf("%s:%d: %w", name, c.Line(), context.Cause(ctx))
		}
		r.report.record(name, c, outcome)
	}
	return r.report, nil
}

// A skip is the outcome of a command that needs the features it names.
type skip string

func (s skip) Error() string { return "skipped: needs " + string(s) }

func (r *Report) record(file string, c text.Command, outcome error) {
	var assertion, module bool
	switch c.(type) {
	case *text.AssertReturn, *text.AssertAbort, *text.AssertRejected:
		assertion = true
	case *text.Module:
		module = true
	}
	switch features, skipped := outcome.(skip); {
	case skipped && assertion:
		r.skip(string(features), 1)
	case skipped && module:
		r.SkippedModules++
	case !skipped && outcome != nil:
		r.Failed++
		r.Failures = append(r.Failures, Failure{file, c.Line(), outcome.Error()})
	case assertion:
		r.Passed++
	}
}
