// Package perfmap writes /tmp/perf-PID.map, from which perf and samply name
// generated code with no further step. A map has no lines, code or times; for
// those see package jitdump.
package perfmap

import (
	"fmt"
	"os"

	"github.com/wasmjit/wasmjit/perfspew"
	"github.com/wasmjit/wasmjit/perfspew/internal/spool"
)

// Options configure the output.
type Options struct {
	// OnError, if not nil, is called once if a write fails. The output then ends.
	// It must not use an engine.
	OnError func(error)
}

// Path returns the name of this process's map, which perf does not let anyone choose.
func Path() string { return fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()) }

var shared spool.Shared

// Start writes the code that is loaded now, and all that is loaded until stop
// has completed the file. Callers whose periods overlap share the map and the
// first one's options. After a gap, in which addresses may have been reused, the
// map starts afresh.
func Start(o Options) (stop func(), err error) {
	return shared.Join(func(running spool.Output) (spool.Output, error) {
		if running != nil {
			return running, nil
		}
		file, err := spool.Create(Path())
		if err != nil {
			return nil, err
		}
		w := &writer{Writer: spool.NewWriter(file, o.OnError), stopProfiling: perfspew.StartProfiling()}
		w.cancel = perfspew.Subscribe(perfspew.Observer{Load: w.load})
		return w, nil
	})
}

type writer struct {
	*spool.Writer
	cancel, stopProfiling func()
}

func (w *writer) load(batch []perfspew.Image) {
	var lines []byte
	for _, c := range batch {
		if c.Size() > 0 { // an empty range makes samply lose its neighbour's name
			lines = fmt.Appendf(lines, "%x %x %s\n", c.Addr(), c.Size(), c.Symbol())
		}
	}
	w.Append(lines)
}

func (w *writer) Stop() {
	w.cancel()
	w.stopProfiling()
	w.Close()
}
