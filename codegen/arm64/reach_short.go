//go:build wasmjit_shortreach

package arm64

// With this tag nearly every branch and call takes a veneer, so that ordinary tests run them.
const defaultReachLimit = 32
