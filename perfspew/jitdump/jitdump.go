// Package jitdump writes jit-PID.dump, from which perf and samply learn the
// names, instructions and lines of generated code, and the listing files that
// those lines point into.
//
// Listings cost a second compilation, so each batch of code is explained on a
// goroutine of its own, while one goroutine writes the batches in the order of
// their loading. That keeps the stamps from decreasing, which samply needs.
// Loading waits once a few batches are pending, so the files never lag far behind.
package jitdump

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/perfspew"
	"github.com/wasmjit/wasmjit/perfspew/internal/spool"
)

// Options configure the output.
type Options struct {
	// Dir is the folder for the files, which is created if need be. perf inject
	// adds a file for each function. The default is wasmjit-PID in [os.TempDir].
	Dir string
	// View says what the line tables point at. If it is zero, there are none.
	View perfspew.View
	// OnError, if not nil, is called once if the output fails, which ends it.
	// It must not use an engine.
	OnError func(error)
}

// ErrConflict reports that the dump is being written with other options.
var ErrConflict = errors.New("the process is already writing a jitdump with another folder or mode")

var shared spool.Shared

// Start writes the code that is loaded now, and all that is loaded until stop
// has completed the files. Callers whose periods overlap share the dump and the
// first one's OnError. After a gap, a folder's dump is continued.
func Start(o Options) (stop func(), err error) {
	return shared.Join(func(running spool.Output) (spool.Output, error) {
		dir, err := folder(o.Dir)
		if err != nil {
			return nil, err
		}
		if w, ok := running.(*writer); ok {
			if w.dump.dir != dir || w.view != o.View {
				return nil, ErrConflict
			}
			return w, nil
		}
		d, err := openDump(dir)
		if err != nil {
			return nil, err
		}
		return newWriter(d, o), nil
	})
}

// writer is one period of writing a dump.
type writer struct {
	dump    *dump
	view    perfspew.View
	onError func(error)
	failed  atomic.Bool

	records  *spool.Writer
	listings *spool.Writer // nil until there is a line
	scratch  []byte

	// steps are run in order by one goroutine, which alone uses dump and listings.
	steps                 chan func()
	stopped               sync.WaitGroup
	cancel, stopProfiling func()
}

func newWriter(d *dump, o Options) *writer {
	w := &writer{dump: d, view: o.View, onError: o.OnError, steps: make(chan func(), 4*runtime.GOMAXPROCS(0))}
	w.records = spool.NewWriter(d.file, w.fail)
	w.stopped.Go(func() {
		for step := range w.steps {
			step()
		}
	})
	w.stopProfiling = perfspew.StartProfiling()
	written := d.newest
	w.cancel = perfspew.Subscribe(perfspew.Observer{Load: func(batch []perfspew.Image) {
		if batch[0].Created() > written && !w.failed.Load() {
			w.load(batch)
		}
	}})
	return w
}

func (w *writer) fail(err error) {
	if !w.failed.Swap(true) && w.onError != nil {
		w.onError(err)
	}
}

// entry is all that is written about a function or stub.
type entry struct {
	perfspew.Image
	symbol string
	page
}

func (w *writer) load(batch []perfspew.Image) {
	entries := make([]entry, len(batch))
	for i, image := range batch {
		entries[i].Image = perfspew.Image{Code: image.Code, Bytes: bytes.Clone(image.Bytes)}
	}
	var described sync.WaitGroup
	described.Go(func() {
		for i := range entries {
			w.describe(&entries[i])
		}
	})
	w.steps <- func() {
		described.Wait()
		for i := range entries {
			w.write(&entries[i])
		}
	}
}

func (w *writer) describe(e *entry) {
	e.symbol = e.Symbol()
	if w.view == 0 {
		return
	}
	listing, err := e.Listing(w.view)
	if err != nil {
		w.fail(err)
	}
	e.page = newPage(e.symbol, listing, e.Size())
}

func (w *writer) write(e *entry) {
	if w.failed.Load() || e.Size() == 0 {
		return
	}
	d := w.dump
	d.newest = e.Created()
	// perf lets a mapping event from before the marker wipe out an older record.
	stamp := max(e.Created(), d.marked)
	records := w.scratch[:0]
	if e.rows != nil {
		path, firstLine, err := w.appendPage(e.page)
		if err != nil {
			w.fail(err)
			return
		}
		records = appendLines(records, stamp, e, path, firstLine)
	}
	w.scratch = appendLoad(records, stamp, e, codeIndex.Add(1))
	w.records.Append(w.scratch)
}

// codeIndex numbers the loads of all dumps: perf names a file after each.
var codeIndex atomic.Uint64

// maxListingBytes ends a listing file. Tools read a whole file to show one line of it.
const maxListingBytes = 4 << 20

// appendPage returns where in the listing files it put the page.
func (w *writer) appendPage(p page) (path string, firstLine uint32, err error) {
	l := &w.dump.listing
	if w.listings == nil || l.bytes >= maxListingBytes {
		w.closeListing()
		*l = listingFile{number: l.number + 1}
		l.path = w.dump.path(fmt.Sprintf("-%d.txt", l.number))
		file, err := spool.Create(l.path)
		if err != nil {
			return "", 0, err
		}
		w.listings = spool.NewWriter(file, w.fail)
	}
	w.listings.Append(p.text)
	firstLine = l.lines + 1
	l.lines += p.lines
	l.bytes += len(p.text)
	return l.path, firstLine, nil
}

func (w *writer) closeListing() {
	if w.listings != nil {
		w.listings.Close()
		w.listings = nil
	}
}

func (w *writer) Flush() {
	done := make(chan struct{})
	w.steps <- func() {
		if w.listings != nil {
			w.listings.Flush()
		}
		w.records.Flush()
		close(done)
	}
	<-done
}

func (w *writer) Stop() {
	w.cancel()
	w.stopProfiling()
	close(w.steps)
	w.stopped.Wait()
	w.closeListing()
	w.records.Flush()
	w.dump.broken = w.failed.Load()
}
