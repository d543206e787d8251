//go:build unix

package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/tetratelabs/wazero"
	wazerowasi "github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasi"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// transferModule's "run" makes n rounds. A round writes to one descriptor and reads
// from another, unless it is -1, and every 16 rounds a file in use is rewound. Any
// error or short transfer traps.
const transferModule = `
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 2) (data (i32.const 64) "file")
  (func $check (param $errno i32) (param $size i32)
    (if (i32.or (local.get $errno) (i32.ne (i32.load (i32.const 16)) (local.get $size))) (then unreachable)))
  (func (export "open") (param $rights i64)
    (call $check (call $open (i32.const 3) (i32.const 1) (i32.const 64) (i32.const 4) (i32.const 0)
      (local.get $rights) (i64.const 0) (i32.const 0) (i32.const 16)) (i32.const 4)))
  (func (export "run") (param $out i32) (param $in i32) (param $size i32) (param $n i32)
    (i32.store (i32.const 0) (i32.const 65536))
    (i32.store (i32.const 4) (local.get $size))
    (loop $round
      (if (i32.ge_s (local.get $out) (i32.const 0))
        (then (call $check (call $write (local.get $out) (i32.const 0) (i32.const 1) (i32.const 16)) (local.get $size))))
      (if (i32.ge_s (local.get $in) (i32.const 0))
        (then (call $check (call $read (local.get $in) (i32.const 0) (i32.const 1) (i32.const 16)) (local.get $size))))
      (if (i32.and (i32.eqz (i32.and (local.get $n) (i32.const 15))) (i32.eq (i32.add (local.get $in) (local.get $out)) (i32.const 3)))
        (then (drop (call $seek (i32.const 4) (i64.const 0) (i32.const 0) (i32.const 24)))))
      (br_if $round (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))`

// BenchmarkWASI times a round of transferModule. Nothing ends wazero's wait on a pipe,
// so it is like wasmjit with a context that cannot be cancelled.
func BenchmarkWASI(b *testing.B) {
	const none, file, readRight, writeRight = -1, 4, 2, 64
	binary, content := checked(text.Parse([]byte(transferModule))), make([]byte, 1<<20)
	folder := b.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "file"), content, 0o666); err != nil {
		b.Fatal(err)
	}
	var ends [2]int // as a shell makes them, without O_NONBLOCK
	if err := syscall.Pipe(ends[:]); err != nil {
		b.Fatal(err)
	}
	stdin, stdout := os.NewFile(uintptr(ends[0]), "in"), os.NewFile(uintptr(ends[1]), "out")
	defer stdin.Close()
	defer stdout.Close()

	for _, c := range []struct {
		name    string
		out, in int32
		rights  int64
		mount   wasi.Mount
	}{
		{"file-write", file, none, readRight | writeRight, wasi.Mount{Host: folder}},
		{"file-read", none, file, readRight, wasi.Mount{Host: folder}},
		{"fs-read", none, file, readRight, wasi.Mount{FS: fstest.MapFS{"file": {Data: content}}}},
		{"pipe", 1, 0, readRight, wasi.Mount{Host: folder}},
		{"discard", 2, none, readRight, wasi.Mount{Host: folder}},
		{"writer", 2, none, readRight, wasi.Mount{Host: folder}},
	} {
		c.mount.Guest = "/"
		stderr := io.Discard
		if c.name == "writer" {
			stderr = counter{new(int)}
		}
		for _, size := range []int32{16, 64 << 10} {
			name := fmt.Sprintf("%s/%d/", c.name, size)
			ours := func(b *testing.B, ctx context.Context) {
				system := checked(wasi.New(wasi.Config{Stdin: stdin, Stdout: stdout, Stderr: stderr, Mounts: []wasi.Mount{c.mount}}))
				defer system.Close()
				module := checked(checked(wasmjit.NewEngine(wasmjit.Config{Tier: wasmjit.TierOptimized})).Compile(b.Context(), binary))
				instance := checked(module.Instantiate(b.Context(), wasmjit.Imports{wasi.ModuleName: system}))
				defer instance.Store().Close()
				checked(instance.Func("open").Call(b.Context(), wasmjit.I64Value(c.rights)))
				b.ResetTimer()
				checked(instance.Func("run").Call(ctx,
					wasmjit.I32Value(c.out), wasmjit.I32Value(c.in), wasmjit.I32Value(size), wasmjit.I32Value(int32(b.N))))
			}
			b.Run(name+"wasmjit", func(b *testing.B) { ours(b, context.Background()) })
			b.Run(name+"wasmjit-cancellable", func(b *testing.B) { ours(b, b.Context()) })
			b.Run(name+"wazero", func(b *testing.B) {
				ctx, files := context.Background(), wazero.NewFSConfig().WithDirMount(folder, "/")
				if c.mount.FS != nil {
					files = wazero.NewFSConfig().WithFSMount(c.mount.FS, "/")
				}
				runtime := wazero.NewRuntime(ctx)
				defer runtime.Close(ctx)
				wazerowasi.MustInstantiate(ctx, runtime)
				instance := checked(runtime.InstantiateWithConfig(ctx, binary,
					wazero.NewModuleConfig().WithStdin(stdin).WithStdout(stdout).WithStderr(stderr).WithFSConfig(files)))
				checked(instance.ExportedFunction("open").Call(ctx, uint64(c.rights)))
				b.ResetTimer()
				checked(instance.ExportedFunction("run").Call(ctx, uint64(uint32(c.out)), uint64(uint32(c.in)), uint64(size), uint64(b.N)))
			})
		}
	}
}

// A counter is a writer that costs next to nothing.
type counter struct{ bytes *int }

func (c counter) Write(p []byte) (int, error) {
	*c.bytes += len(p)
	return len(p), nil
}
