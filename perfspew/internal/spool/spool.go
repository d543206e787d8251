// Package spool writes the files that profilers read. They are private to their
// owner, what is written reaches them soon, and a failure costs only the output.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	// delay is the longest that bytes wait in the buffer.
	delay = 25 * time.Millisecond
	// flushSize is as much as is worth holding back to save a system call.
	flushSize = 256 << 10
)

// Create makes an empty file that only its owner can read. It replaces a regular
// file, which an earlier process with the same id may have left, but never writes
// into one, and leaves links and anything else alone.
func Create(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil {
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s exists and is not a regular file", path)
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	// samply on macOS sees only files that are opened by their path, not through os.Root.
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// Writer buffers writes to a file. After a failure it discards them, so the file
// ends with at most one incomplete record. It is safe for concurrent use.
type Writer struct {
	file    *os.File
	onError func(error)

	mu     sync.Mutex
	buffer []byte
	timer  *time.Timer // runs while the buffer holds anything
	failed bool
}

// NewWriter returns a writer that calls onError, unless it is nil, for its first failure.
func NewWriter(file *os.File, onError func(error)) *Writer {
	return &Writer{file: file, onError: onError}
}

// Append adds whole records to the file.
func (w *Writer) Append(records []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed {
		return
	}
	w.buffer = append(w.buffer, records...)
	if len(w.buffer) >= flushSize {
		w.flush()
	} else if w.timer == nil {
		w.timer = time.AfterFunc(delay, w.Flush)
	}
}

// Flush writes what is buffered.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if len(w.buffer) > 0 {
		_, err := w.file.Write(w.buffer)
		w.buffer = w.buffer[:0]
		w.check(err)
	}
}

func (w *Writer) check(err error) {
	if err != nil && !w.failed {
		w.failed = true
		if w.onError != nil {
			w.onError(err)
		}
	}
}

// Close flushes the writer and closes its file.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
	w.check(w.file.Close())
}
