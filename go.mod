module github.com/wasmjit/wasmjit

// Before this release os.Root, which confines WASI's mounts, follows a link out if a path ends in a slash.
go 1.26.5

require (
	github.com/ebitengine/purego v0.11.3
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/tetratelabs/wabin v0.0.0-20230304001439-f6f874872834
	github.com/twitchyliquid64/golang-asm v0.15.1
	golang.org/x/arch v0.33.0
	golang.org/x/sys v0.50.0
)
