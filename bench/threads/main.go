// Threads runs a module on several goroutines that share one page of memory. It
// calls "work" on each with the thread's number, and then prints "checksum".
// run-threads.mjs does the same in V8.
//
//	threads [-tier T] MODULE THREADS
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"

	"github.com/wasmjit/wasmjit"
)

func main() {
	log.SetFlags(0)
	var config wasmjit.Config
	flag.TextVar(&config.Tier, "tier", config.Tier, "the compiler to use")
	flag.Parse()
	threads, err := strconv.Atoi(flag.Arg(1))
	if err != nil || threads < 1 {
		log.Fatal("usage: threads [-tier T] MODULE THREADS")
	}
	if err := run(context.Background(), config, flag.Arg(0), threads); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config wasmjit.Config, file string, threads int) error {
	binary, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	engine, err := wasmjit.NewEngine(config)
	if err != nil {
		return err
	}
	module, err := engine.Compile(ctx, binary)
	if err != nil {
		return err
	}
	owner, err := engine.NewStore(wasmjit.Limits{})
	if err != nil {
		return err
	}
	memory, err := owner.NewMemory(wasmjit.MemoryType{Min: 1, Max: 1, HasMax: true, Shared: true})
	if err != nil {
		return err
	}
	// Each call has an instance, and so a Store, of its own.
	call := func(name string, args ...wasmjit.Value) ([]wasmjit.Value, error) {
		instance, err := module.Instantiate(ctx, wasmjit.Imports{"env": wasmjit.Externs{"memory": memory}})
		if err != nil {
			return nil, err
		}
		defer instance.Store().Close()
		return instance.Func(name).Call(ctx, args...)
	}
	errs := make([]error, threads)
	var group sync.WaitGroup
	for i := range threads {
		group.Go(func() { _, errs[i] = call("work", wasmjit.I32Value(int32(i))) })
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	sum, err := call("checksum")
	if err == nil {
		fmt.Println(sum[0].I64())
	}
	return err
}
