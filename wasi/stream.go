package wasi

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"time"
)

// A direction is that of a transfer, seen from the guest.
type direction uint8

const (
	reading direction = iota
	writing
)

func (dir direction) right() rights {
	if dir == reading {
		return rightRead
	}
	return rightWrite
}

// A stream is a source or sink of bytes.
type stream interface {
	// transfer moves bytes to or from buffers, none of which is empty, and may
	// change the list. Unless it may block, it fails with errAgain when the
	// stream is not ready. Reading nothing means that the input has ended.
	transfer(ctx context.Context, dir direction, buffers [][]byte, mayBlock bool) (int, errno)

	// poll reports whether a transfer would start without waiting.
	poll(dir direction) readiness
}

type readiness uint8

const (
	notReady readiness = iota
	ready
	hungUp // ready, because the other end is gone
)

// standardStream describes a stream that the host lends to the guest.
func standardStream(dir direction, s stream) *descriptor {
	d := &descriptor{stream: s, rights: streamRights | dir.right()}
	// Guests take a character device that cannot seek for a terminal.
	if f, ok := s.(*hostFile); ok && f.isTerminal() {
		d.filetype = typeCharacterDevice
	}
	return d
}

func inputStream(r io.Reader) stream {
	switch r := r.(type) {
	case nil:
		return &reader{source: strings.NewReader(""), prompt: true}
	case *bytes.Buffer, *bytes.Reader, *strings.Reader:
		return &reader{source: r, prompt: true}
	case *os.File:
		if f := borrowFile(r); f != nil {
			return f
		}
	}
	return &reader{source: r}
}

func outputStream(w io.Writer) stream {
	switch w := w.(type) {
	case nil:
		return writer{io.Discard}
	case *os.File:
		if f := borrowFile(w); f != nil {
			return f
		}
	}
	return writer{w}
}

// partial is the outcome of a transfer that met e after n bytes. As in POSIX,
// the error is left for the next call to find.
func partial(n int, e errno) (int, errno) {
	if n > 0 && e != errCanceled {
		return n, success
	}
	return n, e
}

type writer struct{ io.Writer }

func (writer) poll(direction) readiness { return ready }

func (w writer) transfer(_ context.Context, _ direction, buffers [][]byte, _ bool) (int, errno) {
	total := 0
	for _, buffer := range buffers {
		n, err := w.Write(buffer)
		total += n
		if err != nil {
			return partial(total, errnoOf(err))
		}
	}
	return total, success
}

// A reader adapts an io.Reader. Its Read cannot be interrupted, and may return
// when the guest's memory is gone. So a read that might have to be abandoned
// runs on another goroutine, into a buffer of the reader's own.
type reader struct {
	source  io.Reader
	prompt  bool          // source never blocks
	pending chan struct{} // closed when the read in flight has set data and err
	storage []byte
	data    []byte // read from source, not yet by the guest
	err     error  // follows data
}

func (r *reader) poll(direction) readiness {
	if r.pending != nil {
		select {
		case <-r.pending:
			r.pending = nil
		default:
			return notReady
		}
	}
	switch {
	case r.prompt || len(r.data) > 0:
		return ready
	case r.err != nil:
		return hungUp
	}
	r.readAhead()
	return notReady
}

func (r *reader) readAhead() {
	if r.storage == nil {
		r.storage = make([]byte, 64<<10)
	}
	done := make(chan struct{})
	r.pending = done
	go func() {
		defer close(done)
		n, err := io.ReadAtLeast(r.source, r.storage, 1)
		r.data, r.err = r.storage[:n], err
	}()
}

func (r *reader) transfer(ctx context.Context, dir direction, buffers [][]byte, mayBlock bool) (int, errno) {
	idle := r.pending == nil && len(r.data) == 0 && r.err == nil
	if r.prompt || idle && mayBlock && ctx.Done() == nil {
		return r.readDirectly(buffers)
	}
	for r.poll(dir) == notReady {
		if !mayBlock {
			return 0, errAgain
		}
		if e := sleep(ctx, forever, r.pending); e != success {
			return 0, e
		}
	}
	if len(r.data) == 0 {
		err := r.err
		r.err = nil
		return 0, readErrno(err)
	}
	total := 0
	for _, buffer := range buffers {
		total += copy(buffer, r.data[total:])
	}
	r.data = r.data[total:]
	return total, success
}

func (r *reader) readDirectly(buffers [][]byte) (int, errno) {
	total := 0
	for _, buffer := range buffers {
		n, err := io.ReadAtLeast(r.source, buffer, 1)
		total += n
		if n < len(buffer) || !r.prompt {
			return partial(total, readErrno(err))
		}
	}
	return total, success
}

func readErrno(err error) errno {
	if err == io.EOF {
		return success
	}
	return errnoOf(err)
}

const forever time.Duration = 1<<63 - 1

// sleep waits until d has passed or wake, which may be nil, is closed.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) errno {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return errCanceled
	case <-timer.C:
	case <-wake:
	}
	return success
}
