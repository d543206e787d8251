package tests

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/internal/wast"
)

// TestSpec runs the top-level scripts of the official suite.
func TestSpec(t *testing.T) {
	runScripts(t, testenv.Spec(t))
}

// TestScripts runs the project's own scripts.
func TestScripts(t *testing.T) {
	runScripts(t, "testdata")
}

// runScripts runs the scripts of a folder in each tier, and logs their totals.
func runScripts(t *testing.T, folder string) {
	files, err := filepath.Glob(filepath.Join(folder, "*.wast"))
	if len(files) == 0 {
		t.Fatalf("no scripts in %s: %v", folder, err)
	}
	for _, tier := range []wasmjit.Tier{wasmjit.TierBaseline, wasmjit.TierOptimized} {
		t.Run(tier.String(), func(t *testing.T) {
			engine, err := wasmjit.NewEngine(wasmjit.Config{Tier: tier})
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			var mu sync.Mutex
			var total wast.Report
			t.Cleanup(func() {
				t.Logf("%v; %+v", total, total.Compiled)
				if err := engine.Close(); err != nil {
					t.Error(err)
				}
			})
			for _, file := range files {
				t.Run(filepath.Base(file), func(t *testing.T) {
					t.Parallel()
					report := runScript(t, engine, file)
					checkScriptTier(t, tier, report.Compiled)
					mu.Lock()
					defer mu.Unlock()
					total.Add(report)
				})
			}
		})
	}
}

func runScript(t *testing.T, engine *wasmjit.Engine, file string) wast.Report {
	src, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	report, err := wast.Run(t.Context(), engine, filepath.Base(file), src)
	if err != nil {
		t.Error(err)
	}
	const mostShown = 20
	for _, failure := range report.Failures[:min(len(report.Failures), mostShown)] {
		t.Log(failure)
	}
	if report.Failed > 0 {
		t.Error(report)
	}
	return report
}

func checkScriptTier(t *testing.T, tier wasmjit.Tier, stats wasmjit.CompileStats) {
	otherTier := stats.Optimized
	if tier == wasmjit.TierOptimized {
		otherTier = stats.Baseline
	}
	if otherTier > 0 || stats.Fallbacks > 0 {
		t.Errorf("not every function was compiled by the %v tier: %+v", tier, stats)
	}
}
