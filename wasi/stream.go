package wasi

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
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

// A file is a stream with a position.
type file interface {
	stream
	io.Closer
	io.Seeker
	// move makes one transfer at offset.
	move(dir direction, buffers [][]byte, offset int64) (int, errno)
	stat() (filestat, errno)
	Sync() error
}

// atCursor, as an offset in a hostFile, is the file's own position.
const atCursor = -1

// standardStream describes a stream that the host lends to the guest. If the host's
// end is a file, that serves in place of s.
func standardStream(dir direction, s stream, hostEnd *os.File, wake signal) *descriptor {
	d := &descriptor{stream: s, rights: streamRights | dir.right()}
	if hostEnd == nil {
		return d
	}
	borrowed, terminal := borrowFile(hostEnd, dir, wake)
	if borrowed != nil {
		d.stream = borrowed
	}
	if terminal { // guests take a character device that cannot seek for one
		d.filetype = typeCharacterDevice
	}
	return d
}

func standardInput(source io.Reader, wake signal) *descriptor {
	if source == nil {
		source = strings.NewReader("")
	}
	r := new(newReader(source, wake))
	switch source.(type) {
	case *bytes.Buffer, *bytes.Reader, *strings.Reader:
		r.prompt = true
	}
	f, _ := source.(*os.File)
	return standardStream(reading, r, f, wake)
}

func standardOutput(sink io.Writer) *descriptor {
	if sink == nil {
		sink = io.Discard
	}
	f, _ := sink.(*os.File)
	return standardStream(writing, newWriter(sink), f, nil)
}

// partial is the outcome of a transfer that met e after n bytes. As in POSIX,
// the error is left for the next call to find.
func partial(n int, e errno) (int, errno) {
	if n > 0 && e != errCanceled {
		return n, success
	}
	return n, e
}

// A writer adapts an io.Writer that is not waited for in the background.
type writer struct {
	sink  io.Writer
	relay relay
}

func newWriter(sink io.Writer) *writer { return &writer{sink, relayTo(sink)} }

func (*writer) poll(direction) readiness { return ready }

func (w *writer) transfer(_ context.Context, _ direction, buffers [][]byte, _ bool) (int, errno) {
	total := 0
	for _, buffer := range buffers {
		for len(buffer) > 0 {
			piece := w.relay.stage(buffer)
			n, err := w.sink.Write(piece)
			if total += n; err != nil {
				return partial(total, errnoOf(err))
			}
			buffer = buffer[len(piece):]
		}
	}
	return total, success
}

// moveEach transfers buffers in turn until one is cut short. move is told the
// bytes done so far. An error counts only if nothing was moved.
func moveEach(buffers [][]byte, move func(buffer []byte, done int64) (int, error)) (total int, err error) {
	for _, buffer := range buffers {
		n, err := move(buffer, int64(total))
		if total += n; total == 0 {
			return 0, err
		}
		if n < len(buffer) || err != nil {
			break
		}
	}
	return total, nil
}

// advance drops the first n bytes of buffers.
func advance(buffers [][]byte, n int) [][]byte {
	for ; len(buffers) > 0; buffers = buffers[1:] {
		if n < len(buffers[0]) {
			buffers[0] = buffers[0][n:]
			break
		}
		n -= len(buffers[0])
	}
	return buffers
}

func readErrno(err error) errno {
	if err == io.EOF {
		return success
	}
	return errnoOf(err)
}
