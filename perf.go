package wasmjit

import "errors"

// PerfMode says what perf and samply are told about generated code. The zero
// PerfMode tells them nothing.
type PerfMode string

// startPerf starts the output that config asks for, and returns the function
// that completes it, or nil if there is none.
func startPerf(config Config) (stop func() error, err error) {
	if config.Perf == "" {
		return nil, nil
	}
	return nil, errors.New("this build has no perf output")
}
