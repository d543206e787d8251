package wasmjit

import (
	"errors"
	"fmt"
	"os"

	"github.com/wasmjit/wasmjit/codegen/explain"
	"github.com/wasmjit/wasmjit/compiler"
	"github.com/wasmjit/wasmjit/perfspew"
	"github.com/wasmjit/wasmjit/perfspew/jitdump"
	"github.com/wasmjit/wasmjit/perfspew/perfmap"
)

func init() { explain.Func = compiler.Explain }

// PerfMode says what perf and samply are told about generated code. The zero
// PerfMode tells them nothing. Any other writes jit-PID.dump and a perf map,
// and says what the dump's line tables point at.
//
// The files describe the code of all engines in the process, so engines that are
// open together must agree on the mode and folder. If a file cannot be written,
// one line on standard error says why, and guests run on.
type PerfMode string

// The modes.
const (
	// PerfAuto takes the best lines that a function has, which are those of PerfIR.
	PerfAuto PerfMode = "auto"
	// PerfIR lists the optimizer's operations, and wasm instructions for baseline code.
	PerfIR PerfMode = "ir"
	// PerfWasm lists wasm instructions in both tiers.
	PerfWasm PerfMode = "wasm"
	// PerfNames writes no lines, and so spares compiling each function twice.
	PerfNames PerfMode = "names"
)

// UnmarshalText sets the mode by its name.
func (m *PerfMode) UnmarshalText(name []byte) error {
	if _, err := PerfMode(name).view(); err != nil {
		return err
	}
	*m = PerfMode(name)
	return nil
}

func (m PerfMode) view() (perfspew.View, error) {
	switch m {
	case PerfAuto, PerfIR:
		return perfspew.IR, nil
	case PerfWasm:
		return perfspew.Wasm, nil
	case PerfNames, "":
		return 0, nil
	}
	return 0, fmt.Errorf("unknown perf mode %q: want auto, ir, wasm or names", string(m))
}

// startPerf starts the output that config asks for, and returns the function
// that completes it, or nil if there is none.
func startPerf(config Config) (stop func() error, err error) {
	if config.Perf == "" {
		return nil, nil
	}
	view, err := config.Perf.view()
	if err != nil {
		return nil, err
	}
	dumpFailed, mapFailed := warnPerf("jitdump"), warnPerf("perf map")
	stopDump, err := jitdump.Start(jitdump.Options{Dir: config.PerfDir, View: view, OnError: dumpFailed})
	if errors.Is(err, jitdump.ErrConflict) {
		return nil, err
	} else if err != nil {
		dumpFailed(err)
	}
	// The map names the code in recordings that cannot be injected.
	stopMap, err := perfmap.Start(perfmap.Options{OnError: mapFailed})
	if err != nil {
		mapFailed(err)
	}
	return func() error {
		for _, stop := range [...]func(){stopDump, stopMap} {
			if stop != nil {
				stop()
			}
		}
		return nil
	}, nil
}

func warnPerf(output string) func(error) {
	return func(err error) { fmt.Fprintf(os.Stderr, "wasmjit: giving up on the %s: %v\n", output, err) }
}
