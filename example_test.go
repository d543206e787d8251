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

// A host can look at what a module wants and offers before it runs any of it.
func ExampleModule_Imports() {
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(context.Background(), binary(`(module $resize
	  (import "env" "log" (func (param i32 i32))) (memory (export "memory") 2 16) (@custom "version" "1.4"))`)))
	defer module.Close()
	version, _ := module.CustomSection("version")
	fmt.Println(module.Name(), string(version))
	fmt.Println(module.Imports(), module.Exports())
	// Output:
	// resize 1.4
	// [{env log func [i32 i32] -> []}] [{memory memory 2 16}]
}

// The host defines a memory, a global and a table, and shares them with a guest.
func ExampleStore_NewMemory() {
	ctx := context.Background()
	engine := must(wasmjit.NewEngine(wasmjit.Config{}))
	store := must(engine.NewStore(wasmjit.Limits{}))
	defer store.Close()
	memory := must(store.NewMemory(wasmjit.MemoryType{Min: 1}))
	offset := must(store.NewGlobal(wasmjit.GlobalType{Type: wasmjit.I32}, wasmjit.I32Value(64)))
	table := must(store.NewTable(wasmjit.TableType{Elem: wasmjit.FuncRef}))
	square := must(store.NewFunc(wasmjit.Host1(func(_ *wasmjit.Caller, n int32) (int32, error) { return n * n, nil })))
	must(table.Grow(1, wasmjit.FuncRefValue(square)))

	module := must(engine.Compile(ctx, binary(`(module
	  (import "env" "memory" (memory 1)) (import "env" "offset" (global i32)) (import "env" "table" (table 1 funcref))
	  (func $main (i32.store (global.get 0) (call_indirect (param i32) (result i32) (i32.const 12) (i32.const 0))))
	  (start $main))`)))
	defer module.Close()
	must(store.Instantiate(ctx, module, wasmjit.Imports{"env": wasmjit.Externs{"memory": memory, "offset": offset, "table": table}}))
	fmt.Println(memory.Uint32(64))
	// Output: 144 <nil>
}

// A host function calls back into its guest, to get room for a string that it returns.
func ExampleCaller_Instance() {
	ctx := context.Background()
	module := must(must(wasmjit.NewEngine(wasmjit.Config{})).Compile(ctx, binary(`(module
	  (import "env" "name" (func $name (result i32)))
	  (memory (export "memory") 1) (global $free (mut i32) (i32.const 1024))
	  (func (export "malloc") (param i32) (result i32)
	    (global.get $free) (global.set $free (i32.add (global.get $free) (local.get 0))))
	  (func (export "main") (result i32) (call $name)))`)))
	defer module.Close()
	name := wasmjit.Host0(func(c *wasmjit.Caller) (int32, error) {
		room, err := c.Instance().Func("malloc").Call(c.Context(), wasmjit.I32Value(6))
		if err != nil {
			return 0, err
		}
		return room[0].I32(), c.Memory().Write(uint64(uint32(room[0].I32())), []byte("gopher"))
	})
	instance := must(module.Instantiate(ctx, wasmjit.Imports{"env": wasmjit.Externs{"name": name}}))
	defer instance.Close()
	address := must(must(wasmjit.Typed0[uint32](instance.Func("main")))(ctx))
	fmt.Println(instance.Memory("memory").ReadString(uint64(address), 6))
	// Output: gopher <nil>
}

// Limits are set for each store, and an error says which one was met.
func ExampleLimits() {
	ctx := context.Background()
	engine := must(wasmjit.NewEngine(wasmjit.Config{Fuel: true}))
	store := must(engine.NewStore(wasmjit.Limits{Memory: 1 << 20, Fuel: 10_000}))
	defer store.Close()

	_, err := store.Instantiate(ctx, must(engine.Compile(ctx, binary(`(module (memory 100))`))), nil)
	fmt.Println(errors.Is(err, wasmjit.ErrLimit), err)
	_, err = store.Instantiate(ctx, must(engine.Compile(ctx, binary(`(module (func $spin (loop (br 0))) (start $spin))`))), nil)
	fmt.Println(errors.Is(err, wasmjit.ErrFuel), err)
	// Output:
	// true limit exceeded: the store may have 1048576 bytes of linear memory, and has no room for 100 pages more
	// true out of fuel
}
