// Embed runs a guest inside a Go program: it gives the guest WASI and a Go
// function, calls its exports, and survives a trap and an endless loop.
//
//	go run ./examples/embed
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasi"
	"github.com/wasmjit/wasmjit/wasm/text"
)

//go:embed guest.wat
var source []byte

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	binary, err := text.Parse(source) // most programs read a .wasm file instead
	if err != nil {
		return err
	}
	engine, err := wasmjit.NewEngine(wasmjit.Config{})
	if err != nil {
		return err
	}
	defer engine.Close()
	module, err := engine.Compile(ctx, binary)
	if err != nil {
		return err
	}
	defer module.Close()

	// The guest gets standard output and one Go function, and nothing else.
	system, err := wasi.New(wasi.Config{Stdout: os.Stdout})
	if err != nil {
		return err
	}
	defer system.Close()
	instance, err := module.Instantiate(ctx, wasmjit.Imports{
		wasi.ModuleName: system,
		"host":          wasmjit.Externs{"progress": wasmjit.Host1(progress)},
	})
	if err != nil {
		return err
	}
	defer instance.Close()

	if err := wasi.Start(ctx, instance); err != nil {
		return err
	}
	return callExports(ctx, instance)
}

func progress(_ *wasmjit.Caller, remainder uint64) (wasmjit.Void, error) {
	_, err := fmt.Println("remainder", remainder)
	return wasmjit.Void{}, err
}

func callExports(ctx context.Context, instance *wasmjit.Instance) error {
	gcd, err := wasmjit.Typed2[uint64, uint64, uint64](instance.Func("gcd"))
	if err != nil {
		return err
	}
	divisor, err := gcd(ctx, 1071, 462)
	if err != nil {
		return err
	}
	fmt.Println("gcd(1071, 462) =", divisor)

	_, err = gcd(ctx, 1, 0)
	if trap, ok := errors.AsType[*wasmjit.Trap](err); ok {
		fmt.Printf("gcd(1, 0): %v, in %s\n", trap.Kind, trap.Stack[0].Name)
	}

	ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	_, err = instance.Func("spin").Call(ctx)
	fmt.Println("spin:", err)
	return nil
}
