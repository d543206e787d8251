module github.com/wasmjit/wasmjit/bench

go 1.26.5

require (
	github.com/samyfodil/wazy v0.8.0
	github.com/wasmjit/wasmjit v0.0.0
	github.com/tetratelabs/wazero v1.12.0
)

require (
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/wasmjit/wasmjit => ../
