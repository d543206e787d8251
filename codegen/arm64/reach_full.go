//go:build !wasmjit_shortreach

package arm64

const defaultReachLimit = 1 << 40
