// Plugins scores a stream of payments with rules that it does not trust. Each rule
// is a small guest, called once for each payment. One that traps or hangs is
// switched off, and the rest go on.
//
//	go run ./examples/plugins
package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"slices"
	"time"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

//go:embed rules/*.wat
var rules embed.FS

type payment struct{ account, amount uint32 }

// A plugin has a store to itself, so it has its own limits and can be closed alone.
type plugin struct {
	name  string
	store *wasmjit.Store
	score func(ctx context.Context, account, amount uint32) (uint32, error)
	log   io.Writer

	calls, points uint64
	fault         error // why it is switched off
}

const (
	threshold  = 9000
	maxLogLine = 200
	batchSize  = 10_000
)

// The host's functions are defined once. HostFunc.With tells them their plugin.
var (
	hostThreshold = wasmjit.Host0(func(*wasmjit.Caller) (uint32, error) { return threshold, nil })
	hostLog       = wasmjit.Host2(func(c *wasmjit.Caller, offset, size uint32) (wasmjit.Void, error) {
		p := c.Data().(*plugin)
		line, err := c.Memory().ReadString(uint64(offset), uint64(min(size, maxLogLine)))
		if err == nil {
			fmt.Fprintf(p.log, "%s says %q\n", p.name, line)
		}
		return wasmjit.Void{}, err
	})
)

func load(ctx context.Context, engine *wasmjit.Engine, source []byte, log io.Writer) (*plugin, error) {
	binary, err := text.Parse(source) // most hosts are given a .wasm file instead
	if err != nil {
		return nil, err
	}
	module, err := engine.Compile(ctx, binary)
	if err != nil {
		return nil, err
	}
	defer module.Close() // its instance keeps the code
	p := &plugin{name: module.Name(), log: log}
	if p.store, err = engine.NewStore(wasmjit.Limits{Memory: 1 << 20, Heap: 1 << 20, Stack: 256 << 10}); err != nil {
		return nil, err
	}
	imports := wasmjit.Imports{"host": wasmjit.Externs{"threshold": hostThreshold, "log": hostLog.With(p)}}
	instance, err := p.store.Instantiate(ctx, module, imports)
	if err == nil {
		p.score, err = wasmjit.Typed2[uint32, uint32, uint32](instance.Func("score"))
	}
	if err != nil {
		p.store.Close()
		return nil, err
	}
	return p, nil
}

func loadAll(ctx context.Context, log io.Writer) (plugins []*plugin, err error) {
	engine, err := wasmjit.NewEngine(wasmjit.Config{})
	if err != nil {
		return nil, err
	}
	names, _ := fs.Glob(rules, "rules/*")
	for _, name := range names {
		source, _ := rules.ReadFile(name)
		p, err := load(ctx, engine, source, log)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		plugins = append(plugins, p)
	}
	return plugins, nil
}

// scoreBatch has one deadline for all its calls, since making one costs many calls' time.
func (p *plugin) scoreBatch(ctx context.Context, batch []payment, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for i := 0; i < len(batch) && p.fault == nil; i++ {
		var points uint32
		points, p.fault = p.score(ctx, batch[i].account, batch[i].amount)
		p.calls++
		p.points += uint64(points)
	}
	if p.fault != nil {
		p.store.Close()
	}
}

// stream returns n made-up payments, in pairs of equal amounts.
func stream(n int) []payment {
	payments := make([]payment, n)
	for i := range payments {
		payments[i] = payment{account: uint32(i / 3 % 1000), amount: uint32((i/2 + 1) % 12_000)}
	}
	return payments
}

func report(w io.Writer, plugins []*plugin) {
	for _, p := range plugins {
		fmt.Fprintf(w, "%-8s %7d calls %7d points", p.name, p.calls, p.points)
		if p.fault != nil {
			fmt.Fprintf(w, "; switched off: %v", p.fault)
		}
		fmt.Fprintln(w)
	}
}

func main() {
	ctx := context.Background()
	plugins, err := loadAll(ctx, os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	var calls uint64
	var busy time.Duration
	payments := stream(1_000_000)
	for _, p := range plugins {
		start := time.Now()
		for batch := range slices.Chunk(payments, batchSize) {
			p.scoreBatch(ctx, batch, 100*time.Millisecond)
		}
		if p.fault == nil {
			calls, busy = calls+p.calls, busy+time.Since(start)
		}
		p.store.Close()
	}
	report(os.Stdout, plugins)
	fmt.Printf("%.0f million calls a second\n", float64(calls)/busy.Seconds()/1e6)
}
