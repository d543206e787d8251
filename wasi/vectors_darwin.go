//go:build !wasi_portable

package wasi

import "golang.org/x/sys/unix"

func (f *hostFile) moveVectors(fd int) (int, error) {
	switch {
	case len(f.buffers) == 0:
		return 0, nil
	case f.dir == reading && f.offset == atCursor:
		return unix.Readv(fd, f.buffers)
	case f.dir == reading:
		return unix.Preadv(fd, f.buffers, f.offset)
	case f.offset == atCursor:
		return unix.Writev(fd, f.buffers)
	}
	return unix.Pwritev(fd, f.buffers, f.offset)
}
