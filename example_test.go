package wasmjit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// must keeps the examples short.
func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// binary stands in for reading a .wasm file.
func binary(source string) []byte { return must(text.Parse([]byte(source))) }

func Example() {
	ctx := context.Background()
	engine := must(wasmjit.NewEngine(wasmjit.Config{}))
	defer engine.Close()
	module := must(engine.Compile(ctx, binary(`(module
	  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))`)))
	defer module.Close()
	instance := must(module.Instantiate(ctx, nil))
	defer instance.Close()

	add := must(wasmjit.Typed2[int32, int32, int32](instance.Func("add")))
	fmt.Println(add(ctx, 40, 2))
	fmt.Println(instance.Func("add").Call(ctx, wasmjit.I32Value(1), wasmjit.I32Value(2)))
	// Output:
	// 42 <nil>
	// [3] <nil>
}

// A host function reads a string from the memory of the guest that calls it.
func ExampleHost2() {
	ctx := context.Background()
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(ctx, binary(`(module
	  (import "env" "print" (func $print (param i32 i32)))
	  (memory 1) (data (i32.const 16) "hello")
	  (func $main (call $print (i32.const 16) (i32.const 5)))
	  (start $main))`)))
	defer module.Close()

	printer := wasmjit.Host2(func(c *wasmjit.Caller, offset, size uint32) (wasmjit.Void, error) {
		s, err := c.Memory().ReadString(uint64(offset), uint64(size))
		fmt.Println(s)
		return wasmjit.Void{}, err
	})
	instance := must(module.Instantiate(ctx, wasmjit.Imports{"env": wasmjit.Externs{"print": printer}}))
	defer instance.Close()
	// Output: hello
}

// Instances of one store can import from each other.
func ExampleStore_Instantiate() {
	ctx := context.Background()
	engine := must(wasmjit.NewEngine(wasmjit.Config{}))
	store := must(engine.NewStore(wasmjit.Limits{Memory: 16 << 20}))
	defer store.Close()

	library := must(engine.Compile(ctx, binary(`(module (func (export "pi") (result f64) (f64.const 3.14)))`)))
	defer library.Close()
	program := must(engine.Compile(ctx, binary(`(module (import "math" "pi" (func $pi (result f64)))
	  (func (export "tau") (result f64) (f64.add (call $pi) (call $pi))))`)))
	defer program.Close()

	_, err := store.Instantiate(ctx, program, nil)
	fmt.Println(err)
	imports := wasmjit.Imports{"math": must(store.Instantiate(ctx, library, nil))}
	fmt.Println(must(store.Instantiate(ctx, program, imports)).Func("tau").Call(ctx))
	// Output:
	// unknown import "math" "pi": want func [] -> [f64]
	// [6.28] <nil>
}

// A guest can fail or run for too long, and the host goes on.
func ExampleTrap() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(context.Background(), binary(`(module
	  (func $divide (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
	  (func $main (export "main") (result i32) (call $divide (i32.const 0)))
	  (func (export "spin") (loop (br 0))))`)))
	defer module.Close()
	instance := must(module.Instantiate(context.Background(), nil))
	defer instance.Close()

	_, err := instance.Func("main").Call(context.Background())
	if trap, ok := errors.AsType[*wasmjit.Trap](err); ok {
		fmt.Println(trap, "in", trap.Stack[0].Name, "called by", trap.Stack[1].Name)
	}
	_, err = instance.Func("spin").Call(ctx)
	fmt.Println(err)
	// Output:
	// wasm trap: integer divide by zero in divide called by main
	// context deadline exceeded
}
